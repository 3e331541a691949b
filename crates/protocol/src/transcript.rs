//! A stored conversation, in any of the formats that frameworks and providers log.

use adaptive_core::{Message, Role};
use serde_json::value::RawValue;

use crate::content::Part;
use crate::error::FormatError;
use crate::json::{Json, Object};
use crate::message::WrittenMessage;

/// Keys whose value is the whole conversation.
const WHOLE: [&str; 6] =
    ["messages", "conversations", "conversation", "contents", "items", "chat_history"];
/// Keys whose values are a request's messages, and then its answer's.
const EXCHANGES: [[&str; 2]; 2] =
    [["input", "output"], ["gen_ai.input.messages", "gen_ai.output.messages"]];
const SYSTEM: [&str; 4] =
    ["system", "instructions", "systemInstruction", "gen_ai.system_instructions"];

/// Whether `written` is a conversation, and not one of its messages.
pub fn is_conversation(written: &RawValue) -> bool {
    let written = Json::from(written);
    match written.items().first() {
        Some(first) => first.is_object(),
        None => !lists_in(&fields_of(written)).is_empty(),
    }
}

/// The messages of a list of them, or of an object that has one under a usual key.
pub fn read(written: &RawValue) -> Result<Vec<Message>, FormatError> {
    let written = Json::from(written);
    let mut conversation = Vec::new();
    let fields = fields_of(written);
    let lists = if written.is_list() { vec![written] } else { lists_in(&fields) };
    if lists.is_empty() {
        return Err(FormatError::NoMessages);
    }
    if let Some(system) = fields.first(&SYSTEM) {
        conversation.extend(system_prompt(system));
    }
    let mut number = 0;
    for list in lists {
        // A span's attribute is JSON text, and the Responses API takes one message as a string.
        let text = list.text();
        let items = Json::parse(&text);
        if !items.is_list() {
            let role = if number == 0 { Role::User } else { Role::Assistant };
            conversation.push(Message::new(role, &text));
            number += 1;
        }
        for item in items.items() {
            number += 1;
            WrittenMessage::read(item)
                .and_then(|message| message.append_to(&mut conversation))
                .map_err(|cause| FormatError::InMessage(number, Box::new(cause)))?;
        }
    }
    Ok(conversation)
}

/// A span has its messages among its attributes.
fn fields_of(written: Json) -> Object {
    let mut fields = written.object();
    fields.extend(fields.get("attributes").object());
    fields
}

fn lists_in<'a>(fields: &Object<'a>) -> Vec<Json<'a>> {
    if let Some(whole) = WHOLE.iter().map(|key| fields.get(key)).find(|list| list.is_list()) {
        return vec![whole];
    }
    let is_side = |side: &Json| side.is_list() || side.string().is_some();
    let sides = EXCHANGES.iter().flatten().map(|key| fields.get(key)).filter(|side| side.is_set());
    // A tool call has an `input` and an `output` too, and a side that cannot be read must not be lost.
    let sides: Vec<Json> = sides.collect();
    if sides.iter().all(is_side) && !fields.has("call_id") { sides } else { Vec::new() }
}

fn system_prompt(written: Json) -> Option<Message> {
    let text = written.text();
    let parts = match Json::parse(&text) {
        parts if parts.is_list() => Part::all_in(parts),
        content if content.is_object() => Part::all_in(content.get("parts")),
        _ => Part::all_in(written),
    };
    let prompt = parts.iter().map(Part::words).collect::<Vec<_>>().join("\n");
    (!prompt.is_empty()).then(|| Message::new(Role::System, prompt))
}
