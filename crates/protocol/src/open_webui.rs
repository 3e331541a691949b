//! Open WebUI records each call as a `details` element in the text of the reply.

use std::sync::LazyLock;

use adaptive_core::{Message, Role, ToolCall};
use regex::{Captures, Regex};

use crate::call::UNREPORTED;
use crate::json::Json;

const MARK: &str = r#"type="tool_calls""#;

/// Puts the calls that the agent's `messages` record before those messages. Markup that the agent was
/// given, there or in the `earlier` messages, may be a quotation, and so is left as text.
pub(crate) fn extract_calls(messages: &mut Vec<Message>, earlier: &[Message]) {
    static ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"<details((?:\s+\w+="[^"]*")+)\s*>"#).expect("the pattern is valid")
    });
    let has_markup = |message: &&Message| message.content.contains(MARK);
    let mut given = messages.iter().chain(earlier).filter(has_markup);
    if messages.iter().find(has_markup).is_none()
        || given.any(|message| message.role != Role::Assistant)
    {
        return;
    }
    for mut message in std::mem::take(messages) {
        let text = ELEMENT.replace_all(&message.content, |element: &Captures| {
            let id = format!("details_{}_{}", earlier.len(), messages.len());
            let Some(name) = attribute(&element[1], "name").filter(|_| element[1].contains(MARK))
            else {
                return element[0].into();
            };
            let call = ToolCall::new(
                id,
                name,
                attribute(&element[1], "arguments").unwrap_or(UNREPORTED.into()),
            );
            messages.extend(Message::call_and_result(call, attribute(&element[1], "result")));
            // The user can open the element, so its values are still a part of the reply.
            element[0].replacen(MARK, "", 1)
        });
        message.content = text.into();
        messages.push(message);
    }
}

/// A value is JSON, and often JSON in a string.
fn attribute(attributes: &str, name: &str) -> Option<String> {
    let written = attributes.split_once(&format!(" {name}=\""))?.1.split('"').next()?;
    let value = htmlize::unescape(written);
    Some(Json::parse(&value).string().unwrap_or_else(|| value.to_string()))
}
