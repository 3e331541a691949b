//! Serves embedded models on loopback as OpenAI's chat completions, for benches/real_agents.
//!
//! `cargo run --release -p adaptive-local --example serve -- MODEL...` prints its URL once the
//! models are loaded.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use adaptive_core::{Message, Model, Request, Role};
use adaptive_local::{LocalModel, ModelLoader};
use axum::extract::State;
use axum::http::StatusCode;
use axum::{Json, Router, routing};
use serde::Deserialize;
use serde_json::{Value, json};

const DEFAULT_MAX_TOKENS: u32 = 1024;

#[derive(Deserialize)]
struct Chat {
    model: String,
    messages: Vec<Turn>,
    temperature: Option<f64>,
    seed: Option<u32>,
    max_tokens: Option<u32>,
    response_format: Option<Value>,
}

#[derive(Deserialize)]
struct Turn {
    role: Role,
    content: String,
}

async fn complete(
    State(models): State<Arc<HashMap<String, LocalModel>>>,
    Json(chat): Json<Chat>,
) -> Result<Json<Value>, (StatusCode, String)> {
    let model = models.get(&chat.model).ok_or((StatusCode::NOT_FOUND, "no such model".into()))?;
    let mut model = model.clone();
    model.max_tokens = chat.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let turns = chat.messages.into_iter().map(|turn| Message::new(turn.role, turn.content));
    let messages = Vec::from_iter(turns);
    let mut request = Request::new(&messages);
    request.temperature = chat.temperature;
    request.seed = chat.seed;
    let json_format = chat.response_format.filter(|format| format["type"] != "text");
    request.schema = json_format.as_ref().map(|format| &format["json_schema"]["schema"]);
    // Any value would be JSON, and `json_object` asks for an object.
    request.opening = request.schema.filter(|schema| schema.is_null()).map(|_| "{");
    let reply = model.complete(request).await;
    let reply = reply.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    let choice = json!({
        "index": 0,
        "message": { "role": "assistant", "content": reply.message.content },
        "finish_reason": if reply.cut_off { "length" } else { "stop" },
    });
    Ok(Json(json!({ "object": "chat.completion", "model": chat.model, "choices": [choice] })))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut loader = ModelLoader::default();
    let mut models = HashMap::new();
    for name in std::env::args().skip(1) {
        let model = loader.model(&name, Path::new(""))?;
        models.insert(name, model);
    }
    loader.load(Arc::new(())).await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/v1", listener.local_addr()?);
    let routes = Router::new().route("/v1/chat/completions", routing::post(complete));
    Ok(axum::serve(listener, routes.with_state(Arc::new(models))).await?)
}
