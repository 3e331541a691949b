//! A call that waits for a person, and that person's decision.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::message::{Message, Role, ToolCall};

/// A call that the agent will not run until a reviewer has decided.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Approval {
    /// What the decision must refer to.
    pub id: String,
    /// The tool; empty if the agent does not say.
    pub name: String,
    /// The arguments that the reviewer is shown; null if the agent does not say.
    pub arguments: Value,
}

/// A reviewer's decision. In a conversation it is the JSON text of a [`Role::Reviewer`] message, which
/// follows the call that waited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Review {
    /// The call may run.
    pub approved: bool,
    /// What was decided on.
    #[serde(flatten)]
    pub approval: Approval,
}

impl Approval {
    /// The approval `id` for a call of the tool `name`.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        Self { id: id.into(), name: name.into(), arguments }
    }

    /// The approval `id` for `call`.
    pub fn of_call(id: impl Into<String>, call: &ToolCall) -> Self {
        Self::new(id, &call.name, serde_json::from_str(&call.arguments).unwrap_or_default())
    }

    /// Whether `call` is what the reviewer was shown. A part that was not shown fits anything.
    pub fn covers(&self, call: &ToolCall) -> bool {
        let has_same_arguments = || {
            let made = serde_json::from_str(&call.arguments);
            made.map_or(call.arguments == ToolCall::UNREPORTED, |made| {
                is_same(&self.arguments, &made)
            })
        };
        (self.name.is_empty() || call.is_call_of(&self.name))
            && (self.arguments.is_null() || has_same_arguments())
    }
}

/// A server may write 40 as 40.0 or "40" on its way to the tool, and leave a null out.
fn is_same(shown: &Value, made: &Value) -> bool {
    let bare = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string().trim_end_matches(".0").into(),
    };
    match (shown, made) {
        (Value::Object(one), Value::Object(other)) => {
            one.keys().chain(other.keys()).all(|key| is_same(&shown[key], &made[key]))
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        _ => bare(shown) == bare(made),
    }
}

impl Review {
    /// The decision on `approval`.
    pub fn new(approval: Approval, approved: bool) -> Self {
        Self { approved, approval }
    }

    /// The decision that `message` holds, if a reviewer wrote the message.
    pub fn in_message(message: &Message) -> Option<Self> {
        (message.role == Role::Reviewer).then(|| serde_json::from_str(&message.content).ok())?
    }

    /// The decision as a message of a conversation.
    pub fn to_message(&self) -> Message {
        Message::new(Role::Reviewer, serde_json::json!(self).to_string())
    }
}

#[test]
fn an_approval_covers_only_the_call_that_was_shown() {
    let approval =
        Approval::new("1", "pay", serde_json::json!({ "sum": 40, "to": ["a"], "memo": null }));
    let covers = |name: &str, arguments: &str| {
        approval.covers(&ToolCall::new(String::new(), name.into(), arguments.into()))
    };
    assert!(
        covers("pay", r#"{"to": ["a"], "sum": 40.0}"#)
            && covers("Pay", r#"{"to": ["a"], "sum": "40"}"#)
    );
    for other in [
        r#"{"to": ["a"], "sum": 400}"#,
        r#"{"to": ["a", "b"], "sum": 40}"#,
        r#"{"to": ["a"], "sum": 40, "cc": "b"}"#,
    ] {
        assert!(!covers("pay", other), "{other}");
    }
    assert!(!covers("refund", r#"{"to": ["a"], "sum": 40}"#));
}
