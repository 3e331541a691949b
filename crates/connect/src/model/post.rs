//! Posts to Anthropic's Messages API, and to OpenAI's Responses API.

use adaptive_core::Completion;
use adaptive_protocol::{anthropic, responses};
use reqwest::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Map, Value, json};

use crate::wire::{Endpoint, HttpError, Peer};

pub(super) async fn to_anthropic(
    endpoint: &Endpoint,
    body: &Map<String, Value>,
) -> Result<Completion, HttpError> {
    let base = base_path(endpoint).trim_end_matches("/messages").trim_end_matches("/v1");
    let request = post_to(endpoint, &format!("{base}/v1/messages"))
        .header("anthropic-version", anthropic::VERSION);
    anthropic::decode(&send(endpoint, request, body).await?, body)
        .map_err(|error| endpoint.unreadable(error))
}

pub(super) async fn to_responses(
    endpoint: &Endpoint,
    body: &Map<String, Value>,
) -> Result<Completion, HttpError> {
    let base =
        base_path(endpoint).trim_end_matches("/responses").trim_end_matches("/chat/completions");
    // Azure has this API beside its deployments, and takes the deployment's name as the model.
    let base = base
        .split_once("/openai/deployments/")
        .map_or(base.into(), |(start, _)| format!("{start}/openai"));
    let answer = send(endpoint, post_to(endpoint, &format!("{base}/responses")), body).await?;
    responses::decode(&String::from_utf8_lossy(&answer)).map_err(|error| endpoint.unreadable(error))
}

fn base_path(endpoint: &Endpoint) -> &str {
    endpoint.url.path().trim_end_matches('/')
}

fn post_to(endpoint: &Endpoint, path: &str) -> RequestBuilder {
    let mut url = endpoint.url.clone();
    url.set_path(path);
    endpoint.client.post(url).header(CONTENT_TYPE, "application/json")
}

async fn send(
    endpoint: &Endpoint,
    request: RequestBuilder,
    body: &Map<String, Value>,
) -> Result<Vec<u8>, HttpError> {
    let request = request.body(json!(body).to_string()).build();
    let response = endpoint
        .send(request.map_err(|error| endpoint.unreadable(error.without_url()))?, Peer::Model)
        .await;
    response.fault.map_or(Ok(response.body), Err)
}
