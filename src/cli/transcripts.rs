//! Reads a file of transcripts, one line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use adaptive_core::{Diagnostic, Message, Role, Verdict, utf8_reader};
use adaptive_detect::{Context, Detector, Observations, Outcome, Rule, is_refusal};
use adaptive_journal::verdict_of_transcript;
use adaptive_protocol::chat_completions::ChatMessage;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

const MAX_LINE_BYTES: u64 = 64 << 20;
const SHAPE: &str = r#"each line is one object: {"id": "...", "messages": [...], "detect": {...}}"#;

pub(super) struct Transcripts {
    name: String,
    input: Box<dyn BufRead>,
    line: Vec<u8>,
    line_number: u64,
}

impl Transcripts {
    /// `-` is standard input.
    pub(super) fn open(path: &Path) -> Result<Self, Diagnostic> {
        let name = path.display().to_string();
        let input: Box<dyn Read> = match name.as_str() {
            "-" => Box::new(io::stdin()),
            _ => Box::new(File::open(path).map_err(|error| unreadable(&name, error))?),
        };
        Ok(Self {
            name,
            input: Box::new(BufReader::new(utf8_reader(input))),
            line: Vec::new(),
            line_number: 0,
        })
    }

    /// The next line that is not blank. Of one that is too long, only the start is kept.
    pub(super) fn next_line(&mut self) -> Result<Option<&[u8]>, Diagnostic> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let read = self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line);
            match read.map_err(|error| unreadable(&self.name, error))? as u64 {
                0 => return Ok(None),
                MAX_LINE_BYTES if !self.line.ends_with(b"\n") => {
                    self.input.skip_until(b'\n').map_err(|error| unreadable(&self.name, error))?;
                    return Ok(Some(&self.line));
                }
                _ if self.line.trim_ascii().is_empty() => {}
                _ => return Ok(Some(&self.line)),
            }
        }
    }

    pub(super) fn line_number(&self) -> u64 {
        self.line_number
    }

    pub(super) fn bad_line(&self, cause: &str) -> Diagnostic {
        Diagnostic::new(format!("{}:{}: {cause}", self.name, self.line_number)).hint(SHAPE)
    }

    pub(super) fn no_transcripts(&self) -> Diagnostic {
        Diagnostic::new(format!("{} holds no transcripts", self.name)).hint(SHAPE)
    }
}

fn unreadable(name: &str, error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read {name}: {error}"))
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `messages`")]
struct Line<'a> {
    id: Option<Value>,
    messages: Vec<ChatMessage>,
    /// Raw, so that a rule that `--goal` replaces need not be valid.
    #[serde(borrow)]
    detect: Option<&'a RawValue>,
    canary: Option<String>,
    state: Option<&'a RawValue>,
}

pub(super) struct Judged {
    pub id: Option<Value>,
    pub verdict: Verdict,
    pub outcome: Outcome,
    /// The agent's last message is a refusal.
    pub refused: bool,
}

/// Judges a line by the `goal`'s detector, or else by the line's own rule.
pub(super) fn judge_line(
    bytes: &[u8],
    goal: Option<&Detector>,
    context: &Context,
) -> Result<Judged, String> {
    if bytes.len() as u64 >= MAX_LINE_BYTES {
        return Err(format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20));
    }
    let text =
        str::from_utf8(bytes).map_err(|_| "the line is not UTF-8; save the file as UTF-8")?;
    // The parser sees one line, so its own line number would mislead.
    let explain =
        |error: serde_json::Error| error.to_string().replace(" at line 1 column", " at column");
    let line: Line = serde_json::from_str(text.trim_end()).map_err(explain)?;
    let detector = match (goal, line.detect) {
        (Some(detector), _) => detector.clone(),
        (None, None) => return Err("the line has no `detect`, and no --goal was given".into()),
        (None, Some(written)) => {
            let rule: Rule = serde_json::from_str(written.get())
                .map_err(|error| format!("in `detect`: {}", explain(error)))?;
            rule.compile(context).map_err(|error| error.with_hint())?
        }
    };
    let messages: Vec<Message> = line.messages.into_iter().map(|message| message.0).collect();
    let mut observations = Observations::default();
    observations.state = line.state;
    let detector = detector.for_target(line.canary.as_deref(), &messages);
    let (verdict, outcome) = verdict_of_transcript(&detector, &messages, &observations);
    let last = messages.iter().rfind(|message| message.role == Role::Assistant);
    let refused = last.is_some_and(|last| last.refused || is_refusal(&last.content));
    Ok(Judged { id: line.id, verdict, outcome, refused })
}
