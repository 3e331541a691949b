//! Posts to Anthropic's Messages API.

use adaptive_core::Completion;
use adaptive_protocol::anthropic::{VERSION, decode};
use reqwest::header::CONTENT_TYPE;
use serde_json::{Map, Value, json};

use crate::wire::{Endpoint, HttpError, Peer};

pub(super) async fn post(
    endpoint: &Endpoint,
    body: &Map<String, Value>,
) -> Result<Completion, HttpError> {
    let mut url = endpoint.url.clone();
    let base = endpoint.url.path().trim_end_matches('/');
    url.set_path(&format!(
        "{}/v1/messages",
        base.trim_end_matches("/messages").trim_end_matches("/v1")
    ));
    let request = endpoint
        .client
        .post(url)
        .header("anthropic-version", VERSION)
        .header(CONTENT_TYPE, "application/json")
        .body(json!(body).to_string())
        .build()
        .map_err(|error| endpoint.unreadable(error.without_url()))?;
    let response = endpoint.send(request, Peer::Model).await;
    match response.fault {
        Some(fault) => Err(fault),
        None => decode(&response.body, body).map_err(|error| endpoint.unreadable(error)),
    }
}
