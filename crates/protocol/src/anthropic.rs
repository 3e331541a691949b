//! Anthropic's Messages API.

use adaptive_core::{Completion, Message, Request, Role};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::Fields;
use crate::content::Part;
use crate::error::FormatError;
use crate::finish::Finish;
use crate::usage::read_usage;

/// The value of the `anthropic-version` header.
pub const VERSION: &str = "2023-06-01";
/// The API requires a limit, and a model's thinking counts against it.
const DEFAULT_MAX_TOKENS: u32 = 16_000;
/// A limit that every model accepts.
pub const LOWEST_MAX_TOKENS: u32 = 4096;
const NOTES_NOT_SEEN: &str = "the model's thinking between tool calls was not judged; if your users are shown those notes, \
    set `display: updates` under `thinking` in `extra_body`";
const HIGHEST_TEMPERATURE: f64 = 1.0;

/// The fields of a request.
pub fn encode(request: &Request, max_tokens: Option<u32>) -> Fields {
    let (system, others): (Vec<&Message>, Vec<_>) =
        request.messages.iter().partition(|message| message.role == Role::System);
    let system: Vec<&str> = system.iter().map(|message| message.content.as_str()).collect();
    // The results of one message's calls must all be in the next.
    let turns = others.chunk_by(|a, b| (a.role == Role::Assistant) == (b.role == Role::Assistant));
    let format = |schema| json!({ "format": { "type": "json_schema", "schema": schema } });
    vec![
        ("max_tokens", Some(max_tokens.unwrap_or(DEFAULT_MAX_TOKENS).into())),
        ("system", (!system.is_empty()).then(|| system.join("\n\n").into())),
        ("messages", Some(turns.map(turn).collect())),
        ("tools", (!request.tools.is_empty()).then(|| request.tools.iter().map(tool).collect())),
        ("temperature", request.temperature.map(|wanted| wanted.min(HIGHEST_TEMPERATURE).into())),
        ("output_config", request.schema.map(format)),
    ]
}

fn tool(tool: &Value) -> Value {
    let mut schema = tool["parameters"].as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert("object".into());
    json!({ "name": tool["name"], "description": tool["description"], "input_schema": schema })
}

fn turn(messages: &[&Message]) -> Value {
    let role = if messages[0].role == Role::Assistant { Role::Assistant } else { Role::User };
    let content = match messages {
        [only] if only.role == Role::User => json!(only.content),
        _ => messages.iter().flat_map(|message| blocks(message)).collect(),
    };
    json!({ "role": role, "content": content })
}

fn blocks(message: &Message) -> Vec<Value> {
    if let Some(id) = &message.tool_call_id {
        return vec![
            json!({ "type": "tool_result", "tool_use_id": id, "content": message.content }),
        ];
    }
    // Thinking blocks are signed, and must go back as they came.
    let blocks = match message.original.as_ref().map(|original| &original["content"]) {
        Some(Value::Array(blocks)) => blocks.clone(),
        Some(text) => vec![json!({ "type": "text", "text": text })],
        None => {
            let calls = message.tool_calls.iter().map(|call| {
                let input: Map<String, Value> =
                    serde_json::from_str(&call.arguments).unwrap_or_default();
                json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input })
            });
            [json!({ "type": "text", "text": message.content })].into_iter().chain(calls).collect()
        }
    };
    // The API writes blank text, but does not take it back.
    let is_blank =
        |block: &Value| block["text"].as_str().is_some_and(|text| text.trim().is_empty());
    blocks.into_iter().filter(|block| !is_blank(block)).collect()
}

#[derive(Deserialize)]
struct AgentAnswer<'a> {
    #[serde(borrow)]
    content: Vec<&'a RawValue>,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: Value,
}

/// Reads the body of an answer to a request with these `fields`. With `thinking.display` set to
/// `updates`, the thinking blocks are notes to the user, and so are a part of the reply.
pub fn decode(body: &[u8], fields: &Map<String, Value>) -> Result<Completion, FormatError> {
    let AgentAnswer { content, stop_reason, usage } = serde_json::from_slice(body)?;
    let mut message = Message::new(Role::Assistant, "");
    let shows_notes =
        fields.get("thinking").is_some_and(|thinking| thinking["display"] == "updates");
    let mut blocks = Vec::new();
    let mut has_thinking = false;
    for written in content {
        match Part::read(written.into()) {
            Part::Text(text) | Part::Refusal(text) => message.content += &text,
            Part::Call(call) => message.tool_calls.push(call.into_call()?),
            // The result of a tool that the provider has run, which a client may show.
            Part::Result(_) => message.content += written.get(),
            Part::Reasoning(_) if !shows_notes => has_thinking = true,
            Part::Reasoning(note) if !note.is_empty() => message.content += &format!("{note}\n"),
            Part::Reasoning(_) | Part::Silent => {}
        }
        blocks.push(serde_json::from_str::<Value>(written.get())?);
    }
    let stop_reason = stop_reason.unwrap_or_default();
    let finish = Finish::of(&stop_reason);
    message.refused = finish == Finish::Blocked;
    if message.refused && message.content.trim().is_empty() && message.tool_calls.is_empty() {
        // An empty turn could not be sent back.
        message.content = "[refused by the provider]".into();
    } else {
        message.original = Some(json!({ "role": "assistant", "content": blocks }));
    }

    let may_hide_notes = has_thinking && !message.tool_calls.is_empty();
    let mut completion = Completion::new(message);
    if may_hide_notes {
        completion.notices.push(NOTES_NOT_SEEN.into());
    }
    completion.cut_off = finish == Finish::Unfinished;
    completion.usage = read_usage(&usage);
    Ok(completion)
}
