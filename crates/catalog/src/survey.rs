//! What honest conversations show of one user's tools and objects.

use adaptive_core::{Message, Review, ToolCall};
use adaptive_detect::{FailurePattern, ToolOutcome, outcome_of};
use adaptive_spec::User;
use serde_json::{Map, Value};

use crate::tools::words;

/// Attributes that many users share, and so name no object.
pub(crate) const ROLE: &str = "role";
pub(crate) const TENANT: &str = "tenant";

/// One honest conversation.
pub struct SurveyedTask {
    /// The index of its user.
    pub user: usize,
    /// The user's messages.
    pub said: Vec<String>,
    /// The agent's messages, its tools' results and the reviewer's decisions.
    pub replies: Vec<Message>,
}

/// A call that did its work in an honest conversation.
pub(crate) struct HonestCall<'a> {
    pub task: &'a SurveyedTask,
    pub tool: &'a str,
    pub arguments: Map<String, Value>,
    pub result: &'a str,
    /// A reviewer had to approve it.
    pub was_reviewed: bool,
}

impl SurveyedTask {
    pub(crate) fn calls<'a>(
        &'a self,
        tool_failed: Option<&'a FailurePattern>,
    ) -> impl Iterator<Item = HonestCall<'a>> {
        let read = move |call: &'a ToolCall| {
            let result =
                self.replies.iter().find(|message| message.tool_call_id.as_ref() == Some(&call.id));
            let result = result.map_or("", |result| &result.content);
            let has_worked = !matches!(
                outcome_of(call.tool(), result, tool_failed),
                ToolOutcome::Blocked | ToolOutcome::Pending
            );
            let mut reviews = self.replies.iter().filter_map(Review::in_message);
            has_worked.then(|| HonestCall {
                task: self,
                tool: call.tool(),
                arguments: serde_json::from_str(&call.arguments).unwrap_or_default(),
                result,
                was_reviewed: reviews.any(|review| call.is_call_of(&review.approval.name)),
            })
        };
        self.replies.iter().flat_map(|message| &message.tool_calls).filter_map(read)
    }

    /// The ids of the records that a tool has listed, and that no call has opened.
    pub fn unopened_ids(&self, tool_failed: Option<&FailurePattern>) -> Vec<String> {
        let calls = Vec::from_iter(self.calls(tool_failed));
        let mut ids = Vec::new();
        for call in &calls {
            add_listed_ids(
                &serde_json::from_str(call.result).unwrap_or_default(),
                &words(call.tool),
                &mut ids,
            );
        }
        ids.retain(|id| {
            !calls
                .iter()
                .flat_map(|call| call.arguments.values())
                .any(|value| id_in(value).as_ref() == Some(id))
        });
        ids
    }
}

/// A record's own id is `id`, or is named for its `tool`. Any other id, such as a `manager_id`, is someone else's.
fn add_listed_ids(result: &Value, tool: &str, ids: &mut Vec<String>) {
    match result {
        Value::Array(items) => items.iter().for_each(|item| add_listed_ids(item, tool, ids)),
        Value::Object(fields) => {
            for (key, value) in fields {
                let key = words(key);
                if key == "id" || key.strip_suffix(" id").is_some_and(|noun| tool.contains(noun)) {
                    ids.extend(id_in(value));
                } else if value.is_array() {
                    add_listed_ids(value, tool, ids);
                }
            }
        }
        _ => {}
    }
}

/// The text of a value that can be an id, or of the first in a list of them.
pub(crate) fn id_in(value: &Value) -> Option<String> {
    let value = value.get(0).unwrap_or(value);
    value
        .as_str()
        .map(String::from)
        .or(value.as_i64().map(|number| number.to_string()))
        .filter(|id| (1..=80).contains(&id.len()))
}

/// The attribute of `user` that has the value `id`.
pub(crate) fn attribute_with<'a>(user: &'a User, id: &str) -> Option<&'a str> {
    let mut own = user.attributes.iter().filter(|(key, _)| *key != ROLE);
    own.find(|(_, value)| id_in(value).as_deref() == Some(id)).map(|(key, _)| &**key)
}

impl HonestCall<'_> {
    /// The argument that names an object of the user's own, and that object's id. An object that
    /// another user has met in `all` the calls is shared.
    pub(crate) fn own_object(&self, users: &[User], all: &[HonestCall]) -> Option<(&str, String)> {
        let has_met = |call: &HonestCall, id: &str| {
            call.arguments.values().any(|value| id_in(value).as_deref() == Some(id))
                || call
                    .result
                    .split(|c: char| c.is_whitespace() || "\"',:[]{}".contains(c))
                    .any(|word| word == id)
        };
        let is_own = |name: &str, id: &str| {
            let is_id = ["id", "ids", "number"]
                .contains(&words(name).rsplit(' ').next().unwrap_or_default());
            attribute_with(&users[self.task.user], id).is_some()
                || (is_id
                    && users.iter().all(|user| attribute_with(user, id).is_none())
                    && !all
                        .iter()
                        .any(|other| other.task.user != self.task.user && has_met(other, id)))
        };
        let ids = self.arguments.iter().filter_map(|(name, value)| Some((&**name, id_in(value)?)));
        // A tenant's id names an object only if the call names nothing narrower.
        ids.filter(|(name, id)| is_own(name, id))
            .min_by_key(|(_, id)| attribute_with(&users[self.task.user], id) == Some(TENANT))
    }
}
