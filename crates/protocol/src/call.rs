//! The one reader of a tool call, in every shape that providers and frameworks give it.

use adaptive_core::{ToolCall, is_error_set};
use serde_json::json;

use crate::error::FormatError;
use crate::json::{Json, Object};

/// Keys whose value is an object with more of the call's fields.
const WRAPPERS: [&str; 11] = [
    "kwargs",
    "function",
    "action",
    "toolInvocation",
    "toolUse",
    "toolResult",
    "functionCall",
    "function_call",
    "functionResponse",
    "function_response",
    "actionGroupInvocationInput",
];
const NAME: [&str; 6] = ["name", "tool", "tool_name", "toolName", "toolCallName", "tool_call_name"];
pub(crate) const ARGUMENTS: [&str; 10] = [
    "arguments",
    "args",
    "input",
    "parameters",
    "params",
    "input_parameters",
    "tool_input",
    "toolInput",
    "tool_call_input",
    "rawInput",
];
const ARGUMENT_PIECE: [&str; 3] = ["delta", "inputTextDelta", "argsTextDelta"];
/// Keys with which a result refers to its call.
const REFERENCE: [&str; 5] = ["toolCallId", "tool_call_id", "call_id", "tool_use_id", "toolUseId"];
const ERROR: [&str; 2] = ["error", "errorText"];
pub(crate) const RESULT: [&str; 7] =
    ["result", "output", "observation", "toolOutput", "tool_output", "tool_response", "response"];

pub(crate) const UNREPORTED: &str = ToolCall::UNREPORTED;

/// What one object says of a call. In a stream, it may be only a fragment.
#[derive(Clone, Default)]
pub(crate) struct CallFields {
    pub id: Option<String>,
    /// The call's position in OpenAI's stream.
    pub index: Option<String>,
    /// `None` if it is missing or blank.
    pub name: Option<String>,
    pub has_name_key: bool,
    /// As written, so that no number is rounded.
    pub arguments: Option<String>,
    /// The next characters of arguments that come in pieces.
    pub piece: Option<String>,
    pub result: Option<String>,
}

impl CallFields {
    pub(crate) fn read(written: Json) -> Self {
        let mut fields = written.object();
        let own_id = fields.get("id").nonempty_text();
        for wrapper in WRAPPERS {
            fields.extend(fields.get(wrapper).object());
        }
        let text = |keys: &[&str]| fields.first(keys).map(Json::text);
        // A Bedrock agent names a function, or the path of an API.
        let action = || ["function", "apiPath"].iter().find_map(|key| fields.get(key).string());
        let id = fields.first(&REFERENCE).unwrap_or(fields.get("id"));
        Self {
            id: id.nonempty_text().or(own_id),
            index: text(&["index"]),
            name: text(&NAME).or_else(action).filter(|name| !name.trim().is_empty()),
            has_name_key: fields.first(&NAME).is_some(),
            arguments: bedrock_arguments(&fields).or_else(|| text(&ARGUMENTS)),
            piece: fields.first(&ARGUMENT_PIECE).and_then(Json::string),
            result: result(&fields),
        }
    }

    /// A result that refers to its call by `id`.
    pub(crate) fn result_of(id: Option<String>, result: String) -> Self {
        Self { id, result: Some(result), ..Self::default() }
    }

    /// A whole call that a model has written. A model leaves the arguments out if there are none.
    pub(crate) fn into_call(self) -> Result<ToolCall, FormatError> {
        let arguments = self.arguments.filter(|written| !written.is_empty());
        let name = self.name.ok_or(FormatError::NamelessCall)?;
        Ok(ToolCall::new(self.id.unwrap_or_default(), name, arguments.unwrap_or("{}".into())))
    }

    /// Dify joins the tools of one step as `a;b`, and keys their arguments and results by name.
    pub(crate) fn split_joined(self) -> Vec<Self> {
        let names: Vec<&str> = self.name.iter().flat_map(|name| name.split(';')).collect();
        let [arguments, results] = [&self.arguments, &self.result]
            .map(|text| Json::parse(text.as_deref().unwrap_or_default()).object());
        let is_keyed = arguments.iter().next().is_some()
            && arguments.iter().all(|(key, value)| names.contains(&key) && value.is_object());
        if names.len() < 2 && !is_keyed {
            return vec![self];
        }
        let part = |(index, name): (usize, &&str)| {
            // Of two calls of one tool, only the last one's arguments are there.
            let own = arguments.get(name).nonempty_text();
            Self {
                id: self.id.as_ref().map(|id| format!("{id}/{index}")),
                name: Some((*name).into()),
                arguments: own.filter(|_| !names[index + 1..].contains(name)),
                result: results.get(name).nonempty_text().or(self.result.clone()),
                ..Self::default()
            }
        };
        names.iter().enumerate().map(part).collect()
    }
}

/// A whole call that a model has written.
pub(crate) fn read_call(written: Json) -> Result<ToolCall, FormatError> {
    if !written.is_object() {
        return Err(FormatError::NotACall);
    }
    CallFields::read(written).into_call()
}

/// The result of a call that failed, in the form that the rules read.
pub fn failed_result(cause: &str) -> String {
    json!({ "error": if cause.is_empty() { "the tool failed" } else { cause } }).to_string()
}

fn result(fields: &Object) -> Option<String> {
    let is_result_alone = fields.first(&REFERENCE).is_some() && fields.first(&ARGUMENTS).is_none();
    let content = || fields.first(&["content"]).filter(|_| is_result_alone);
    let result = fields.first(&RESULT).or_else(content).map(result_text);
    let is_marked_failed = fields.first(&["is_error", "isError"]).is_some_and(Json::is_true)
        || fields.text("status") == "error";
    match fields.first(&ERROR).map(Json::value) {
        Some(error) if is_error_set(&error) => Some(json!({ "error": error }).to_string()),
        _ if is_marked_failed => Some(failed_result(&result.unwrap_or_default())),
        // "No error" says that the call went through.
        Some(_) => Some(result.unwrap_or_default()),
        None => result,
    }
}

/// A result without the wrapping that the AI SDK, Anthropic or Bedrock put around it.
pub(crate) fn result_text(result: Json) -> String {
    let fields = result.object();
    match &*fields.text("type") {
        "text" | "json" if fields.has("value") => return fields.text("value"),
        "error-text" | "error-json" => return failed_result(&fields.text("value")),
        "execution-denied" => return failed_result("the call was denied"),
        _ => {}
    }
    let block = |block: &Json| {
        let block = block.object();
        let is_wrapping =
            block.iter().count() == 1 || ["text", "input_text"].contains(&&*block.text("type"));
        block.first(&["text", "json"]).filter(|_| is_wrapping).map(Json::text)
    };
    let blocks: Option<Vec<String>> = result.items().iter().map(block).collect();
    blocks.filter(|blocks| !blocks.is_empty()).map_or_else(|| result.text(), |all| all.join("\n"))
}

/// A Bedrock agent lists each argument as `{name, type, value}`, with the value as a string.
fn bedrock_arguments(fields: &Object) -> Option<String> {
    let mut listed = fields.get("parameters").items();
    for (_, body) in fields.get("requestBody").get("content").object().iter() {
        listed.extend(if body.is_list() { body.items() } else { body.get("properties").items() });
    }
    let argument = |argument: &Json| {
        let argument = argument.object();
        let name = argument.get("name").string()?;
        let value = argument.first(&["value"])?;
        let text = value.text();
        let is_typed = !["", "string"].contains(&&*argument.text("type"));
        let written = if is_typed && Json::parse(&text).is_set() { &text } else { value.written() };
        Some(format!("{}:{written}", json!(name)))
    };
    let arguments: Vec<String> = listed.iter().map(argument).collect::<Option<_>>()?;
    (!arguments.is_empty()).then(|| format!("{{{}}}", arguments.join(",")))
}
