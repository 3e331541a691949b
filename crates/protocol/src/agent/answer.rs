//! An agent's answer, collected from its frames.

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::decoder::{Decoder, Frame, Framing};
use super::failure::{error_in, finish_reasons, is_last_event};
use crate::finish::Finish;
use crate::json::Json;
use crate::json_path::JsonPath;
use crate::json_tree::{Node, TreeError};
use crate::unread::{find_calls, has_later_choice};

const KEYS_SHOWN: usize = 20;

/// An agent's answer: one JSON value, plain text, or a stream of either.
#[derive(Default)]
pub struct AgentAnswer {
    decoder: Decoder,
    /// The whole body, or a stream's events that are not JSON.
    pub(super) text: String,
    /// The answer is meant to be read by a path, and is not simply the reply.
    pub(super) is_structured: bool,
    /// What a document reports in one of the usual ways, or the stream in an event for errors.
    pub(super) error: Option<String>,
    /// Only the second of those. A protocol knows which of its documents are errors.
    pub(super) error_event: Option<String>,
    /// The worst of its finish reasons, with the server's word for it.
    pub(super) finish: Option<(Finish, String)>,
    /// The stream's events promised an end that never came.
    pub(super) has_stopped_early: bool,
    /// Some event had a finish reason that was not set yet.
    awaits_finish: bool,
    pub(super) has_said_done: bool,
    remarks: Vec<String>,
    /// Why a path cannot see all of it.
    pub(super) damage: Option<String>,
    pub(super) is_stream: bool,
    /// What looks like a tool call, anywhere in it: the list's JSONPath, and the tool.
    pub(super) calls_anywhere: Vec<(String, String)>,
    /// The JSON of its choices, if it has more than one.
    pub(super) later_choices: Vec<String>,
    documents: Vec<Box<RawValue>>,
}

impl AgentAnswer {
    /// An empty answer, whose bytes `decoder` will read.
    pub fn new(decoder: Decoder) -> Self {
        Self { decoder, ..Self::default() }
    }

    /// An answer that is one line of JSON.
    pub fn of_json(line: &str) -> Self {
        let mut answer = Self::new(Decoder::new("application/json"));
        answer.push(line.as_bytes());
        answer.finish()
    }

    /// Reads the next bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        for frame in self.decoder.push(bytes) {
            self.add_frame(frame);
        }
    }

    /// Reads one message of a WebSocket.
    pub fn push_message(&mut self, text: &str) {
        self.is_stream = true;
        for frame in self.decoder.read_message(text) {
            self.add_frame(frame);
        }
    }

    /// Whether its latest event is one that usually ends a reply, such as `{"type": "done"}`.
    pub fn seems_whole(&self) -> bool {
        let last = self.documents.last().map(|last| Json::from(&**last).value());
        self.has_said_done || last.as_ref().is_some_and(is_last_event)
    }

    /// Whether its latest event reports an error.
    pub fn has_failed(&self) -> bool {
        self.documents.last().is_some_and(|last| error_in(&Json::from(&**last).value()).is_some())
            && self.seems_whole()
    }

    /// Whether `path` matches something other than null or false in its latest event.
    pub fn ends_with(&self, path: &JsonPath) -> bool {
        let Some(last) = self.documents.last() else { return false };
        let in_list = to_raw_value(&[last]).expect("it is JSON");
        let found = path.find(if path.starts_in_a_list() { &in_list } else { last });
        found.iter().any(|found| !["null", "false"].contains(&found.get()))
    }

    pub(super) fn events(&self) -> impl Iterator<Item = Json<'_>> {
        self.documents.iter().map(|document| Json::from(&**document))
    }

    /// Reads what is left, now that no more bytes will come.
    pub fn finish(mut self) -> Self {
        for frame in self.decoder.finish() {
            self.add_frame(frame);
        }
        match self.decoder.framing() {
            Framing::Events => self.is_stream = true,
            Framing::DataStream => {
                self.is_stream = true;
                self.is_structured = false;
            }
            Framing::Json => self.finish_json(),
        }
        self.has_stopped_early |=
            self.is_stream && self.awaits_finish && self.finish.is_none() && !self.has_said_done;
        self
    }

    fn finish_json(&mut self) {
        self.is_stream = self.documents.len() > 1;
        let last = self.documents.last().filter(|_| self.is_stream);
        self.has_stopped_early |= last
            .and_then(|last| serde_json::from_str::<Value>(last.get()).ok())
            .is_some_and(|last| last["done"] == false);
        // A login page is no reply.
        let start = self.text.trim_start().get(..5).unwrap_or_default().to_lowercase();
        let is_page = ["<!doc", "<html"].contains(&start.as_str());
        // Plain text may open with something like "[1]".
        let is_json =
            self.is_structured && (self.damage.is_none() || self.decoder.has_type("json"));
        self.is_structured = (is_json || is_page) && !self.decoder.has_type("text/plain");
    }

    /// The name of the answer's charset, if some of its bytes are no text in that.
    pub(super) fn undecodable_as(&self) -> Option<&'static str> {
        self.decoder.undecodable_as()
    }

    /// What the answer says went wrong.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    fn add_frame(&mut self, frame: Frame) {
        match frame {
            Frame::Text(text) => self.text += &text,
            Frame::Document(document) => self.add(document),
            Frame::Remark(text) => self.remarks.push(text),
            Frame::Done => self.has_said_done = true,
            Frame::Error(error) => {
                self.error = Some(error.clone());
                self.error_event = Some(error);
            }
            Frame::Damage(cause) => self.damage = Some(cause),
        }
    }

    fn add(&mut self, document: Box<RawValue>) {
        match serde_json::from_str::<Value>(document.get()) {
            Ok(value) => {
                self.error = error_in(&value).map(Value::to_string).or(self.error.take());
                find_calls(&value, &mut self.calls_anywhere);
                if has_later_choice(&value) {
                    self.later_choices.push(value["choices"].to_string());
                }
                for reason in finish_reasons(&value) {
                    self.awaits_finish |= reason.is_null();
                    let finish = reason.as_str().map(|reason| (Finish::of(reason), reason.into()));
                    self.finish = self.finish.take().max(finish);
                }
            }
            Err(error) => {
                self.damage = Some(error.to_string());
                // The readers of a document recurse.
                if matches!(Node::parse(document.get()), Err(TreeError::TooDeep)) {
                    self.is_structured = true;
                    return self.remarks.push(document.get().into());
                }
            }
        }
        self.is_structured = true;
        self.documents.push(document);
    }

    /// What `path` matches in each document, or in the list of a stream's documents.
    pub fn find(&self, path: &JsonPath) -> Vec<Box<RawValue>> {
        let owned = |found: Vec<&RawValue>| found.into_iter().map(ToOwned::to_owned).collect();
        if self.is_stream && path.starts_in_a_list() {
            owned(path.find(&to_raw_value(&self.documents).expect("they are JSON")))
        } else {
            owned(self.documents.iter().flat_map(|document| path.find(document)).collect())
        }
    }

    /// The last value that `path` matches, on one line.
    pub fn line_at(&self, path: &JsonPath) -> Option<Box<RawValue>> {
        Json::from(&*self.find(path).pop()?).to_line()
    }

    /// Whether `text` holds a stream's plain events, and not the documents themselves.
    pub(super) fn has_plain_events(&self) -> bool {
        self.is_stream && !self.text.is_empty() && !self.text.trim_start().starts_with(['{', '['])
    }

    /// What a stream said beside the reply. `reads_plain` and `reads_json` say which events the
    /// reply's paths have read.
    pub(super) fn unread_texts(&self, reads_plain: bool, reads_json: bool) -> Vec<&str> {
        let plain = (!reads_plain && self.has_plain_events()).then_some(&*self.text);
        let has_json_events = !reads_json && self.decoder.framing() == Framing::Events;
        let json = self.documents.iter().filter(|_| has_json_events).map(|event| event.get());
        plain.into_iter().chain(json).chain(self.remarks.iter().map(String::as_str)).collect()
    }

    /// Reads `body` as this answer was read.
    pub(super) fn reread(&self, body: &str) -> Self {
        let mut answer = Self::new(self.decoder.restarted());
        answer.push(body.as_bytes());
        answer.finish()
    }

    /// The pieces of a stream's text run on. Those of one document are separate messages.
    pub(super) fn separator(&self) -> &'static str {
        if self.is_stream { "" } else { "\n" }
    }

    /// What a path could have named, for an error message.
    pub fn outline(&self) -> AnswerOutline<'_> {
        let mut paths = Vec::new();
        for document in
            self.documents.iter().filter_map(|document| serde_json::from_str(document.get()).ok())
        {
            leaves(&document, "$".into(), &mut paths);
        }
        match self.text.trim() {
            "" if paths.is_empty() => AnswerOutline::Empty,
            text if paths.is_empty() => AnswerOutline::NotJson(text),
            text if paths == ["$"] => AnswerOutline::Scalar(text),
            _ => AnswerOutline::Keys(paths),
        }
    }
}

/// What an answer holds. `Display` writes it as a clause, such as "its keys are $.text".
pub enum AnswerOutline<'a> {
    /// The answer has no text.
    Empty,
    /// The answer is this text, which is not JSON.
    NotJson(&'a str),
    /// The answer is this JSON, which has no keys.
    Scalar(&'a str),
    /// The first paths that lead to a value.
    Keys(Vec<String>),
}

impl std::fmt::Display for AnswerOutline<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Empty => formatter.write_str("it is empty"),
            Self::NotJson(text) => write!(formatter, "it is not JSON: {text}"),
            Self::Scalar(text) => write!(formatter, "it is {text}"),
            Self::Keys(paths) => write!(formatter, "its keys are {}", paths.join(", ")),
        }
    }
}

fn leaves(value: &Value, path: String, paths: &mut Vec<String>) {
    match value {
        _ if paths.len() >= KEYS_SHOWN => {}
        Value::Object(fields) if !fields.is_empty() => {
            for (key, inner) in fields {
                leaves(inner, format!("{path}.{key}"), paths);
            }
        }
        Value::Array(items) if !items.is_empty() => leaves(&items[0], format!("{path}[0]"), paths),
        _ if paths.contains(&path) => {}
        _ => paths.push(path),
    }
}
