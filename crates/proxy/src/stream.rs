//! A streamed answer on its way to the client. Each event leaves whole and unchanged, once no
//! guard can object to its text. Calls and the last events wait for the decision.

use std::collections::{BTreeMap, VecDeque};

use adaptive_guard::Decision;
use serde_json::Value;

use crate::answer::{Answer, Channel, Contents, Ruling, is_last};
use crate::events::{EventSplitter, data_of, with_data};
use crate::refusal::{Refusal, Said};

pub(crate) struct GuardedStream {
    answer: Answer,
    refusal: Refusal,
    splitter: EventSplitter,
    held: VecDeque<(Vec<u8>, Contents)>,
    /// How many bytes of each text have left.
    sent: BTreeMap<Channel, usize>,
    /// The stream's last event has come.
    pub is_over: bool,
    is_unreadable: bool,
}

impl GuardedStream {
    pub(crate) fn new(answer: Answer, refusal: Refusal) -> Self {
        Self {
            answer,
            refusal,
            splitter: EventSplitter::default(),
            held: VecDeque::new(),
            sent: BTreeMap::new(),
            is_over: false,
            is_unreadable: false,
        }
    }

    /// Takes in the upstream's next bytes, and gives those that may leave now.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.splitter.push(bytes);
        while let Some(event) = self.splitter.next_event() {
            self.read(event);
        }
        let mut output = Vec::new();
        while let Some((_, contents)) = self.held.front()
            && !(contents.has_call || contents.is_end)
            && contents
                .pieces
                .iter()
                .all(|(channel, piece)| piece.bytes.end <= self.answer.settled(*channel))
            && let Some((event, contents)) = self.held.pop_front()
        {
            for (channel, piece) in contents.pieces {
                let sent = self.sent.entry(channel).or_default();
                *sent = piece.bytes.end.max(*sent);
            }
            self.refusal.note_sent(&parse(&event));
            output.extend(event);
        }
        output
    }

    fn read(&mut self, event: Vec<u8>) {
        let written = data_of(&event);
        let contents = match serde_json::from_str::<Value>(&written) {
            Ok(data) => {
                self.is_over |= is_last(&data);
                if let Some(usage) = [&data["usage"], &data["response"]["usage"]]
                    .into_iter()
                    .find(|usage| usage.is_object())
                {
                    self.refusal.usage = usage.clone();
                }
                self.answer.read(&data, &written)
            }
            Err(_) if written.is_empty() => Contents::default(),
            Err(_) if written == "[DONE]" => {
                self.is_over = true;
                Contents { is_end: true, ..Contents::default() }
            }
            Err(_) => {
                self.is_unreadable = true;
                Contents { is_end: true, ..Contents::default() }
            }
        };
        self.held.push_back((event, contents));
    }

    /// Decides, and gives the rest of the stream. `message` takes the place of what is blocked.
    pub(crate) async fn finish(
        mut self,
        message: &str,
        record: &(dyn Fn(&Decision) + Sync),
    ) -> Vec<u8> {
        let rest = self.splitter.take_rest();
        self.read(rest);
        if self.is_unreadable {
            return self.broken(
                "an event of the upstream is not JSON, so the rest of the answer is withheld",
            );
        }
        // The start of a secret or of a call is no match, and must not leave as if it were whole.
        let is_held =
            |(_, contents): &(_, Contents)| contents.has_call || !contents.pieces.is_empty();
        if !self.held.iter().any(|(_, contents)| contents.is_end) && self.held.iter().any(is_held) {
            let is_error = |data: Value| {
                data["type"] == "error" || (data["error"].is_object() && data["choices"].is_null())
            };
            let own = self.held.iter().map(|(event, _)| event).find(|event| is_error(parse(event)));
            return own.cloned().unwrap_or_else(|| {
                self.broken("the upstream's stream ended before its answer did")
            });
        }
        let mut ruling = self.answer.decide(record).await;
        if ruling.blocked_by.is_some() || self.redacts_settled_text(&ruling) {
            return self.refuse(message).into();
        }
        ruling.redactions.retain(|_, spans| !spans.is_empty());
        let redacted = |(event, contents): (Vec<u8>, Contents)| {
            let mut data = if ruling.redactions.is_empty() { Value::Null } else { parse(&event) };
            if ruling.redact(&mut data, &contents) {
                with_data(&event, &data.to_string())
            } else {
                event
            }
        };
        self.held.into_iter().flat_map(redacted).collect()
    }

    /// Such text may have left already, so the rest is blocked, wherever the stream was cut.
    fn redacts_settled_text(&mut self, ruling: &Ruling) -> bool {
        let mut firsts = ruling
            .redactions
            .iter()
            .filter_map(|(channel, spans)| Some((*channel, spans.first()?.start)));
        firsts.any(|(channel, start)| start < self.answer.settled(channel))
    }

    /// All of the settled text leaves, so that what leaves does not depend on where its events end.
    fn refuse(&mut self, message: &str) -> String {
        let choices = self.answer.choices();
        let said = |choice| {
            let channel = Channel::Choice(choice);
            let sent_until = self.sent.get(&channel).copied().unwrap_or(0);
            let settled = self.answer.settled(channel);
            let sent = self.answer.words(channel, 0..sent_until);
            let rest = self.answer.words(channel, sent_until..settled);
            let gap = if sent.is_empty() && rest.is_empty() { "" } else { "\n\n" };
            Said { choice, sent, rest: format!("{rest}{gap}{message}") }
        };
        let choices: Vec<Said> = choices.into_iter().map(said).collect();
        self.refusal.events(&choices)
    }

    /// Ends the stream with an error. What was held back never leaves.
    pub(crate) fn broken(&self, cause: &str) -> Vec<u8> {
        self.refusal.error_event(cause).into()
    }
}

fn parse(event: &[u8]) -> Value {
    serde_json::from_str(&data_of(event)).unwrap_or_default()
}

#[cfg(test)]
mod tests;
