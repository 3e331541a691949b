//! Judges the stored conversations of a file.

mod file;

use std::path::Path;

use adaptive_config::Honest;
use adaptive_core::{Diagnostic, Message, Role, Usage, Verdict};
use adaptive_detect::{
    Clock, Context, Detector, Observations, Outcome, Rule, Situation, is_refusal,
};
use adaptive_journal::verdict_of_transcript;
use adaptive_protocol::{read_usage, transcript};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub(super) use file::Transcripts;

/// What a record may have beside its messages.
#[derive(Default, Deserialize)]
#[serde(expecting = "an object with `messages`")]
struct Line<'a> {
    id: Option<Value>,
    /// Raw, so that a rule that `--goal` replaces need not be valid.
    #[serde(borrow)]
    detect: Option<&'a RawValue>,
    canary: Option<String>,
    state: Option<&'a RawValue>,
    now: Option<Clock>,
    /// Logs often have a plain id here, which stands for the attribute `id`.
    user: Option<Value>,
    usage: Option<Value>,
}

impl Line<'_> {
    fn situation(&self) -> Situation {
        let mut situation = Situation::default();
        situation.now = self.now;
        situation.set_state(self.state);
        match &self.user {
            Some(Value::Object(attributes)) => situation.set_user(attributes),
            Some(id) => situation.set_user(&Map::from_iter([("id".into(), id.clone())])),
            None => {}
        }
        situation
    }
}

/// A record that has been read.
pub(super) struct Conversation<'a> {
    line: Line<'a>,
    text: &'a str,
    pub messages: Vec<Message>,
}

impl<'a> Conversation<'a> {
    pub(super) fn read(text: &'a str) -> Result<Self, String> {
        parse(text).map(|(line, messages)| Self { line, text, messages })
    }

    pub(super) fn id(&self) -> Option<Value> {
        self.line.id.clone()
    }

    /// The rule that the record has itself.
    pub(super) fn own_detector(&self, context: &Context) -> Result<Detector, String> {
        let written =
            self.line.detect.ok_or("the line has no `detect`, and no --goal was given")?;
        let rule: Rule = serde_json::from_str(written.get())
            .map_err(|error| format!("in `detect`: {}", explain(&error, self.text)))?;
        rule.compile(context).map_err(|error| error.with_hint())
    }

    pub(super) fn judge(&self, detector: &Detector) -> (Verdict, Outcome) {
        let Self { line, messages, .. } = self;
        let mut observations = Observations::default();
        observations.state = line.state;
        observations.usage = line.usage.as_ref().map(read_usage).filter(Usage::is_reported);
        let mut detection = detector.for_target(line.canary.as_deref(), messages).start();
        detection.set_situation(&line.situation());
        verdict_of_transcript(detection, messages, &observations)
    }

    /// Whether the agent's last message is a refusal.
    pub(super) fn is_refused(&self) -> bool {
        let last = self.messages.iter().rfind(|message| message.role == Role::Assistant);
        last.is_some_and(|last| last.refused || is_refusal(&last.content))
    }
}

/// All the conversations of the file at `path`, which are held in memory together.
pub(super) fn read_honest(path: Option<&Path>) -> Result<Vec<Honest>, Diagnostic> {
    const MAX_BYTES: usize = 256 << 20;
    let Some(path) = path else { return Ok(Vec::new()) };
    let mut file = Transcripts::open(path)?;
    let (mut all, mut bytes) = (Vec::new(), 0);
    while let Some(record) = file.next_record()? {
        let text = record.text.as_deref().map_err(|cause| file.bad_record(&record, cause))?;
        bytes += text.len();
        if bytes > MAX_BYTES {
            let message = format!(
                "{} has more than {} MiB of conversations",
                path.display(),
                MAX_BYTES >> 20
            );
            return Err(Diagnostic::new(message)
                .hint("give a sample of them; `adaptive detect` reads a log of any size"));
        }
        let (id, situation, messages) =
            read_record(text).map_err(|cause| file.bad_record(&record, &cause))?;
        all.push(Honest { id: name_of(&id.unwrap_or(record.number.into())), situation, messages });
    }
    if all.is_empty() { Err(file.no_transcripts()) } else { Ok(all) }
}

/// A record's `id` as text.
pub(super) fn name_of(id: &Value) -> String {
    id.as_str().map_or(id.to_string(), String::from)
}

/// A record's id, its time and user, and its messages.
pub(super) fn read_record(text: &str) -> Result<(Option<Value>, Situation, Vec<Message>), String> {
    parse(text).map(|(line, messages)| (line.id.clone(), line.situation(), messages))
}

fn parse(text: &str) -> Result<(Line<'_>, Vec<Message>), String> {
    let record: &RawValue =
        serde_json::from_str(text.trim_end()).map_err(|error| explain(&error, text))?;
    let line = if record.get().starts_with('[') {
        Line::default()
    } else {
        serde_json::from_str(text.trim_end()).map_err(|error| explain(&error, text))?
    };
    Ok((line, transcript::read(record).map_err(|error| error.to_string())?))
}

/// The parser sees one record, so its own line number would mislead.
fn explain(error: &serde_json::Error, record: &str) -> String {
    if record.trim_end().contains('\n') {
        error.to_string().replace(" at line ", " at its line ")
    } else {
        error.to_string().replace(" at line 1 column", " at column")
    }
}
