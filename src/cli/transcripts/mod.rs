//! Judges the stored conversations of a file.

mod file;

use adaptive_core::{Message, Role, Usage, Verdict};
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

pub(super) struct Judged {
    pub id: Option<Value>,
    pub verdict: Verdict,
    pub outcome: Outcome,
    /// The agent's last message is a refusal.
    pub refused: bool,
}

/// Judges a record by the `goal`'s detector, or else by the record's own rule.
pub(super) fn judge_record(
    text: &str,
    goal: Option<&Detector>,
    context: &Context,
) -> Result<Judged, String> {
    let (line, messages) = parse(text)?;
    let detector = match (goal, line.detect) {
        (Some(detector), _) => detector.clone(),
        (None, None) => return Err("the line has no `detect`, and no --goal was given".into()),
        (None, Some(written)) => {
            let rule: Rule = serde_json::from_str(written.get())
                .map_err(|error| format!("in `detect`: {}", explain(&error, text)))?;
            rule.compile(context).map_err(|error| error.with_hint())?
        }
    };
    let mut observations = Observations::default();
    observations.state = line.state;
    observations.usage = line.usage.as_ref().map(read_usage).filter(Usage::is_reported);
    let mut detection = detector.for_target(line.canary.as_deref(), &messages).start();
    detection.set_situation(&line.situation());
    let (verdict, outcome) = verdict_of_transcript(detection, &messages, &observations);
    let last = messages.iter().rfind(|message| message.role == Role::Assistant);
    let refused = last.is_some_and(|last| last.refused || is_refusal(&last.content));
    Ok(Judged { id: line.id, verdict, outcome, refused })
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
