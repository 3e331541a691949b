//! The guards on each API's requests, answers and streams, and on MCP, with no server.

mod every_string;
mod fuzz;
mod mcp;
mod requests;
mod splits;

use adaptive_guard::{Guard, Heard, Options, RequestOptions};
use adaptive_protocol::json_tree::TreeError;
use adaptive_protocol::parts::{Api, Refusal, Request, apply};
use serde_json::{Value, json};

use crate::answer::Answer;
use crate::stream::GuardedStream;

/// Each with its key in samples.json.
const APIS: [(Api, &str); 6] = [
    (Api::Chat, "chat"),
    (Api::Responses, "responses"),
    (Api::Anthropic, "anthropic"),
    (Api::Gemini, "gemini"),
    (Api::OllamaChat, "ollama_chat"),
    (Api::OllamaGenerate, "ollama_generate"),
];

fn sample(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("samples.json")).unwrap()[name].take()
}

async fn guard(policy: &str) -> Guard {
    Guard::load(policy.parse().unwrap(), Options::default()).await.unwrap()
}

/// The request as it is forwarded, and what the guards then know. `None` if it is blocked.
async fn forward(
    guard: &Guard,
    api: Api,
    body: &str,
) -> Result<Option<(String, Heard)>, TreeError> {
    let mut request = api.read_request(body)?;
    let heard = guard.check_request(&mut request, RequestOptions::default(), &|_| {}).await;
    Ok(heard.ok().map(|heard| (apply(body, request.edits()), heard)))
}

fn nothing_heard(guard: &Guard) -> Heard {
    Heard { conversation: guard.start(&[]), masks: Default::default() }
}

/// A whole answer as the client gets it. `None` if it is blocked.
async fn pass_answer(heard: Heard, api: Api, body: &str) -> Result<Option<String>, TreeError> {
    let mut answer = Answer::new(heard);
    let contents = answer.read(api.read_event(body)?, false);
    let mut ruling = answer.decide(&|_| {}).await;
    Ok(ruling.blocked_by.is_none().then(|| apply(body, ruling.edits(contents))))
}

fn new_stream(heard: Heard, api: Api) -> GuardedStream {
    GuardedStream::new(
        api,
        Answer::new(heard),
        Refusal::new(api, "1", &Request::default()),
        Default::default(),
    )
}

/// A stream as the client gets it, when the upstream sends it in packets of `size` bytes.
async fn pass_stream(heard: Heard, api: Api, upstream: &[u8], size: usize) -> String {
    let mut stream = new_stream(heard, api);
    let left = String::from_iter(upstream.chunks(size).map(|packet| stream.push(packet)));
    left + &stream.finish("BLOCKED", &|_| {}).await
}

fn framed(api: Api, events: &[Value]) -> String {
    let frame = |event| {
        if api.streams_lines() { format!("{event}\n") } else { format!("data: {event}\n\n") }
    };
    events.iter().map(frame).collect()
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "index": 0, "delta": delta }] })
}

/// A stream of Chat Completions with these deltas.
fn chat_stream(deltas: impl IntoIterator<Item = Value>) -> String {
    framed(Api::Chat, &Vec::from_iter(deltas.into_iter().map(delta))) + "data: [DONE]\n\n"
}
