//! OpenAI's Chat Completions, as any compatible server speaks it.

use adaptive_core::{Completion, Message, Request, Role, is_error_set};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Fields;
use crate::error::FormatError;
use crate::finish::Finish;
pub use crate::finish::{BLOCKED, FILTERED};
use crate::json::Json;
use crate::message::WrittenMessage;
use crate::usage::read_usage;

/// The fields of a request. With `is_renamed`, the token limit is called `max_completion_tokens`.
pub fn encode(request: &Request, max_tokens: Option<u32>, is_renamed: bool) -> Fields {
    let tool = |tool| json!({ "type": "function", "function": tool });
    let format = |schema| json!({ "type": "json_schema", "json_schema": { "name": "reply", "strict": true, "schema": schema } });
    let token_limit = if is_renamed { "max_completion_tokens" } else { "max_tokens" };
    vec![
        ("messages", Some(request.messages.iter().map(encode_message).collect())),
        ("tools", (!request.tools.is_empty()).then(|| request.tools.iter().map(tool).collect())),
        ("temperature", request.temperature.map(Value::from)),
        (token_limit, max_tokens.map(Value::from)),
        ("seed", request.seed.map(Value::from)),
        ("response_format", request.schema.map(format)),
    ]
}

fn encode_message(message: &Message) -> Value {
    // A conversation may have begun on another API.
    let original = message.original.as_ref().filter(|original| original.get("role").is_some());
    original.cloned().unwrap_or_else(|| {
        let mut written = json!({ "role": message.role, "content": message.content });
        if !message.tool_calls.is_empty() {
            written["tool_calls"] = json!(message.tool_calls);
        }
        if let Some(id) = &message.tool_call_id {
            written["tool_call_id"] = json!(id);
        }
        written
    })
}

#[derive(Deserialize)]
struct AgentAnswer<'a> {
    #[serde(borrow)]
    choices: Vec<Choice<'a>>,
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    error: Value,
}

#[derive(Deserialize)]
struct Choice<'a> {
    /// Raw, so that arguments given as an object keep every digit.
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(default)]
    finish_reason: Value,
}

/// Reads the body of an answer.
pub fn decode(body: &str) -> Result<Completion, FormatError> {
    let AgentAnswer { choices, usage, error } = serde_json::from_str(body)?;
    let mut choices = choices.into_iter().map(Choice::read);
    let (mut message, mut ending) = choices.next().ok_or(FormatError::NoChoices)??;
    // A client may show any of the choices, so they are judged as one message.
    for choice in choices {
        let (other, other_ending) = choice?;
        message.content = format!("{}\n{}", message.content, other.content);
        message.tool_calls.extend(other.tool_calls);
        message.refused &= other.refused;
        message.original = None;
        ending = ending.max(other_ending);
    }
    let mut completion = ending.0.complete(message, &ending.1);
    completion.cut_off |= is_error_set(&error);
    completion.usage = read_usage(&usage);
    Ok(completion)
}

impl Choice<'_> {
    /// The choice's message, and how that ended, with the server's word for it.
    fn read(self) -> Result<(Message, (Finish, String)), FormatError> {
        let written = self.message.map(Json::from).unwrap_or_default();
        // Whatever role the server gives it, or none, it is the agent's message.
        let mut message =
            WrittenMessage::with_role(Role::Assistant, &written.object())?.into_message()?;
        if let Value::Object(mut original) = written.value() {
            original.insert("role".into(), json!(Role::Assistant));
            message.original = Some(original.into());
        }
        let reason = self.finish_reason.as_str().unwrap_or_default();
        // A schema keeps some models from closing their reasoning, so their server takes the answer for it.
        let reasoning =
            written.object().first(&["reasoning", "reasoning_content"]).unwrap_or_default().text();
        if message.is_empty() && Json::parse(&reasoning).is_object() {
            message = Message::new(Role::Assistant, reasoning);
        }
        Ok((message, (Finish::of(reason), reason.into())))
    }
}
