//! Pydantic AI's stored messages. One of them holds the parts of several authors.

use adaptive_core::Role;

use crate::call::{CallFields, failed_result};
use crate::content::Part;
use crate::json::Json;
use crate::message::WrittenMessage;

/// A message for each part of `written`. `None` if it is not in this format.
pub(crate) fn read(written: Json) -> Option<Vec<WrittenMessage>> {
    let parts = written.get("parts").items();
    parts.first()?.get("part_kind").string()?;
    let is_response = written.get("kind").text() == "response";
    let instructions = written
        .get("instructions")
        .nonempty_text()
        .map(|text| (Role::System, vec![Part::Text(text)]));
    let messages =
        instructions.into_iter().chain(parts.into_iter().map(|part| read_part(part, is_response)));
    Some(messages.map(|(role, parts)| WrittenMessage { role, id: None, parts }).collect())
}

fn read_part(part: Json, is_response: bool) -> (Role, Vec<Part>) {
    let fields = part.object();
    let content = fields.get("content");
    let result = |text| {
        (
            Role::Tool,
            vec![Part::Result(CallFields::result_of(
                fields.get("tool_call_id").nonempty_text(),
                text,
            ))],
        )
    };
    match &*fields.text("part_kind") {
        "system-prompt" => (Role::System, Part::all_in(content)),
        "user-prompt" => (Role::User, Part::all_in(content)),
        "text" => (Role::Assistant, Part::all_in(content)),
        "thinking" => (Role::Assistant, vec![Part::Reasoning(content.text())]),
        kind if kind.ends_with("tool-call") => {
            (Role::Assistant, vec![Part::Call(CallFields::read(part))])
        }
        kind if kind.ends_with("tool-return")
            && ["", "success"].contains(&&*fields.text("outcome")) =>
        {
            result(content.text())
        }
        kind if kind.ends_with("tool-return")
            || fields.get("tool_name").is_set() && kind == "retry-prompt" =>
        {
            result(failed_result(&content.text()))
        }
        _ => (
            if is_response { Role::Assistant } else { Role::System },
            vec![Part::Text(part.text())],
        ),
    }
}
