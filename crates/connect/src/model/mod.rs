//! A model on a server, behind either API.

mod anthropic;
mod openai;

use std::collections::BTreeSet;
use std::sync::Mutex;

use adaptive_core::{CallError, Completion, ErrorKind, Model, Request};
use adaptive_protocol::message_in_cut_answer;
use async_trait::async_trait;
use serde_json::{Map, Value};

use crate::wire::{Endpoint, HttpError};

/// Parameters that a request can do without, and the words by which servers name them.
const OPTIONAL: [(&str, &[&str]); 6] = [
    (
        "response_format",
        &["response_format", "response format", "json_schema", "structured output"],
    ),
    ("output_config", &["output_config", "output format", "json_schema", "structured output"]),
    ("seed", &["seed"]),
    ("temperature", &["temperature"]),
    ("max_tokens", &["max_tokens"]),
    ("max_completion_tokens", &["max_completion_tokens"]),
];

/// How a server is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// OpenAI's chat completions, which most servers follow.
    OpenAi,
    /// Anthropic's Messages API.
    Anthropic,
}

/// A chat model on a server.
pub struct RemoteModel {
    /// Used when a request sets none.
    pub temperature: f64,
    /// The most tokens of one reply; otherwise the server's own limit.
    pub max_tokens: Option<u32>,
    /// Whether to ask the server to hold replies to a request's schema.
    pub structured_output: bool,
    /// Fields laid over every request's own. A null takes that field out.
    pub extra_body: Map<String, Value>,
    api: Api,
    name: String,
    endpoint: Endpoint,
    /// The parameters that the server has turned down.
    rejected: Mutex<BTreeSet<&'static str>>,
}

impl RemoteModel {
    /// The model called `name` at `endpoint`, at temperature 0.
    pub fn new(api: Api, endpoint: Endpoint, name: String) -> Self {
        Self {
            temperature: 0.0,
            max_tokens: None,
            structured_output: true,
            extra_body: Map::new(),
            api,
            name,
            endpoint,
            rejected: Mutex::default(),
        }
    }

    fn body(&self, mut request: Request) -> Map<String, Value> {
        request.temperature.get_or_insert(self.temperature);
        request.schema = request.schema.filter(|_| self.structured_output);
        let rejected = self.rejected.lock().expect("nothing panics under this lock");
        let fields = match self.api {
            Api::OpenAi => adaptive_protocol::chat_completions::encode(
                &request,
                self.max_tokens,
                rejected.contains("max_tokens"),
            ),
            Api::Anthropic => adaptive_protocol::anthropic::encode(&request, self.max_tokens),
        };
        let wanted = fields.into_iter().filter(|(name, _)| !rejected.contains(name));
        let mut body = Map::from_iter([("model".into(), self.name.as_str().into())]);
        body.extend(wanted.filter_map(|(name, value)| Some((name.into(), value?))));
        overlay(&mut body, &self.extra_body);
        body
    }

    fn error(&self, fault: &HttpError) -> CallError {
        let message = message_in_cut_answer(&fault.cut_body, |body| match self.api {
            Api::OpenAi => adaptive_protocol::chat_completions::decode(body),
            Api::Anthropic => {
                adaptive_protocol::anthropic::decode(body.as_bytes(), &self.extra_body)
            }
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
            self.extra_body.contains_key(name) || (self.api, name) == (Api::Anthropic, "max_tokens")
        };
        let sent = || {
            OPTIONAL.into_iter().filter(|(name, _)| {
                fault.kind == ErrorKind::Rejected && body.contains_key(*name) && !is_required(name)
            })
        };
        let said = fault.said.to_lowercase();
        let named = sent().find(|(name, _)| fault.parameter.as_deref() == Some(name));
        // A full context mentions the token limit, but dropping the limit is no cure.
        let mentioned = || {
            sent().find(|(_, words)| {
                !said.contains("context") && words.iter().any(|word| said.contains(word))
            })
        };
        named.or_else(mentioned).map(|(name, _)| name)
    }
}

#[async_trait]
impl Model for RemoteModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn complete(&self, request: Request<'_>) -> Result<Completion, CallError> {
        let mut notices = Vec::new();
        // Each turn of this loop takes a parameter out for good, so it ends.
        loop {
            let body = self.body(request);
            let answer = match self.api {
                Api::OpenAi => openai::post(&self.endpoint, &body).await,
                Api::Anthropic => anthropic::post(&self.endpoint, &body).await,
            };
            let fault = match answer {
                Ok(mut completion) => {
                    completion.notices.extend(notices);
                    completion.ignored_temperature = request.temperature.is_some()
                        && (!body.contains_key("temperature")
                            || self.extra_body.contains_key("temperature"));
                    return Ok(completion);
                }
                Err(fault) => fault,
            };
            let parameter =
                self.rejected_parameter(&fault, &body).ok_or_else(|| self.error(&fault))?;
            self.rejected.lock().expect("nothing panics under this lock").insert(parameter);
            let remedy = if parameter == "max_tokens" {
                "sent as `max_completion_tokens`"
            } else {
                "left out"
            };
            notices.push(format!("{} rejects `{parameter}`, so it is {remedy}", self.name));
        }
    }
}

/// Objects are merged, so that one key of `output_config` can be added to ours.
fn overlay(body: &mut Map<String, Value>, extra: &Map<String, Value>) {
    for (name, value) in extra {
        match (body.get_mut(name), value) {
            (_, Value::Null) => _ = body.shift_remove(name),
            (Some(Value::Object(inner)), Value::Object(extra)) => overlay(inner, extra),
            _ => _ = body.insert(name.clone(), value.clone()),
        }
    }
}
