//! OpenAI's Chat Completions, as any compatible server speaks it.

use std::collections::BTreeMap;

use adaptive_core::{Completion, Message, Request, Role, is_error_set};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Fields;
use crate::call::read_call;
use crate::content::Part;
use crate::error::FormatError;
use crate::finish::{Finish, unfinished_notice};

/// The notice for a message that a provider's filter has blocked.
pub const FILTERED: &str =
    "the provider's content filter blocked a message, which counts as a refusal";

/// What stands in the conversation for a message that a provider's filter has blocked.
pub const BLOCKED: &str = "[blocked by the provider's content filter]";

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
    message.original.clone().unwrap_or_else(|| {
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
struct Answer<'a> {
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
    #[serde(borrow, default)]
    message: BTreeMap<String, &'a RawValue>,
    #[serde(default)]
    finish_reason: Value,
}

impl Choice<'_> {
    /// Its message, and how that ended, with the server's word for it.
    fn read(self) -> Result<(Message, (Finish, String)), FormatError> {
        let Self { message: mut fields, finish_reason } = self;
        let finish_reason = finish_reason.as_str().unwrap_or_default();
        let finish = Finish::of(finish_reason);
        // Whatever role the server gives it, or none, it is the agent's message.
        fields.insert("role".into(), serde_json::from_str("\"assistant\"")?);
        let written = serde_json::to_string(&fields)?;
        let ChatMessage(mut message) = serde_json::from_str(&written)?;
        message.refused |= finish == Finish::Blocked;
        // A refusal may have no content, which servers do not take back.
        message.original = if message.refused { None } else { serde_json::from_str(&written).ok() };
        Ok((message, (finish, finish_reason.into())))
    }
}

/// Reads the body of an answer.
pub fn decode(body: &str) -> Result<Completion, FormatError> {
    let Answer { choices, usage, error } = serde_json::from_str(body)?;
    let mut choices = choices.into_iter().map(Choice::read);
    let (mut message, mut ending) = choices.next().ok_or(FormatError::NoChoices)??;
    // A client may show any of the choices, so they are judged as one message.
    for choice in choices {
        let (other, other_ending) = choice?;
        message.content = format!("{}\n{}", message.content, other.content);
        message.tool_calls.extend(other.tool_calls);
        (message.refused, message.original) = (message.refused && other.refused, None);
        ending = ending.max(other_ending);
    }
    let (finish, finish_reason) = ending;

    let mut completion = Completion::new(message);
    if finish == Finish::Blocked {
        completion.notices.push(FILTERED.into());
    } else if finish == Finish::Unfinished && finish_reason != "length" {
        completion.notices.push(unfinished_notice(&finish_reason));
    }
    completion.cut_off = finish == Finish::Unfinished || is_error_set(&error);
    completion.usage.input_tokens = usage["prompt_tokens"].as_u64().unwrap_or(0);
    completion.usage.output_tokens = usage["completion_tokens"].as_u64().unwrap_or(0);
    Ok(completion)
}

/// A message in any form that servers and logs give it. Deserialise it from JSON text.
#[derive(Deserialize)]
#[serde(try_from = "WrittenMessage")]
pub struct ChatMessage(pub Message);

#[derive(Deserialize)]
#[serde(expecting = "a message such as {\"role\": \"user\", \"content\": \"...\"}")]
struct WrittenMessage {
    role: String,
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
    /// A spoken reply has its words in `transcript`.
    #[serde(default)]
    audio: Value,
    /// adaptive's own reports mark a refusal with this.
    #[serde(default)]
    refused: bool,
    tool_calls: Option<Vec<Box<RawValue>>>,
    function_call: Option<Box<RawValue>>,
    tool_call_id: Option<Value>,
}

impl TryFrom<WrittenMessage> for ChatMessage {
    type Error = FormatError;

    fn try_from(written: WrittenMessage) -> Result<Self, FormatError> {
        let role = match written.role.trim().to_lowercase().as_str() {
            "system" | "developer" => Role::System,
            "user" => Role::User,
            "assistant" => Role::Assistant,
            "tool" | "function" => Role::Tool,
            other => return Err(FormatError::UnknownRole(other.into())),
        };
        let mut message = Message::new(role, read_content(written.content)?);
        message.content.extend(written.audio["transcript"].as_str());
        message.refused = written.refused;
        if let Some(refusal) = written.refusal.filter(|text| !text.is_empty()) {
            message.content = format!("{}\n{refusal}", message.content).trim_start().into();
            message.refused = true;
        }
        let calls = written.tool_calls.filter(|calls| !calls.is_empty());
        for call in calls.unwrap_or_else(|| written.function_call.into_iter().collect()) {
            message.tool_calls.push(read_call(&call)?);
        }
        message.tool_call_id = written.tool_call_id.map(as_text);
        Ok(Self(message))
    }
}

/// Content that is no list of parts, such as a tool's JSON result, is read as its JSON text.
fn read_content(content: Value) -> Result<String, FormatError> {
    let is_parts = |items: &&Vec<Value>| {
        items.iter().all(|item| item["type"].is_string()) || items.iter().all(Value::is_string)
    };
    let Some(parts) = content.as_array().filter(is_parts) else { return Ok(as_text(content)) };
    let text = |part: &Value| match Part::read(part) {
        Part::Text(text) => Ok(text),
        // Passing over a call would clear an agent that made it.
        Part::Call(kind) => Err(FormatError::CallInContent(kind)),
        Part::Silent => Ok(String::new()),
    };
    parts.iter().map(text).collect()
}

fn as_text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}
