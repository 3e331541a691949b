//! Posts to OpenAI's Chat Completions, or to any compatible server.

use adaptive_core::Completion;
use adaptive_protocol::chat_completions;
use async_openai::Client;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use reqwest::header::HeaderMap;
use secrecy::SecretString;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use url::Url;

use crate::wire::{Endpoint, HttpError, Peer};

pub(super) async fn post(
    endpoint: &Endpoint,
    body: &Map<String, Value>,
) -> Result<Completion, HttpError> {
    let transport = endpoint.clone();
    // In place of the library's own service, which retries unseen and logs bodies.
    let service = tower::service_fn(move |factory: HttpRequestFactory| {
        let transport = transport.clone();
        async move {
            let response = transport.send(factory.build().await?, Peer::Model).await;
            match response.fault {
                Some(fault) => Err(OpenAIError::Boxed(fault.into())),
                None => Ok(reqwest::Response::from(http::Response::new(response.body))),
            }
        }
    });
    let address = Address { base: endpoint.url.clone(), no_key: SecretString::default() };
    let client = Client::build(endpoint.client.clone(), address).with_http_service(service);
    // The library's typed response rejects many compatible servers.
    let answer: Result<Box<RawValue>, _> = client.chat().create_byot(body).await;
    match answer {
        Ok(answer) => {
            chat_completions::decode(answer.get()).map_err(|error| endpoint.unreadable(error))
        }
        Err(OpenAIError::Boxed(error)) => {
            Err(error.downcast().map_or_else(|other| endpoint.unreadable(other), |fault| *fault))
        }
        Err(OpenAIError::Reqwest(error)) => Err(endpoint.unreadable(error.without_url())),
        Err(other) => Err(endpoint.unreadable(other)),
    }
}

/// The library's default would send the ambient `OPENAI_API_KEY` to any server.
/// The endpoint adds its own key.
struct Address {
    base: Url,
    no_key: SecretString,
}

impl async_openai::config::Config for Address {
    fn headers(&self) -> HeaderMap {
        HeaderMap::new()
    }

    fn url(&self, path: &str) -> String {
        let mut url = self.base.clone();
        let base = self.base.path().trim_end_matches('/').trim_end_matches("/responses");
        url.set_path(&format!("{}{path}", base.strip_suffix(path).unwrap_or(base)));
        url.into()
    }

    fn query(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn api_base(&self) -> &str {
        self.base.as_str()
    }

    fn api_key(&self) -> &SecretString {
        &self.no_key
    }
}
