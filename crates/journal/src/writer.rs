//! Writes a journal, and reads a stored one.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::OnceLock;

use parking_lot::Mutex;
use serde::Deserialize;

use crate::event::{Entry, Event};
use crate::run_state::RunState;
use crate::upgrade::Upgrader;

/// The record of a run: JSON Lines, appended to before any result is used.
pub struct Journal {
    sinks: Mutex<Sinks>,
    failure: OnceLock<String>,
}

/// Why a stored journal cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum JournalError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it has format {0}, and this version reads up to {latest}", latest = Journal::FORMAT)]
    Newer(u64),
    #[error("line {0} is damaged at column {column}", column = .1.column())]
    Damaged(usize, serde_json::Error),
}

struct Sinks {
    file: Box<dyn Write + Send>,
    state: RunState,
    observer: Box<Observer>,
}

type Observer = dyn FnMut(&Entry, &RunState) + Send;

impl Journal {
    /// The version of the format that is written.
    pub const FORMAT: u32 = crate::plan::FORMAT;

    /// Writes each entry to `file`, applies it to `state`, and then shows both to `observer`. For a
    /// new run, `state` is the default.
    pub fn new(
        file: impl Write + Send + 'static,
        state: RunState,
        observer: impl FnMut(&Entry, &RunState) + Send + 'static,
    ) -> Self {
        let sinks = Sinks { file: Box::new(file), state, observer: Box::new(observer) };
        Self { sinks: Mutex::new(sinks), failure: OnceLock::new() }
    }

    /// Shows each entry of a stored journal to `observer` in today's format, and gives the bytes that they take.
    /// A last line that was cut off is left out.
    pub fn read(
        mut file: impl BufRead,
        mut observer: impl FnMut(Entry),
    ) -> Result<u64, JournalError> {
        let mut upgrader = Upgrader::default();
        let mut line = Vec::new();
        let mut length = 0;
        for number in 1.. {
            line.clear();
            let read = file.read_until(b'\n', &mut line)?;
            let entries = upgrader.read(&line);
            if (number == 1 || entries.is_err())
                && let Some(format) = newer_format(&line)
            {
                return Err(JournalError::Newer(format));
            }
            match entries {
                Ok(entries) => {
                    for entry in entries {
                        if let Event::RunResumed(plan) = &entry.event
                            && plan.format > Self::FORMAT
                        {
                            return Err(JournalError::Newer(plan.format.into()));
                        }
                        observer(entry);
                    }
                }
                Err(_) if !line.ends_with(b"\n") => break,
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => return Err(JournalError::Damaged(number, error)),
            }
            length += read as u64;
        }
        for entry in upgrader.finish() {
            observer(entry);
        }
        Ok(length)
    }

    /// Writes `entry`. The observer sees it even if it could not be written, so a breach is still reported.
    pub fn record(&self, entry: &Entry) {
        let Sinks { file, state, observer } = &mut *self.sinks.lock();
        let is_kept = self.failure().is_none() && !matches!(entry.event, Event::Waiting(_));
        if is_kept && let Err(error) = write_line(file, entry) {
            self.failure.get_or_init(|| format!("the journal cannot be written: {error}"));
        }
        state.apply(entry);
        observer(entry, state);
    }

    /// Answers a `question` from what the entries so far have said.
    pub fn ask<T>(&self, question: impl FnOnce(&RunState) -> T) -> T {
        question(&self.sinks.lock().state)
    }

    /// What the entries have said, once the run is over.
    pub fn into_state(self) -> RunState {
        self.sinks.into_inner().state
    }

    /// Why the journal can no longer be written, if a write has failed.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }
}

/// One write for each line, so that a killed process tears at most the last.
fn write_line(file: &mut dyn Write, entry: &Entry) -> io::Result<()> {
    let mut line = serde_json::to_vec(entry)?;
    line.push(b'\n');
    file.write_all(&line)?;
    file.flush()
}

/// The format of the plan in `line`, if a later version has started or resumed the run.
fn newer_format(line: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct Line {
        event: HashMap<String, Start>,
    }

    #[derive(Deserialize)]
    struct Start {
        format: u64,
    }

    let Line { event } = serde_json::from_slice(line).ok()?;
    Some(event.get("run_started").or(event.get("run_resumed"))?.format)
        .filter(|&format| format > Journal::FORMAT.into())
}
