//! The routes that the proxy knows.

use axum::http::Method;

/// An API whose answers the proxy can read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
    Chat,
    Responses,
    Anthropic,
}

pub(crate) enum Route {
    Guarded(Api),
    /// A route whose answer holds no model's output, and so needs no guard.
    Open,
    Health,
    Refused,
}

impl Route {
    pub(crate) fn of(method: &Method, path: &str) -> Self {
        let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
        // The upstream might resolve such a path to another route than it seems to name.
        if path.contains(['%', '\\', ';'])
            || segments.iter().any(|segment| ["", ".", ".."].contains(segment))
        {
            return Self::Refused;
        }
        match (method.as_str(), &segments[..]) {
            ("GET" | "HEAD", ["healthz" | "health"]) => Self::Health,
            ("POST", [.., "chat", "completions"]) => Self::Guarded(Api::Chat),
            ("POST", [.., "responses"]) => Self::Guarded(Api::Responses),
            // A thread's messages are another API's.
            ("POST", [.., "threads", _, "messages"]) => Self::Refused,
            ("POST", [.., "messages"]) => Self::Guarded(Api::Anthropic),
            ("GET", [.., "models"] | ["models", _] | [.., "v1", "models", _])
            | (
                "POST",
                [.., "embeddings"]
                | [.., "messages", "count_tokens"]
                | [.., "responses", "input_tokens"],
            ) => Self::Open,
            _ => Self::Refused,
        }
    }
}
