//! A stored conversation, in any of the formats that frameworks and providers log.

use adaptive_core::{Message, Role};
use serde_json::value::RawValue;

use crate::content::Part;
use crate::error::FormatError;
use crate::json::{Json, Object};
use crate::message::WrittenMessage;
use crate::unread::find_calls;
use crate::{open_webui, pydantic_ai};

/// Keys whose value is the whole conversation.
const WHOLE: [&str; 6] =
    ["messages", "conversations", "conversation", "contents", "items", "chat_history"];
/// Keys whose values are a request's messages, and then its answer's.
const EXCHANGES: [[&str; 2]; 2] =
    [["input", "output"], ["gen_ai.input.messages", "gen_ai.output.messages"]];
const MOST_ENCODINGS: u32 = 4;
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
    let mut reader = Reader { conversation, read: Vec::new() };
    for (side, list) in lists.into_iter().enumerate() {
        reader.add_side(
            list,
            if side == 0 { Role::User } else { Role::Assistant },
            MOST_ENCODINGS,
        )?;
    }
    open_webui::extract_calls(&mut reader.conversation, &[]);
    Ok(reader.conversation)
}

struct Reader {
    conversation: Vec<Message>,
    /// The JSON of each message so far.
    read: Vec<String>,
}

impl Reader {
    /// Adds a list of messages, or what `role` has said. A span's attribute is JSON text, and an
    /// exporter may have encoded that text again.
    fn add_side(&mut self, side: Json, role: Role, encodings: u32) -> Result<(), FormatError> {
        let text = side.text();
        let inner = Json::parse(&text);
        let fields = inner.object();
        let choices = fields.get("choices").items();
        if inner.string().is_some() {
            return self.add_side(
                inner,
                role,
                encodings.checked_sub(1).ok_or(FormatError::NoMessages)?,
            );
        } else if let Some(list) = WHOLE
            .iter()
            .chain(&["output"])
            .map(|key| fields.get(key))
            .chain([inner])
            .find(|list| list.is_list())
        {
            return self.add_messages(&list.items());
        } else if !choices.is_empty() {
            return self.add_messages(&Vec::from_iter(
                choices.into_iter().map(|choice| choice.get("message")),
            ));
        } else if WrittenMessage::read(inner).is_ok() {
            return self.add_messages(&[inner]);
        }
        let mut calls = Vec::new();
        find_calls(&inner.value(), &mut calls);
        if let Some((place, _)) = calls.pop().filter(|_| role == Role::Assistant) {
            return Err(FormatError::CallsElsewhere(place));
        }
        self.conversation.push(Message::new(role, &text));
        self.read.push(text);
        Ok(())
    }

    fn add_messages(&mut self, items: &[Json]) -> Result<(), FormatError> {
        // A graph's output is its whole state, which begins with its input.
        let repeats_all = items.len() > self.read.len()
            && self.read.iter().zip(items).all(|(read, item)| read == item.written());
        for &item in &items[if repeats_all { self.read.len() } else { 0 }..] {
            self.read.push(item.written().into());
            let messages = pydantic_ai::read(item)
                .map_or_else(|| WrittenMessage::read(item).map(|one| vec![one]), Ok);
            messages
                .and_then(|messages| {
                    messages
                        .into_iter()
                        .try_for_each(|message| message.append_to(&mut self.conversation))
                })
                .map_err(|cause| FormatError::InMessage(self.read.len(), Box::new(cause)))?;
        }
        Ok(())
    }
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
    let is_side = |side: &Json| {
        side.is_list() || side.string().is_some() || WHOLE.iter().any(|key| side.get(key).is_list())
    };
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
