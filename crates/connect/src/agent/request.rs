//! One of an `http` target's requests, from its templates.

use adaptive_core::ErrorKind;
use adaptive_protocol::{BodyTemplate, Slot, SlotValues, Template};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_TYPE, COOKIE};
use reqwest::{Method, Request};
use serde_json::Value;
use url::Url;

use crate::wire::{Endpoint, HttpError, Peer, Response};

const ESCAPED_IN_URL: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A request whose URL, headers and body may have slots.
pub struct HttpRequest {
    /// The headers that have slots. The endpoint has the others.
    pub headers: Vec<(String, Template)>,
    /// Sent as JSON, or as plain text if it is one string.
    pub body: Option<BodyTemplate>,
    pub(super) endpoint: Endpoint,
    method: Method,
    url: Template,
}

impl HttpRequest {
    /// `url` must stay on `endpoint`'s server. `None` if `method` cannot carry a message.
    pub fn new(endpoint: Endpoint, method: &str, url: Template) -> Option<Self> {
        let known = [Method::POST, Method::GET, Method::PUT, Method::PATCH, Method::DELETE];
        let method =
            known.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(method.trim()))?;
        Some(Self { headers: Vec::new(), body: None, endpoint, method, url })
    }

    /// Whether `slot` stands anywhere in it.
    pub fn uses(&self, slot: Slot) -> bool {
        let mut texts = self.headers.iter().map(|(_, value)| value).chain([&self.url]);
        texts.any(|text| text.slots().contains(&slot))
            || self.body.as_ref().is_some_and(|body| body.slots().contains(&slot))
    }

    pub(super) fn url(&self, values: SlotValues) -> Url {
        let url =
            self.url.fill(values, |text| utf8_percent_encode(&text, ESCAPED_IN_URL).collect());
        Url::parse(&url).unwrap_or_else(|_| self.endpoint.url.clone())
    }

    pub(super) async fn send(&self, values: SlotValues<'_>, cookies: &str) -> Response {
        match self.build(values, cookies) {
            Ok(request) => self.endpoint.send(request, Peer::Agent).await,
            Err(error) => {
                let problem = format!("cannot be sent this request ({})", error.without_url());
                Response {
                    fault: Some(HttpError::new(ErrorKind::Rejected, problem)),
                    ..Response::default()
                }
            }
        }
    }

    fn build(&self, values: SlotValues, cookies: &str) -> reqwest::Result<Request> {
        let mut request = self.endpoint.client.request(self.method.clone(), self.url(values));
        for (name, value) in &self.headers {
            let value = value.fill(values, |text| text);
            if !value.is_empty() {
                request = request.header(name, value);
            }
        }
        if !cookies.is_empty() {
            request = request.header(COOKIE, cookies);
        }
        match self.body.as_ref().map(|body| body.fill(values)) {
            None => request,
            Some(Value::String(text)) => {
                request.header(CONTENT_TYPE, "text/plain; charset=utf-8").body(text)
            }
            Some(json) => request.header(CONTENT_TYPE, "application/json").body(json.to_string()),
        }
        .build()
    }
}
