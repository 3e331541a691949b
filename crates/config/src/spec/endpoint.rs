//! What the specs of models and of agents share.

use std::collections::BTreeMap;
use std::time::Duration;

use adaptive_core::{Diagnostic, Span};
use url::Url;

/// Where a spec's keys stand in its config, so that a later error can point at its line. A spec
/// that was made in code has none.
#[derive(Clone, Debug, Default)]
pub struct Spans(BTreeMap<String, Span>);

impl Spans {
    /// The span of `key`. The empty key is the whole section.
    pub fn of(&self, key: &str) -> Option<Span> {
        self.0.get(key).cloned()
    }

    /// A diagnostic that points at `key`.
    pub fn error(&self, key: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.of(key))
    }

    pub(crate) fn of_header(&self, name: &str) -> Option<Span> {
        self.of(&format!("headers.{name}"))
    }

    pub(crate) fn set(&mut self, key: &str, span: Option<Span>) {
        match span {
            Some(span) => self.0.insert(key.into(), span),
            None => self.0.remove(key),
        };
    }

    pub(crate) fn set_header(&mut self, name: &str, span: Option<Span>) {
        self.set(&format!("headers.{name}"), span);
    }
}

/// A server with every variable filled in. It holds keys, so it is never stored.
pub struct EndpointSpec {
    /// The server's address.
    pub url: Url,
    /// Where the address is written.
    pub span: Option<Span>,
    /// The time-out of each request.
    pub timeout: Duration,
    /// The most requests to the server.
    pub requests_per_minute: Option<u32>,
    /// The headers of every request.
    pub headers: Vec<Header>,
    /// The API key, which is in one of the headers too.
    pub key: Option<String>,
    /// The name and the value of each variable that was filled in.
    pub variables: Vec<(String, String)>,
}

/// A header with every variable filled in.
pub struct Header {
    /// The header's name.
    pub name: String,
    /// The header's value, with nothing in its slots.
    pub value: String,
    /// The header has slots, so each query sends another value.
    pub has_slots: bool,
    /// Where it is written.
    pub span: Option<Span>,
}

pub(super) fn http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
