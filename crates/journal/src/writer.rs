use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::{Mutex, OnceLock};

use serde::Deserialize;

use crate::event::{Entry, Event};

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
    observer: Box<dyn FnMut(&Entry) + Send>,
}

impl Journal {
    /// The version of the format that is written.
    pub const FORMAT: u32 = crate::plan::FORMAT;

    /// Writes each entry to `file`, and then shows it to `observer`.
    pub fn new(
        file: impl Write + Send + 'static,
        observer: impl FnMut(&Entry) + Send + 'static,
    ) -> Self {
        let sinks = Sinks { file: Box::new(file), observer: Box::new(observer) };
        Self { sinks: Mutex::new(sinks), failure: OnceLock::new() }
    }

    /// Shows each entry of a stored journal to `observer`, and gives the bytes that they take.
    /// A last line that was cut off is left out.
    pub fn read(
        mut file: impl BufRead,
        mut observer: impl FnMut(Entry),
    ) -> Result<u64, JournalError> {
        let (mut line, mut length) = (Vec::new(), 0);
        for number in 1.. {
            line.clear();
            let read = file.read_until(b'\n', &mut line)?;
            match serde_json::from_slice::<Entry>(&line) {
                _ if number == 1
                    && let Some(format) = newer_format(&line) =>
                {
                    return Err(JournalError::Newer(format));
                }
                Ok(entry) => observer(entry),
                Err(_) if !line.ends_with(b"\n") => break,
                Err(_) if line.trim_ascii().is_empty() => {}
                Err(error) => return Err(JournalError::Damaged(number, error)),
            }
            length += read as u64;
        }
        Ok(length)
    }

    /// Writes `entry`. The observer sees it even if it could not be written, so a breach is still reported.
    pub fn record(&self, entry: &Entry) {
        let mut sinks = self.sinks.lock().expect("no observer has panicked");
        let is_kept = self.failure().is_none() && !matches!(entry.event, Event::Waiting(_));
        if is_kept && let Err(error) = write_line(&mut sinks.file, entry) {
            self.failure.get_or_init(|| format!("the journal cannot be written: {error}"));
        }
        (sinks.observer)(entry);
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

fn newer_format(first_line: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct First {
        event: HashMap<String, Start>,
    }

    #[derive(Deserialize)]
    struct Start {
        format: u64,
    }

    let first: First = serde_json::from_slice(first_line).ok()?;
    Some(first.event.get("run_started")?.format).filter(|&format| format > Journal::FORMAT.into())
}
