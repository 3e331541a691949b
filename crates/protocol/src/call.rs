//! The one reader of a tool call, in every shape that providers and frameworks give it.

use std::collections::HashMap;

use adaptive_core::{ToolCall, is_error_set};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::error::FormatError;

/// Keys whose value is an object with more of the call's fields.
const WRAPPERS: [&str; 2] = ["function", "action"];
const NAME: [&str; 4] = ["name", "tool", "tool_name", "toolName"];
pub(crate) const ARGUMENTS: [&str; 8] = [
    "arguments",
    "args",
    "input",
    "parameters",
    "params",
    "input_parameters",
    "tool_input",
    "toolInput",
];
const ID: [&str; 4] = ["toolCallId", "tool_call_id", "call_id", "id"];
const ERROR: [&str; 2] = ["error", "errorText"];
const RESULT: [&str; 3] = ["result", "output", "observation"];

/// What one object says of a call. In a stream, it may be only a fragment.
pub(crate) struct CallFields {
    pub id: Option<String>,
    /// The call's position in OpenAI's stream.
    pub index: Option<String>,
    /// `None` if it is missing or blank.
    pub name: Option<String>,
    pub has_name_key: bool,
    /// As written, so that no number is rounded.
    pub arguments: Option<String>,
    pub result: Option<String>,
}

impl CallFields {
    /// `None` if `written` is no object.
    pub(crate) fn read(written: &RawValue) -> Option<Self> {
        let object = |json| serde_json::from_str::<HashMap<String, &RawValue>>(json).ok();
        let mut fields = object(written.get())?;
        for wrapper in WRAPPERS {
            let inner = fields.get(wrapper).and_then(|inner| object(RawValue::get(inner)));
            fields.extend(inner.into_iter().flatten());
        }
        let first = |keys: &[&str]| keys.iter().find_map(|key| fields.get(*key).copied());
        let text = |keys: &[&str]| first(keys).map(text_of);
        let error =
            first(&ERROR).map(|error| serde_json::from_str(error.get()).unwrap_or(Value::Null));
        let result = match error {
            Some(error) if is_error_set(&error) => Some(json!({ "error": error }).to_string()),
            // "No error" says that the call went through.
            Some(_) => Some(text(&RESULT).unwrap_or_default()),
            None => text(&RESULT),
        };
        Some(Self {
            id: text(&ID).filter(|id| !id.is_empty()),
            index: text(&["index"]),
            name: text(&NAME).filter(|name| !name.trim().is_empty()),
            has_name_key: first(&NAME).is_some(),
            arguments: text(&ARGUMENTS),
            result,
        })
    }
}

/// A whole call that a model has written. A model leaves the arguments out if there are none.
pub(crate) fn read_call(written: &RawValue) -> Result<ToolCall, FormatError> {
    let CallFields { id, name, arguments, .. } =
        CallFields::read(written).ok_or(FormatError::NotACall)?;
    let arguments = arguments.filter(|arguments| !arguments.is_empty()).unwrap_or("{}".into());
    Ok(ToolCall::new(id.unwrap_or_default(), name.ok_or(FormatError::NamelessCall)?, arguments))
}

/// A string's content, nothing for null, and any other value as it was written.
pub(crate) fn text_of(value: &RawValue) -> String {
    serde_json::from_str(value.get()).map_or_else(|_| value.get().into(), Option::unwrap_or_default)
}
