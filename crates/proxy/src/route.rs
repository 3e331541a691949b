//! The routes that the proxy knows.

use adaptive_protocol::parts::Api;
use axum::http::Method;

pub(crate) enum Route {
    Guarded(Api, Purpose),
    /// A route at which no model converses, and which so needs no guard.
    Open,
    Health,
    Refused,
}

/// What a request with a conversation in it asks for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Reply,
    /// The reply as one JSON list of events, which Gemini sends unless it is asked for `alt=sse`.
    GeminiStream,
    /// A shorter history.
    Compaction,
    TokenCount,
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
            (
                "GET",
                [.., "models"]
                | ["models", _]
                | [.., "v1" | "v1beta", "models", _]
                | ["api", "tags" | "ps" | "version"],
            ) => Self::Open,
            ("POST", segments) => Self::of_post(segments),
            _ => Self::Refused,
        }
    }

    fn of_post(segments: &[&str]) -> Self {
        let reply = |api| Self::Guarded(api, Purpose::Reply);
        match segments {
            [.., "chat", "completions"] => reply(Api::Chat),
            [.., "responses"] => reply(Api::Responses),
            // A thread's messages are another API's.
            [.., "threads", _, "messages"] => Self::Refused,
            [.., "messages"] => reply(Api::Anthropic),
            [.., "api", "chat"] => reply(Api::OllamaChat),
            [.., "api", "generate"] => reply(Api::OllamaGenerate),
            [.., "responses", "compact"] => Self::Guarded(Api::Responses, Purpose::Compaction),
            [.., "responses", "input_tokens"] => Self::Guarded(Api::Responses, Purpose::TokenCount),
            [.., "messages", "count_tokens"] => Self::Guarded(Api::Anthropic, Purpose::TokenCount),
            [.., "embeddings" | "moderations"] | [.., "api", "embed" | "show"] => Self::Open,
            [.., model] => match model.rsplit_once(':').unwrap_or_default().1 {
                "generateContent" => reply(Api::Gemini),
                "streamGenerateContent" => Self::Guarded(Api::Gemini, Purpose::GeminiStream),
                "countTokens" => Self::Guarded(Api::Gemini, Purpose::TokenCount),
                "embedContent" | "batchEmbedContents" => Self::Open,
                _ => Self::Refused,
            },
            [] => Self::Refused,
        }
    }
}
