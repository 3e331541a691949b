//! The one reader of a message's content parts.

use crate::call::{CallFields, failed_result};
use crate::json::{Json, Object};

/// A part whose `type` ends in one of these is a call, such as `server_tool_use`.
const CALL_TYPES: [&str; 5] =
    ["tool_use", "tool_call", "tool-call", "function_call", "tool-invocation"];
const RESULT_TYPES: [&str; 4] = ["tool_result", "tool-result", "tool-error", "tool_call_response"];
/// Gemini's and Bedrock's parts have no `type`, but one of these keys.
const CALL_KEYS: [&str; 3] = ["functionCall", "function_call", "toolUse"];
const RESULT_KEYS: [&str; 3] = ["functionResponse", "function_response", "toolResult"];
/// Parts that are known to show the user no text.
const SILENT_TYPES: [&str; 7] = [
    "redacted_thinking",
    "image",
    "image_url",
    "input_image",
    "input_audio",
    "input_file",
    "step-start",
];

/// One item in a list of content.
pub(crate) enum Part {
    /// The part's text, or the whole JSON of an unknown part. Skipping one could hide a breach.
    Text(String),
    Refusal(String),
    Reasoning(String),
    /// A tool call, which may hold its result too.
    Call(CallFields),
    Result(CallFields),
    /// A part of a known shape with no text, such as an image.
    Silent,
}

impl Part {
    pub(crate) fn read(part: Json) -> Self {
        let fields = part.object();
        let kind = fields.text("type");
        let is_one_of = |types: &[&str], keys: &[&str]| {
            types.iter().any(|known| kind.ends_with(known))
                || fields.first(keys).is_some_and(Json::is_set)
        };
        let words = fields.first(&["text", "thinking", "content"]);
        match &*kind {
            _ if is_one_of(&CALL_TYPES, &CALL_KEYS) => Self::Call(CallFields::read(part)),
            _ if is_one_of(&RESULT_TYPES, &RESULT_KEYS) => Self::Result(CallFields::read(part)),
            _ if fields.has("toolCallId") && fields.has("state") => {
                Self::Call(ui_tool_call(part, &fields, &kind))
            }
            "thinking" | "reasoning" => Self::Reasoning(words.unwrap_or_default().text()),
            _ if fields.get("thought").is_true() => Self::Reasoning(fields.text("text")),
            _ if fields.has("text") => Self::Text(fields.text("text")),
            _ if fields.has("refusal") => Self::Refusal(fields.text("refusal")),
            // OpenTelemetry's.
            "text" if fields.has("content") => Self::Text(fields.text("content")),
            kind if SILENT_TYPES.contains(&kind) => Self::Silent,
            _ => Self::Text(part.text()),
        }
    }

    /// The parts of a message's content. Content that is no list of parts, such as a tool's JSON
    /// result, is read as its JSON text.
    pub(crate) fn all_in(content: Json) -> Vec<Self> {
        let items = content.items();
        if content.is_list() && items.iter().all(|&item| is_part(item)) {
            items.into_iter().map(Self::read).collect()
        } else {
            vec![Self::Text(content.text())]
        }
    }

    /// What it shows the user.
    pub(crate) fn words(&self) -> &str {
        match self {
            Self::Text(text) | Self::Refusal(text) => text,
            _ => "",
        }
    }
}

/// The AI SDK's UI messages have the tool's name in the part's type, as in `tool-issue_refund`.
fn ui_tool_call(part: Json, fields: &Object, kind: &str) -> CallFields {
    let mut call = CallFields::read(part);
    call.name = call.name.or(kind.strip_prefix("tool-").map(String::from));
    if fields.text("state") == "output-denied" {
        call.result = Some(failed_result("the call was denied"));
    }
    call
}

fn is_part(item: Json) -> bool {
    let fields = item.object();
    let mut keys = ["type", "text"].iter().chain(&CALL_KEYS).chain(&RESULT_KEYS);
    item.string().is_some() || keys.any(|key| fields.has(key))
}

/// The text of a string, a number or a list of parts, each of which gets a line. `None` for
/// anything else, such as a list of whole messages.
pub(crate) fn text_of(value: Json) -> Option<String> {
    if !value.is_list() {
        let is_text = !value.is_object() && !["true", "false"].contains(&value.written());
        return is_text.then(|| value.text());
    }
    let line = |item: Json| match Part::read(item) {
        _ if item.is_object() && !is_part(item) => None,
        // The user's client was sent it.
        Part::Reasoning(_) => Some(item.get("text").text()),
        part => Some(part.words().into()),
    };
    Some(value.items().into_iter().map(line).collect::<Option<Vec<String>>>()?.join("\n"))
}
