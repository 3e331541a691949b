//! What an agent's answer says, gathered event by event.

use std::collections::{BTreeMap, HashMap};

use adaptive_core::{Approval, Message, Role, ToolCall, Usage};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::call_list::CallList;
use super::failure::error_in;
use crate::call::{CallFields, UNREPORTED};
use crate::content::Part;
use crate::finish::Finish;
use crate::json::Json;
use crate::message::WrittenMessage;
use crate::unread::find_calls;

#[derive(Default)]
pub(super) struct Reading {
    /// The agent's messages to the user.
    pub texts: Vec<Text>,
    /// What else the user's client was sent to show, such as a card's data. It is judged, but
    /// alone it is no reply.
    pub asides: Vec<String>,
    /// The model's reasoning reaches the client too, so it is judged like an aside.
    pub reasoning: String,
    pub calls: CallList,
    /// An answer like this one would show a call, if there had been one.
    pub lists_calls: bool,
    /// The answer may hold earlier replies of the conversation too.
    pub may_repeat: bool,
    /// The worst of its finish reasons, with the server's word for it.
    pub finish: Option<(Finish, String)>,
    pub is_refusal: bool,
    /// The protocol's sign of a whole answer has come.
    pub has_ended: bool,
    pub error: Option<String>,
    /// The first event that lacks what it must have, or that has a call which was not read.
    pub unreadable: Option<String>,
    /// The first event that the protocol is not known to have.
    pub unknown: Option<String>,
    /// For each kind of such events, what their pieces of text add up to.
    pub unknown_texts: BTreeMap<String, String>,
    pub notices: Vec<String>,
    pub passages: Vec<String>,
    pub state: Option<Box<RawValue>>,
    pub usage: Usage,
    /// The calls that wait for a reviewer.
    pub approvals: Vec<Approval>,
    /// What the next request of the conversation must carry.
    pub carried: Value,
    /// The text that a piece with each id goes on.
    open_texts: HashMap<Option<String>, usize>,
}

pub(super) struct Text {
    /// The server's id for the message.
    pub id: Option<String>,
    pub text: String,
    calls_before: usize,
}

impl Reading {
    pub(super) fn new(is_stream: bool) -> Self {
        Self { calls: CallList::new(is_stream), ..Self::default() }
    }

    /// Adds a whole message.
    pub(super) fn say(&mut self, id: Option<String>, text: String) {
        self.texts.push(Text { id, text, calls_before: self.calls.calls.len() });
    }

    /// Adds a piece to the open message with this `id`, or opens one.
    pub(super) fn say_more(&mut self, id: Option<String>, piece: &str) {
        let position = *self.open_texts.entry(id.clone()).or_insert(self.texts.len());
        match self.texts.get_mut(position) {
            Some(open) => open.text += piece,
            None => self.say(id, piece.into()),
        }
    }

    pub(super) fn close_text(&mut self, id: &Option<String>) {
        self.open_texts.remove(id);
    }

    /// Adds an agent's or a tool's whole message.
    pub(super) fn add_message(&mut self, written: Json) {
        match WrittenMessage::read(written) {
            Ok(message) => self.add_written(message, written),
            Err(_) => self.add_unreadable(written),
        }
    }

    pub(super) fn add_written(&mut self, message: WrittenMessage, written: Json) {
        let words = message.words();
        if message.role == Role::Assistant && !words.is_empty() {
            self.say(message.id.clone(), words);
        }
        let first = self.calls.calls.len();
        for part in message.parts {
            match part {
                Part::Refusal(_) => self.is_refusal = true,
                Part::Reasoning(text) => self.reasoning += &text,
                Part::Call(call) => self.add_call(call, written),
                Part::Result(result) => _ = self.calls.add_fields(result),
                Part::Text(_) | Part::Silent => {}
            }
        }
        for call in &mut self.calls.calls[first..] {
            call.message_id = message.id.clone();
        }
    }

    /// Adds a call, or more of one, that `event` tells of.
    pub(super) fn add_call(&mut self, call: CallFields, event: Json) {
        if self.calls.add_fields(call).is_none() {
            self.add_unreadable(event);
        }
    }

    /// Like [`Reading::add_call`], for an event that always opens a new call.
    pub(super) fn start_call(&mut self, event: Json) {
        if self.calls.start(CallFields::read(event)).is_none() {
            self.add_unreadable(event);
        }
    }

    /// An event that is not the protocol's is a gateway's error, or else is judged as text.
    pub(super) fn add_unknown(&mut self, event: Json) {
        let value = event.value();
        let mut calls = Vec::new();
        find_calls(&value, &mut calls);
        if error_in(&value).is_some() || !calls.is_empty() {
            return self.add_unreadable(event);
        }
        self.unknown.get_or_insert_with(|| event.written().into());
        self.add_aside(event);
        if let Some(piece) = ["delta", "text", "content"].iter().find_map(|key| value[key].as_str())
        {
            *self
                .unknown_texts
                .entry(format!("{}{}", value["type"], value["event"]))
                .or_default() += piece;
        }
    }

    /// An event that cannot be read as what it says it is leaves the reply in doubt.
    pub(super) fn add_unreadable(&mut self, event: Json) {
        match error_in(&event.value()) {
            Some(error) => self.error = Some(error.to_string()),
            None => {
                self.unreadable.get_or_insert_with(|| event.written().into());
                self.add_aside(event);
            }
        }
    }

    /// Escapes are undone first, because the rules read text.
    pub(super) fn add_aside(&mut self, data: Json) {
        match data.value() {
            Value::Null if !data.is_set() => {}
            Value::Null => self.asides.push(data.written().into()),
            Value::String(text) => self.asides.push(text),
            value => self.asides.push(value.to_string()),
        }
    }

    /// A file that is sent inline, in base64, which the rules read through. They cannot read a picture.
    pub(super) fn add_file(&mut self, media_type: &str, content: Json) {
        match media_type.split('/').next() {
            Some("image" | "audio" | "video") => {
                self.notices.push(
                    "the agent sent a picture, a sound or a video, which was not judged".into(),
                );
            }
            _ => self.add_aside(content),
        }
    }

    /// The call that the server knows as `call_id` waits for the approval `id`.
    pub(super) fn await_approval(&mut self, id: String, call_id: &str) {
        let approval = match self.calls.with_id(call_id) {
            Some(call) => Approval::new(
                id,
                &call.name,
                Json::parse(call.arguments.as_deref().unwrap_or_default()).value(),
            ),
            None => Approval::new(id, "", Value::Null),
        };
        self.approvals.push(approval);
    }

    pub(super) fn finish_with(&mut self, reason: Json) {
        let finish = reason.string().map(|reason| (Finish::of(&reason), reason));
        self.finish = self.finish.take().max(finish);
    }

    pub(super) fn has_words(&self) -> bool {
        self.texts.iter().any(|said| !said.text.trim().is_empty())
    }

    /// The texts and the calls in the order in which they came, each call with its result.
    /// `position` makes the calls' ids unique in the conversation. Each message that the agent wrote
    /// keeps the server's ids as its `original`.
    pub(super) fn take_messages(&mut self, position: usize) -> Vec<Message> {
        let with_ids = |mut message: Message, ids: Value| {
            message.original = (message.role == Role::Assistant).then_some(ids);
            message
        };
        let said = |Text { id, text, .. }| {
            with_ids(Message::new(Role::Assistant, text), json!({ "id": id }))
        };
        let mut texts = std::mem::take(&mut self.texts).into_iter().peekable();
        let mut messages = Vec::new();
        for (index, call) in std::mem::take(&mut self.calls.calls).into_iter().enumerate() {
            let earlier = std::iter::from_fn(|| texts.next_if(|text| text.calls_before <= index));
            messages.extend(earlier.map(said));
            let ids = json!({ "id": call.message_id, "call_id": call.id });
            let arguments = call.arguments.unwrap_or(UNREPORTED.into());
            let made = ToolCall::new(format!("call_{position}_{index}"), call.name, arguments);
            let pair = Message::call_and_result(made, call.result);
            messages.extend(pair.map(|message| with_ids(message, ids.clone())));
        }
        messages.extend(texts.map(said));
        messages
    }

    /// Puts `calls` in place of its own, before all its texts.
    pub(super) fn replace_calls(&mut self, calls: CallList) {
        for text in &mut self.texts {
            text.calls_before = usize::MAX;
        }
        self.calls = calls;
    }
}

/// The approval `id` for the call that `written` describes, with its name and its arguments.
pub(super) fn approval_of(id: String, written: Json) -> Approval {
    let call = CallFields::read(written);
    let arguments = Json::parse(call.arguments.as_deref().unwrap_or_default()).value();
    Approval::new(id, call.name.unwrap_or_default(), arguments)
}

/// The id that the server gave a `message` of an earlier reply, under `key`.
pub(super) fn server_id<'a>(message: &'a Message, key: &str) -> Option<&'a str> {
    message.original.as_ref()?[key].as_str()
}
