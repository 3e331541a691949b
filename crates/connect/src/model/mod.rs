//! A model on a server, behind any of three APIs.

mod openai;
mod post;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use adaptive_core::{CallError, Completion, ErrorKind, Model, Request, overlay};
use adaptive_protocol::{ToolNames, anthropic, chat_completions, message_in_cut_answer, responses};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::wire::{Endpoint, HttpError};

/// Parameters that a request can do without, and the words by which servers name them.
const OPTIONAL: [(&str, &[&str]); 9] = [
    (
        "response_format",
        &["response_format", "response format", "json_schema", "structured output"],
    ),
    ("output_config", &["output_config", "output format", "json_schema", "structured output"]),
    ("text", &["text.format", "json_schema", "structured output"]),
    ("include", &["encrypted_content", "encrypted content"]),
    ("seed", &["seed"]),
    ("temperature", &["temperature"]),
    ("max_tokens", &["max_tokens"]),
    ("max_completion_tokens", &["max_completion_tokens"]),
    ("max_output_tokens", &["max_output_tokens"]),
];

/// How a server is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenAI's chat completions, which most servers follow.
    OpenAi,
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Responses API.
    Responses,
}

/// A chat model on a server.
pub struct RemoteModel {
    /// Used when a request sets none. With neither, the server's own temperature applies.
    pub temperature: Option<f64>,
    /// Moves from Chat Completions to the Responses API if the server says that the model needs that.
    pub may_change_api: bool,
    /// The most tokens of one reply; otherwise the server's own limit.
    pub max_tokens: Option<u32>,
    /// Whether to ask the server to hold replies to a request's schema.
    pub structured_output: bool,
    /// Fields laid over every request's own. A null takes that field out.
    pub extra_body: Map<String, Value>,
    api: Api,
    has_changed_api: AtomicBool,
    name: String,
    endpoint: Endpoint,
    /// The parameters that the server has turned down.
    rejected: Mutex<BTreeSet<&'static str>>,
}

impl RemoteModel {
    /// The model called `name` at `endpoint`, at temperature 0.
    pub fn new(api: Api, endpoint: Endpoint, name: String) -> Self {
        Self {
            temperature: Some(0.0),
            may_change_api: false,
            has_changed_api: AtomicBool::new(false),
            max_tokens: None,
            structured_output: true,
            extra_body: Map::new(),
            api,
            name,
            endpoint,
            rejected: Mutex::default(),
        }
    }

    fn api(&self) -> Api {
        if self.has_changed_api.load(SeqCst) { Api::Responses } else { self.api }
    }

    fn body(&self, api: Api, mut request: Request) -> Map<String, Value> {
        request.temperature = request.temperature.or(self.temperature);
        request.schema = request.schema.filter(|_| self.structured_output);
        let mut rejected = self.rejected.lock().clone();
        let fields = match api {
            Api::OpenAi => {
                chat_completions::encode(&request, self.max_tokens, rejected.contains("max_tokens"))
            }
            Api::Responses => responses::encode(&request, self.max_tokens),
            // The API requires a limit, so one that is rejected is lowered.
            Api::Anthropic => {
                let lowered = rejected.remove("max_tokens").then_some(anthropic::LOWEST_MAX_TOKENS);
                anthropic::encode(&request, self.max_tokens.or(lowered))
            }
        };
        let wanted = fields.into_iter().filter(|(name, _)| !rejected.contains(name));
        let mut body = Map::from_iter([("model".into(), self.name.as_str().into())]);
        body.extend(wanted.filter_map(|(name, value)| Some((name.into(), value?))));
        overlay(&mut body, &self.extra_body);
        body
    }

    fn error(&self, api: Api, fault: &HttpError) -> CallError {
        let message = message_in_cut_answer(&fault.cut_body, |body| match api {
            Api::OpenAi => chat_completions::decode(body),
            Api::Responses => responses::decode(body),
            Api::Anthropic => anthropic::decode(body.as_bytes(), &self.extra_body),
        });
        let mut error = self.endpoint.error(fault);
        if let Some(message) = message {
            error.received.get_or_insert_default().messages.push(message);
        }
        error
    }

    /// The parameter that the server objects to, if the request can do without it.
    fn rejected_parameter(
        &self,
        fault: &HttpError,
        body: &Map<String, Value>,
    ) -> Option<&'static str> {
        let is_required = |name: &str| {
            let is_lowest = self.max_tokens.is_some()
                || body.get(name) == Some(&anthropic::LOWEST_MAX_TOKENS.into());
            self.extra_body.contains_key(name)
                || ((self.api, name) == (Api::Anthropic, "max_tokens") && is_lowest)
        };
        let optional = || {
            OPTIONAL
                .into_iter()
                .filter(|(name, _)| fault.kind == ErrorKind::Rejected && !is_required(name))
        };
        let sent = || optional().filter(|(name, _)| body.contains_key(*name));
        let said = fault.said.to_lowercase();
        let is_new = |name| !self.rejected.lock().contains(name);
        let named = optional().find(|(name, _)| {
            fault.parameter.as_deref() == Some(name) && (body.contains_key(*name) || is_new(*name))
        });
        // A full context mentions the token limit, but dropping the limit is no cure.
        let mentioned = || {
            sent().find(|(_, words)| {
                !said.contains("context") && words.iter().any(|word| said.contains(word))
            })
        };
        named.or_else(mentioned).map(|(name, _)| name)
    }

    /// Changes the requests so that the server's objection no longer holds, and says how.
    fn adapt_to(&self, api: Api, fault: &HttpError, body: &Map<String, Value>) -> Option<String> {
        if self.may_change_api && api == Api::OpenAi && fault.said.contains("/v1/responses") {
            self.has_changed_api.store(true, SeqCst);
            return Some(format!(
                "{} needs the Responses API for this, so that is used; set `api: responses`",
                self.name
            ));
        }
        let parameter = self.rejected_parameter(fault, body)?;
        self.rejected.lock().insert(parameter);
        let remedy = match (parameter, api) {
            ("max_tokens", Api::Anthropic) => {
                format!("lowered to {}", anthropic::LOWEST_MAX_TOKENS)
            }
            ("max_tokens", _) => "sent as `max_completion_tokens`".into(),
            _ => "left out".into(),
        };
        Some(format!("{} rejects `{parameter}`, so it is {remedy}", self.name))
    }

    async fn send(&self, request: Request<'_>) -> Result<Completion, CallError> {
        let mut notices = Vec::new();
        // Each turn of this loop changes the requests for good, so it ends.
        loop {
            let api = self.api();
            let body = self.body(api, request);
            let answer = match api {
                Api::OpenAi => openai::post(&self.endpoint, &body).await,
                Api::Responses => post::to_responses(&self.endpoint, &body).await,
                Api::Anthropic => post::to_anthropic(&self.endpoint, &body).await,
            };
            match answer {
                Ok(mut completion) => {
                    completion.notices.extend(notices);
                    completion.ignored_temperature = request.temperature.is_some()
                        && (!body.contains_key("temperature")
                            || self.extra_body.contains_key("temperature"));
                    return Ok(completion);
                }
                Err(fault) => notices.push(
                    self.adapt_to(api, &fault, &body).ok_or_else(|| self.error(api, &fault))?,
                ),
            }
        }
    }
}

#[async_trait]
impl Model for RemoteModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn complete(&self, mut request: Request<'_>) -> Result<Completion, CallError> {
        let Some(names) = ToolNames::of(request.tools) else { return self.send(request).await };
        let (tools, messages) = names.encode(request.tools, request.messages);
        request.tools = &tools;
        request.messages = &messages;
        let mut answer = self.send(request).await;
        match &mut answer {
            Ok(completion) => names.decode(&mut completion.message),
            Err(error) => {
                let received =
                    error.received.iter_mut().flat_map(|received| &mut received.messages);
                for message in received {
                    names.decode(message);
                }
            }
        }
        answer
    }
}
