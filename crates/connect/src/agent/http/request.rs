//! One of an `http` target's requests, from its templates.

use adaptive_core::ErrorKind;
use adaptive_protocol::{BodyTemplate, Slot, SlotValues, Template};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Request};
use serde_json::Value;
use url::Url;
use url::form_urlencoded::Serializer;

use crate::wire::{Endpoint, HttpError};

const ESCAPED_IN_URL: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A request whose URL, headers and body may have slots.
pub struct HttpRequest {
    /// The headers that have slots. The endpoint has the others.
    pub headers: Vec<(String, Template)>,
    /// Sent as JSON, or as plain text if it is one string.
    pub body: Option<BodyTemplate>,
    /// The body is sent as the fields of a form.
    pub is_form: bool,
    /// The user whose login it is sent with, if that is not the one who holds the conversation.
    pub sender: Option<String>,
    pub(super) endpoint: Endpoint,
    method: Method,
    url: Template,
}

/// A request with its slots filled.
pub(super) struct Filled {
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Option<Value>,
}

impl HttpRequest {
    /// `url` must stay on `endpoint`'s server. `None` if `method` cannot carry a message.
    pub fn new(endpoint: Endpoint, method: &str, url: Template) -> Option<Self> {
        let known = [Method::POST, Method::GET, Method::PUT, Method::PATCH, Method::DELETE];
        let method =
            known.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(method.trim()))?;
        Some(Self {
            headers: Vec::new(),
            body: None,
            is_form: false,
            sender: None,
            endpoint,
            method,
            url,
        })
    }

    /// Whether `slot` stands anywhere in it.
    pub fn uses(&self, slot: Slot) -> bool {
        let mut texts = self.headers.iter().map(|(_, value)| value).chain([&self.url]);
        texts.any(|text| text.slots().contains(&slot))
            || self.body.as_ref().is_some_and(|body| body.slots().contains(&slot))
    }

    /// A WebSocket's address is given as that of the HTTP request which opens it.
    pub(super) fn url(&self, values: SlotValues) -> Url {
        let mut url = Url::parse(&self.url.fill(values, percent_encoded))
            .unwrap_or_else(|_| self.endpoint.url.clone());
        _ = url.set_scheme(self.endpoint.url.scheme());
        url
    }

    pub(super) fn fill(&self, values: SlotValues) -> Filled {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| (name.clone(), value.fill(values, |text| text)));
        let body = |body: &BodyTemplate| match body.as_text().filter(|_| self.is_form) {
            Some(fields) => fields.fill(values, percent_encoded).into(),
            None => body.fill(values),
        };
        Filled {
            url: self.url(values),
            headers: headers.filter(|(_, value)| !value.is_empty()).collect(),
            body: self.body.as_ref().map(body),
        }
    }

    pub(super) fn build(
        &self,
        Filled { url, headers, body }: Filled,
    ) -> Result<Request, HttpError> {
        let mut request = self.endpoint.client.request(self.method.clone(), url);
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let typed = |body| match body {
            Value::Object(fields) if self.is_form => {
                ("application/x-www-form-urlencoded", form(fields))
            }
            Value::String(text) => ("text/plain; charset=utf-8", text),
            json => ("application/json", json.to_string()),
        };
        if let Some((content_type, body)) = body.map(typed) {
            request = request.header(CONTENT_TYPE, content_type).body(body);
        }
        request.build().map_err(|error| {
            let problem = format!("cannot be sent this request ({})", error.without_url());
            HttpError::new(ErrorKind::Rejected, problem)
        })
    }
}

fn percent_encoded(text: String) -> String {
    utf8_percent_encode(&text, ESCAPED_IN_URL).collect()
}

/// A field that is no text, such as the history, is sent as its JSON.
fn form(fields: serde_json::Map<String, Value>) -> String {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
    Serializer::new(String::new())
        .extend_pairs(fields.map(|(name, value)| (name, text(value))))
        .finish()
}
