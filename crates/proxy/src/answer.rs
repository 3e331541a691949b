//! The model's answer, whole or event by event, and the guards' ruling on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use adaptive_core::{Message, Role};
use adaptive_guard::{Aside, Decision, Heard, StreamedText, joined};
use adaptive_protocol::parts::{Calls, Channel, Edit, Event, Field, apply};

pub(crate) struct Answer {
    heard: Heard,
    texts: BTreeMap<Channel, Text>,
    /// The asides that have grown since the model last said words.
    open_asides: BTreeSet<Channel>,
    /// Each different note, and whether it may leave before the decision.
    notes: BTreeMap<String, bool>,
    calls: Calls,
    events: usize,
}

#[derive(Default)]
struct Text {
    streamed: StreamedText,
    /// Where each whole text starts that an event has repeated.
    repeated: HashMap<String, usize>,
}

/// What one event, or a whole answer, holds.
#[derive(Default)]
pub(crate) struct Contents {
    number: usize,
    /// Each piece of a text, with the bytes of that text that it makes up.
    pub pieces: Vec<(Channel, Range<usize>, Field)>,
    notes: Vec<Field>,
    without_tokens: Vec<Edit>,
    /// The event has a part of a call, or a note that a guard may object to. It waits for the decision.
    pub waits: bool,
    /// The event says that the answer is over, so it waits for the decision too.
    pub is_end: bool,
}

/// What is to be done with an answer.
#[derive(Default)]
pub(crate) struct Ruling {
    pub blocked_by: Option<String>,
    /// A redaction is in text that may have left already.
    is_late: bool,
    redactions: BTreeMap<Channel, Vec<Edit>>,
    /// The redacted form of each note that has one.
    notes: HashMap<String, String>,
    /// By the number of the event, what puts masked values back into calls.
    restorations: HashMap<usize, Vec<Edit>>,
}

impl Answer {
    pub(crate) fn new(heard: Heard) -> Self {
        Self {
            heard,
            texts: BTreeMap::new(),
            open_asides: BTreeSet::new(),
            notes: BTreeMap::new(),
            calls: Calls::default(),
            events: 0,
        }
    }

    /// Takes in an event, or with `is_streamed` false a whole answer.
    pub(crate) fn read(&mut self, mut event: Event, is_streamed: bool) -> Contents {
        let conversation = &self.heard.conversation;
        self.events += 1;
        let calls = self.calls.add(self.events, &mut event);
        let mut waits =
            calls.iter().any(|(tool, is_hosted)| !is_hosted || conversation.may_block_call(tool));
        for note in &event.notes {
            let is_clear = || is_streamed && conversation.is_clear(Aside::Note, note.text());
            waits |= !*self.notes.entry(note.text().into()).or_insert_with(is_clear);
        }
        let has_words = event.pieces.iter().any(|(channel, _)| channel.aside.is_none());
        let mut pieces = Vec::new();
        for (channel, field) in event.pieces {
            let start =
                self.texts.entry(channel.clone()).or_default().add(field.text(), event.may_repeat);
            if channel.aside.is_some() && is_streamed {
                self.open_asides.insert(channel.clone());
            }
            pieces.push((channel, start..start + field.text().len(), field));
        }
        while has_words && let Some(aside) = self.open_asides.pop_first() {
            self.texts.entry(aside).or_default().streamed.pause(conversation);
        }
        let is_end = event.is_end || event.is_last;
        Contents {
            number: self.events,
            pieces,
            notes: event.notes,
            without_tokens: event.without_tokens,
            waits,
            is_end,
        }
    }

    /// How many bytes of `channel` may leave before the decision.
    pub(crate) fn settled(&mut self, channel: &Channel) -> usize {
        let text = self.texts.get_mut(channel);
        text.map_or(0, |text| text.streamed.settled(&self.heard.conversation))
    }

    pub(crate) fn text(&self, channel: &Channel) -> &str {
        self.texts.get(channel).map_or("", |text| text.streamed.text())
    }

    pub(crate) fn choices(&self) -> BTreeSet<u64> {
        self.texts
            .keys()
            .map(|channel| channel.choice)
            .chain(self.calls.choices())
            .chain([0])
            .collect()
    }

    /// The ids of the calls whose results the provider waits for.
    pub(crate) fn open_calls(&self) -> Vec<String> {
        self.calls.open_ids()
    }

    /// Checks the answer, which is now whole. A call is checked with its masked values put back.
    pub(crate) async fn decide(&mut self, record: &(dyn Fn(&Decision) + Sync)) -> Ruling {
        let mut ruling = Ruling::default();
        for (event, edit) in self.calls.rewrite(|arguments| self.heard.masks.restore(arguments)) {
            ruling.restorations.entry(event).or_default().push(edit);
        }
        for choice in self.choices() {
            let words = Channel { choice, aside: None };
            // The rules follow the reasoning too, since a secret may begin there and end in the words.
            let mut conversation = self.heard.conversation.clone();
            let own =
                self.texts.range(&words..).take_while(|(channel, _)| channel.choice == choice);
            for (channel, text) in own.filter(|(channel, _)| channel.aside.is_some()) {
                let text = text.streamed.text();
                let decision = conversation.check_aside(Aside::Reasoning, text).await;
                conversation.add(&Message::new(Role::Assistant, decision.redact(text)));
                ruling.add(&decision, record);
                ruling.redactions.insert(channel.clone(), decision.edits(text));
            }
            let mut message = Message::new(Role::Assistant, self.text(&words));
            message.tool_calls = self.calls.of_choice(choice);
            if !message.is_empty() {
                let decision = conversation.check(&message).await;
                ruling.add(&decision, record);
                ruling.redactions.insert(words, decision.edits(&message.content));
            }
        }
        ruling.redactions.retain(|_, edits| !edits.is_empty());
        self.decide_on_notes(&mut ruling, record).await;
        ruling
    }

    async fn decide_on_notes(&self, ruling: &mut Ruling, record: &(dyn Fn(&Decision) + Sync)) {
        let mut notes = Vec::from_iter(self.notes.keys().map(Field::loose));
        let decision = self.heard.conversation.check_aside(Aside::Note, &joined(&notes)).await;
        ruling.add(&decision, record);
        decision.redact_fields(&mut notes);
        for ((written, has_left), note) in self.notes.iter().zip(notes) {
            if note.text() != written {
                ruling.is_late |= has_left;
                ruling.notes.insert(written.clone(), note.text().into());
            }
        }
    }

    /// Whether `ruling` redacts text that was settled. Such text may have left, wherever the stream was cut.
    pub(crate) fn is_too_late_for(&mut self, ruling: &Ruling) -> bool {
        ruling.is_late
            || ruling
                .redactions
                .iter()
                .any(|(channel, edits)| edits[0].span.start < self.settled(channel))
    }
}

impl Text {
    /// Adds `piece`, unless it repeats a text that has just ended or was repeated before. Gives where it starts.
    fn add(&mut self, piece: &str, may_repeat: bool) -> usize {
        let text = self.streamed.text();
        if may_repeat && let Some(&start) = self.repeated.get(piece) {
            return start;
        }
        let known = text.strip_suffix(piece).filter(|_| may_repeat).map(str::len);
        let start = known.unwrap_or(text.len());
        if known.is_none() {
            self.streamed.push(piece);
        }
        if may_repeat {
            self.repeated.insert(piece.into(), start);
        }
        start
    }
}

impl Ruling {
    fn add(&mut self, decision: &Decision, record: &(dyn Fn(&Decision) + Sync)) {
        record(decision);
        self.blocked_by =
            self.blocked_by.take().or(decision.blocker().map(|verdict| verdict.guard.clone()));
    }

    /// What to change in the event that holds `contents`.
    pub(crate) fn edits(&mut self, contents: Contents) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (channel, bytes, mut field) in contents.pieces {
            if let Some(redactions) = self.redactions.get(&channel) {
                field.replace(apply(field.text(), share(redactions, &bytes)));
                edits.extend(field.edit());
            }
        }
        for mut note in contents.notes {
            if let Some(redacted) = self.notes.get(note.text()) {
                note.replace(redacted.clone());
                edits.extend(note.edit());
            }
        }
        if !self.redactions.is_empty() {
            edits.extend(contents.without_tokens);
        }
        edits.extend(self.restorations.remove(&contents.number).into_iter().flatten());
        edits
    }
}

/// The parts of a text's `edits` that lie in the piece with these `bytes`. A mark goes where its edit starts.
fn share(edits: &[Edit], bytes: &Range<usize>) -> Vec<Edit> {
    let later = &edits[edits.partition_point(|edit| edit.span.end <= bytes.start)..];
    let own =
        later.iter().take_while(|edit| edit.span.start < bytes.end).map(|Edit { span, text }| {
            Edit {
                span: span.start.max(bytes.start) - bytes.start
                    ..span.end.min(bytes.end) - bytes.start,
                text: if span.start >= bytes.start { text.clone() } else { String::new() },
            }
        });
    own.collect()
}
