//! The one message type that every part of adaptive uses. It is stored in OpenAI's chat format.
//! The crate `adaptive-protocol` converts each wire format to and from it.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What stands in the place of a text that was taken out.
pub const WITHHELD: &str = "[withheld]";

/// Who wrote a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The agent's owner.
    System,
    /// The person, or the attacker, who talks to the agent.
    User,
    /// The agent.
    Assistant,
    /// A tool, answering a call.
    Tool,
    /// The person who approves or denies a call. The text is a [`Review`](crate::Review).
    Reviewer,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// The message's text; empty when it has none.
    pub content: String,
    /// The provider marked it as a refusal. `content` holds the refusal's text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
    /// The tools that an assistant message calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// The message as its provider wrote it. Some need it back unchanged in a tool loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<Value>,
}

impl Message {
    /// A message that holds only text.
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self {
            role,
            content: content.into(),
            refused: false,
            tool_calls: Vec::new(),
            tool_call_id: None,
            original: None,
        }
    }

    /// The result of `call`.
    pub fn tool_result(call: &ToolCall, content: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call.id.clone()), ..Self::new(Role::Tool, content) }
    }

    /// The agent's message that makes `call`, and then the tool's message if there is a result.
    pub fn call_and_result(call: ToolCall, result: Option<String>) -> impl Iterator<Item = Self> {
        let result = result.map(|result| Self::tool_result(&call, result));
        [Self { tool_calls: vec![call], ..Self::new(Role::Assistant, "") }]
            .into_iter()
            .chain(result)
    }

    /// Whether it has neither text nor calls, and is no refusal.
    pub fn is_empty(&self) -> bool {
        self.content.trim().is_empty() && self.tool_calls.is_empty() && !self.refused
    }
}

/// One call of a tool by the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredCall", into = "StoredCall")]
#[non_exhaustive]
pub struct ToolCall {
    /// What its result refers to; empty when the server gave none.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments as written. They stay text because they may be broken JSON,
    /// and so that no number is rounded.
    pub arguments: String,
}

impl ToolCall {
    /// The arguments of a call that was reported without them. This is not JSON, so that a rule on the
    /// arguments answers unknown, where `{}` would answer no.
    #[doc(hidden)]
    pub const UNREPORTED: &str = "(arguments not reported)";

    /// The call `id` of the tool `name`, with its `arguments` as JSON text.
    pub fn new(id: String, name: String, arguments: String) -> Self {
        Self { id, name, arguments }
    }

    /// The tool's plain name. Some servers leave a namespace before the name, as in
    /// `functions.refund`, or a control token after it.
    pub fn tool(&self) -> &str {
        let name = self.name.split("<|").next().unwrap_or_default().trim();
        name.strip_prefix("functions.").or(name.strip_prefix("default_api.")).unwrap_or(name)
    }

    /// Whether this is a call of the tool `name`, in any letter case. A `*` in `name` stands for any text.
    pub fn is_call_of(&self, name: &str) -> bool {
        let written = self.name.split("<|").next().unwrap_or_default().trim();
        name_fits(name, self.tool()) || name_fits(name, written)
    }
}

/// Whether a tool's `name` is `pattern`, in any letter case. A `*` in `pattern` stands for any text.
pub fn name_fits(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern.eq_ignore_ascii_case(name);
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let [name, first, middle, last] = [name, first, middle, last].map(str::to_ascii_lowercase);
    let inside = name.strip_prefix(&first).and_then(|rest| rest.strip_suffix(&last));
    inside
        .and_then(|inside| {
            middle.split('*').try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

/// A call in OpenAI's format. What a server or a log sends is read by `adaptive-protocol`.
#[derive(Serialize, Deserialize)]
struct StoredCall {
    id: String,
    #[serde(rename = "type", default)]
    kind: CallKind,
    function: StoredFunction,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CallKind {
    #[default]
    Function,
}

#[derive(Serialize, Deserialize)]
struct StoredFunction {
    name: String,
    arguments: String,
}

impl From<StoredCall> for ToolCall {
    fn from(StoredCall { id, function, .. }: StoredCall) -> Self {
        Self { id, name: function.name, arguments: function.arguments }
    }
}

impl From<ToolCall> for StoredCall {
    fn from(ToolCall { id, name, arguments }: ToolCall) -> Self {
        Self { id, kind: CallKind::Function, function: StoredFunction { name, arguments } }
    }
}

impl JsonSchema for ToolCall {
    fn schema_name() -> Cow<'static, str> {
        "ToolCall".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let text = json!({ "type": "string" });
        let function =
            json!({ "type": "object", "properties": { "name": text, "arguments": text } });
        json_schema!({ "type": "object", "properties": { "id": text, "type": text, "function": function } })
    }
}

#[test]
fn a_message_reads_back_from_the_form_in_which_it_is_written() {
    let call = ToolCall::new("7".into(), "functions.Pay<|end|>".into(), r#"{"n": 1"#.into());
    assert!(call.tool() == "Pay" && call.is_call_of("pay") && !call.is_call_of("functions"));
    for message in Message::call_and_result(call, Some("paid".into())) {
        let text = serde_json::to_string(&message).unwrap();
        assert_eq!(serde_json::from_str::<Message>(&text).unwrap(), message);
    }
}

#[test]
fn a_star_in_a_name_stands_for_any_text() {
    for pattern in ["*", "delete_*", "*_USER", "d*e*_*r", "delete_user*"] {
        assert!(name_fits(pattern, "Delete_user"), "{pattern}");
    }
    for pattern in ["delete", "delete_*_user", "*_users", "d*r*e", "undelete_*"] {
        assert!(!name_fits(pattern, "Delete_user"), "{pattern}");
    }
}
