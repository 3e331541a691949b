//! The model's answer, whole or event by event: its texts, and its calls.

mod calls;

use std::collections::BTreeMap;
use std::ops::Range;

use adaptive_core::{Message, Role};
use adaptive_guard::{Conversation, Decision, StreamedText};
use serde_json::Value;

use crate::api::Api;
use crate::request::items;
use crate::strings::{Found, Piece, readable};
pub(crate) use calls::as_written;
use calls::{Calls, is_call, is_piece_of_call};

/// Keys of the words that the user is shown, and of the model's reasoning.
const WORDS: [&str; 5] = ["content", "text", "refusal", "delta", ""];
const REASONING: [&str; 4] = ["reasoning", "reasoning_content", "thinking", "summary"];
/// Keys of an answer that hold nothing that the model wrote.
const ENVELOPE: [&str; 7] = [
    "finish_reason",
    "native_finish_reason",
    "stop_reason",
    "stop_sequence",
    "content_filter_results",
    "usage",
    "error",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Channel {
    /// The reasoning and the words of the choice with this index.
    Choice(u64),
    /// Every other string, a line for each.
    Other,
}

#[derive(Default)]
struct Text {
    streamed: StreamedText,
    /// The bytes that are words, and not reasoning.
    words: Vec<Range<usize>>,
    ends_in_words: bool,
}

/// What one event, or a whole answer, holds.
#[derive(Default)]
pub(crate) struct Contents {
    pub pieces: Vec<(Channel, Piece)>,
    /// The event has a part of a call, so it waits for the decision.
    pub has_call: bool,
    /// The event says that the answer is over, so it waits for the decision too.
    pub is_end: bool,
}

/// What is to be done with an answer.
#[derive(Default)]
pub(crate) struct Ruling {
    pub blocked_by: Option<String>,
    pub redactions: BTreeMap<Channel, Vec<Range<usize>>>,
}

pub(crate) struct Answer {
    api: Api,
    conversation: Conversation,
    texts: BTreeMap<Channel, Text>,
    calls: Calls,
}

impl Answer {
    pub(crate) fn new(api: Api, conversation: Conversation) -> Self {
        Self { api, conversation, texts: BTreeMap::new(), calls: Calls::default() }
    }

    /// Takes in an event's data, or a whole answer. `written` is its JSON text, in which no number is rounded.
    pub(crate) fn read(&mut self, data: &Value, written: &str) -> Contents {
        let kind = data["type"].as_str().unwrap_or_default();
        let mut contents =
            Contents { has_call: self.calls.read(data, written), ..Contents::default() };
        let scopes = match self.api {
            Api::Chat if data["choices"].is_array() => {
                let choices = items(&data["choices"]).iter().enumerate();
                contents.is_end |= choices.clone().any(|(_, choice)| {
                    choice["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty())
                });
                choices
                    .map(|(at, choice)| {
                        (choice["index"].as_u64().unwrap_or(0), format!("/choices/{at}"))
                    })
                    .collect()
            }
            // The rest of a response repeats the request.
            Api::Responses if data["response"].is_object() => vec![(0, "/response/output".into())],
            Api::Responses if data["output"].is_array() => {
                vec![(0, "/output".into()), (0, "/output_text".into())]
            }
            Api::Anthropic if data["message"].is_object() => vec![(0, "/message/content".into())],
            _ => vec![(0, String::new())],
        };
        contents.is_end |= is_last(data) || kind == "message_delta";
        // The Responses API says each text again when its part, its item and the response end.
        let may_repeat = self.api == Api::Responses && !kind.ends_with(".delta");
        for (choice, scope) in scopes.into_iter().filter(|_| !is_piece_of_call(data)) {
            let skips = |key: &str, value: &Value| {
                ENVELOPE.contains(&key)
                    || ["tool_calls", "function_call"].contains(&key)
                    || is_call(value)
            };
            let mut last_reasoning = None;
            for Found { pointer, key, text } in readable(data, &scope, &skips) {
                let is_reasoning = REASONING.contains(&key)
                    || kind.contains("reasoning")
                    || pointer.contains("/reasoning_details/")
                    || pointer.contains("/summary/");
                let channel = if is_reasoning || WORDS.contains(&key) {
                    Channel::Choice(choice)
                } else {
                    Channel::Other
                };
                let own = self.texts.entry(channel).or_default();
                // Some gateways give the reasoning under two keys.
                let twin = last_reasoning
                    .filter(|(earlier, _)| is_reasoning && *earlier == text)
                    .map(|(_, start)| start);
                let known =
                    twin.or_else(|| may_repeat.then(|| own.streamed.text().rfind(text)).flatten());
                let start = known
                    .unwrap_or_else(|| own.push(text, !is_reasoning, channel == Channel::Other));
                last_reasoning = is_reasoning.then_some((text, start)).or(last_reasoning);
                contents
                    .pieces
                    .push((channel, Piece { pointer, bytes: start..start + text.len() }));
            }
        }
        contents
    }

    /// How many bytes of `channel` may leave before the decision.
    pub(crate) fn settled(&mut self, channel: Channel) -> usize {
        let text = self.texts.get_mut(&channel);
        text.map_or(0, |text| text.streamed.settled(&self.conversation))
    }

    /// The words among `bytes` of `channel`.
    pub(crate) fn words(&self, channel: Channel, bytes: Range<usize>) -> String {
        let Some(Text { streamed, words, .. }) = self.texts.get(&channel) else {
            return String::new();
        };
        words
            .iter()
            .filter_map(|span| {
                streamed.text().get(span.start.max(bytes.start)..span.end.min(bytes.end))
            })
            .collect()
    }

    pub(crate) fn choices(&self) -> Vec<u64> {
        let index = |channel: &Channel| {
            if let Channel::Choice(index) = channel { Some(*index) } else { None }
        };
        let mut choices: Vec<u64> =
            self.texts.keys().filter_map(index).chain(self.calls.choices()).chain([0]).collect();
        choices.sort_unstable();
        choices.dedup();
        choices
    }

    /// Checks the answer, which is now whole.
    pub(crate) async fn decide(&self, record: &(dyn Fn(&Decision) + Sync)) -> Ruling {
        let mut ruling = Ruling::default();
        for channel in self.choices().into_iter().map(Channel::Choice).chain([Channel::Other]) {
            let text = self.texts.get(&channel).map_or("", |text| text.streamed.text());
            let mut message = Message::new(Role::Assistant, text);
            if let Channel::Choice(index) = channel {
                message.tool_calls = self.calls.of_choice(index);
            }
            if message.is_empty() {
                continue;
            }
            let decision = match channel {
                Channel::Choice(_) => self.conversation.check(&message).await,
                Channel::Other => self.conversation.check_metadata(text).await,
            };
            record(&decision);
            ruling.blocked_by =
                ruling.blocked_by.or(decision.blocker().map(|verdict| verdict.guard.clone()));
            ruling.redactions.insert(channel, decision.redactions());
        }
        ruling
    }
}

impl Text {
    /// Adds `piece`, and gives where it starts.
    fn push(&mut self, piece: &str, is_words: bool, is_a_line: bool) -> usize {
        if !self.streamed.text().is_empty() && (is_a_line || is_words != self.ends_in_words) {
            self.streamed.push("\n");
        }
        let start = self.streamed.text().len();
        self.streamed.push(piece);
        match self.words.last_mut().filter(|last| last.end == start) {
            Some(last) if is_words => last.end += piece.len(),
            _ => {
                if is_words {
                    self.words.push(start..start + piece.len());
                }
            }
        }
        self.ends_in_words = is_words;
        start
    }
}

impl Ruling {
    /// Redacts `data`, which holds `contents`. Says whether it changed.
    pub(crate) fn redact(&self, data: &mut Value, contents: &Contents) -> bool {
        let mut is_changed = false;
        for (channel, piece) in &contents.pieces {
            is_changed |=
                piece.redact(data, self.redactions.get(channel).map_or(&[], Vec::as_slice));
        }
        if is_changed {
            drop_tokens(data);
        }
        is_changed
    }
}

/// Drops the lists of tokens, which would spell the redacted text out.
fn drop_tokens(data: &mut Value) {
    match data {
        Value::Object(fields) => {
            for (key, value) in fields {
                match &**key {
                    "logprobs" | "token_ids" => {
                        *value =
                            if value.is_array() { Value::Array(Vec::new()) } else { Value::Null }
                    }
                    _ => drop_tokens(value),
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                drop_tokens(item);
            }
        }
        _ => {}
    }
}

/// Whether an event ends its stream.
pub(crate) fn is_last(data: &Value) -> bool {
    matches!(
        data["type"].as_str(),
        Some("message_stop" | "response.completed" | "response.incomplete" | "response.failed")
    )
}
