//! A streamed answer on its way to the client. Each event leaves whole and unchanged, once no
//! guard can object to its text. Calls and the last events wait for the decision.

use std::collections::{BTreeMap, VecDeque};

use adaptive_guard::Decision;
use adaptive_protocol::parts::{Api, Channel, Refusal, Said, apply};

use crate::answer::{Answer, Contents};
use crate::blocked_streams::BlockedStreams;
use crate::events::{EventSplitter, data_of};

/// An event that waits takes far more memory than its bytes.
const MOST_HELD_EVENTS: usize = 300_000;

pub(crate) struct GuardedStream {
    api: Api,
    answer: Answer,
    refusal: Refusal,
    blocked: BlockedStreams,
    splitter: EventSplitter,
    held: VecDeque<(String, Contents)>,
    /// How many bytes of each choice's words have left.
    sent: BTreeMap<u64, usize>,
    /// Nothing more is to be read.
    pub is_over: bool,
    /// Why an event cannot be checked.
    damage: Option<String>,
    /// The upstream's own error, if that holds no text which a guard may object to.
    error: Option<String>,
}

impl GuardedStream {
    pub(crate) fn new(api: Api, answer: Answer, refusal: Refusal, blocked: BlockedStreams) -> Self {
        Self {
            api,
            answer,
            refusal,
            blocked,
            splitter: EventSplitter::new(api.streams_lines()),
            held: VecDeque::new(),
            sent: BTreeMap::new(),
            is_over: false,
            damage: None,
            error: None,
        }
    }

    /// Takes in the upstream's next bytes, and gives the text that may leave now.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> String {
        self.splitter.push(bytes);
        let mut output = String::new();
        while self.damage.is_none()
            && let Some(event) = self.splitter.next_event()
        {
            self.read(event);
            self.release(&mut output);
        }
        output
    }

    fn release(&mut self, output: &mut String) {
        while let Some((_, contents)) = self.held.front()
            && !(contents.waits || contents.is_end)
            && contents
                .pieces
                .iter()
                .all(|(channel, bytes, _)| bytes.end <= self.answer.settled(channel))
            && let Some((event, contents)) = self.held.pop_front()
        {
            for (channel, bytes, _) in
                contents.pieces.iter().filter(|(channel, ..)| channel.aside.is_none())
            {
                let sent = self.sent.entry(channel.choice).or_default();
                *sent = bytes.end.max(*sent);
            }
            self.refusal.note_sent(&data_of(&event));
            *output += &event;
        }
    }

    fn read(&mut self, written: String) {
        let data = data_of(&written);
        let mut contents = Contents::default();
        match &*data {
            _ if self.held.len() >= MOST_HELD_EVENTS => {
                return self.fail("more than 300,000 events wait for the decision");
            }
            "" => {}
            "[DONE]" => {
                self.is_over = true;
                contents.is_end = true;
            }
            data => {
                let mut event = match self.api.read_event(data) {
                    Ok(event) => event,
                    Err(cause) => return self.fail(&format!("an event of the upstream {cause}")),
                };
                let is_error = event.is_error;
                self.is_over |= event.is_last;
                self.refusal.note_received(&mut event);
                contents = self.answer.read(event, true);
                if is_error && !contents.waits && contents.pieces.is_empty() {
                    self.error = Some(written.clone());
                }
            }
        }
        self.held.push_back((written, contents));
    }

    fn fail(&mut self, cause: &str) {
        self.is_over = true;
        self.damage = Some(format!("{cause}; the rest of the answer is withheld"));
    }

    /// Decides, and gives the rest of the stream. `message` takes the place of what is blocked.
    pub(crate) async fn finish(
        mut self,
        message: &str,
        record: &(dyn Fn(&Decision) + Sync),
    ) -> String {
        if self.damage.is_none() {
            let rest = self.splitter.take_rest();
            self.read(rest);
        }
        if let Some(cause) = &self.damage {
            return self.broken(cause);
        }
        // The start of a secret or of a call is no match, and must not leave as if it were whole.
        let is_held = |(_, contents): &(_, Contents)| contents.waits || !contents.pieces.is_empty();
        if !self.held.iter().any(|(_, contents)| contents.is_end) && self.held.iter().any(is_held) {
            let own = self.error.take();
            return own.unwrap_or_else(|| {
                self.broken("the upstream's stream ended before its answer did")
            });
        }
        let mut ruling = self.answer.decide(record).await;
        if ruling.blocked_by.is_some() || self.answer.is_too_late_for(&ruling) {
            return self.refuse(message);
        }
        let edited = |(event, contents): (String, Contents)| match ruling.edits(contents) {
            edits if edits.is_empty() => event,
            edits => self.splitter.with_data(&event, &apply(&data_of(&event), edits)),
        };
        self.held.into_iter().map(edited).collect()
    }

    /// All of the settled words leave, so that what leaves does not depend on where their events end.
    fn refuse(&mut self, message: &str) -> String {
        let choices = self.answer.choices();
        let said = |choice| {
            let words = Channel { choice, aside: None };
            let settled = self.answer.settled(&words);
            let (sent, rest) = self.answer.text(&words)[..settled]
                .split_at(self.sent.get(&choice).copied().unwrap_or(0));
            let gap = if settled == 0 { "" } else { "\n\n" };
            Said { choice, sent: sent.into(), rest: format!("{rest}{gap}{message}") }
        };
        let choices: Vec<Said> = choices.into_iter().map(said).collect();
        if let Some(resumption) = self.refusal.note_blocked_calls(self.answer.open_calls()) {
            self.blocked.add(resumption);
        }
        self.refusal.events(&choices)
    }

    /// Ends the stream with an error. What was held back never leaves.
    pub(crate) fn broken(&self, cause: &str) -> String {
        self.refusal.error_event(cause)
    }
}
