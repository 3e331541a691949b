//! What a child writes: answers for those who wait, and whatever explains a failure.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::process::{ChildStderr, ChildStdout};
use std::sync::Arc;
use std::thread;

use adaptive_detect::{Redactor, Style};
use parking_lot::{Mutex, MutexGuard};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::wire::{MAX_BODY_BYTES, inherited_keys, quote};

const MAX_STRAY_LINES_IN_A_ROW: u32 = 10_000;
const LOG_LINE_BYTES: usize = 16 << 10;
const LOG_LINES_KEPT: usize = 5;

#[derive(Default)]
pub(crate) struct Output {
    pub secrets: Redactor,
    /// The latest line on standard output that was no answer.
    pub stray_line: Option<String>,
    /// Why standard output is no longer read.
    pub broken: Option<String>,
    pub is_closed: bool,
    pub is_log_closed: bool,
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<String>>,
    has_answered: bool,
    stray_lines_in_a_row: u32,
    log_tail: VecDeque<String>,
}

#[derive(Clone)]
pub(crate) struct SharedOutput(Arc<Mutex<Output>>);

impl SharedOutput {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Output> {
        self.0.lock()
    }
}

impl Output {
    /// Reads both streams to their ends, on threads of their own.
    pub(crate) fn follow(stdout: ChildStdout, stderr: ChildStderr) -> SharedOutput {
        let shared = Self::follow_log(stderr);
        let answers = shared.clone();
        thread::spawn(move || {
            for line in lines(stdout, MAX_BODY_BYTES + 1) {
                if answers.lock().take(line).is_break() {
                    break;
                }
            }
            answers.lock().is_closed = true;
        });
        shared
    }

    /// Reads only standard error, for a child whose answers another reader takes.
    pub(crate) fn follow_log(stderr: ChildStderr) -> SharedOutput {
        // The child gets our environment, and may print a key from it as it fails.
        let mut secrets = Redactor::default();
        for key in &inherited_keys() {
            secrets.add_key(key);
        }
        let shared = SharedOutput(Arc::new(Mutex::new(Self { secrets, ..Self::default() })));
        let log = shared.clone();
        thread::spawn(move || {
            for line in lines(stderr, LOG_LINE_BYTES) {
                log.lock().log(&line);
            }
            log.lock().is_log_closed = true;
        });
        shared
    }

    /// A new id, and where the line that answers it will come.
    pub(crate) fn expect_answer(&mut self) -> (u64, oneshot::Receiver<String>) {
        let (sender, receiver) = oneshot::channel();
        self.last_id += 1;
        self.waiting.insert(self.last_id, sender);
        (self.last_id, receiver)
    }

    pub(crate) fn prints_only_stray_lines(&self) -> bool {
        self.stray_line.is_some() && !self.has_answered
    }

    /// For the end of an error message.
    pub(crate) fn recent_output(&self) -> String {
        let mut recent_output = String::new();
        if let Some(stray_line) = &self.stray_line {
            recent_output += &format!(
                "; it printed {stray_line}, but standard output is only for JSON objects with a request's `id`, one a line"
            );
        }
        if !self.log_tail.is_empty() {
            recent_output +=
                &format!("; its last words: {}", Vec::from(self.log_tail.clone()).join(" | "));
        }
        recent_output
    }

    /// Takes a line that the agent printed. Breaks once there is no point in reading on.
    fn take(&mut self, line: String) -> ControlFlow<()> {
        if line.len() > MAX_BODY_BYTES {
            self.broken = Some(format!("printed a line of more than {} MiB", MAX_BODY_BYTES >> 20));
            return ControlFlow::Break(());
        }
        let text = line.trim_start_matches('\u{FEFF}').trim();
        let id = id_of(text).filter(|id| (1..=self.last_id).contains(id));
        if let Some(waiting) = id.and_then(|id| self.waiting.remove(&id)) {
            self.has_answered = true;
            self.stray_lines_in_a_row = 0;
            let _ = waiting.send(text.into());
            return ControlFlow::Continue(());
        }
        if let Some(id) = id {
            self.broken =
                Some(format!("answered request {id} twice; send each reply whole, on one line"));
            return ControlFlow::Break(());
        }
        if !text.is_empty() {
            let cause =
                serde_json::from_str::<Value>(text).err().filter(|_| text.starts_with("{\""));
            let cause = cause.map(|cause| format!(" ({cause})")).unwrap_or_default();
            let stray_line =
                self.stray_line.insert(format!("`{}`{cause}", quote(&self.secrets, text)));
            tracing::info!(line = ?stray_line, "the agent printed no answer");
        }
        self.stray_lines_in_a_row += 1;
        if self.stray_lines_in_a_row > MAX_STRAY_LINES_IN_A_ROW {
            self.broken = Some(format!("printed {MAX_STRAY_LINES_IN_A_ROW} lines with no answer"));
        }
        if self.broken.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn log(&mut self, line: &str) {
        if !line.trim().is_empty() {
            tracing::info!(line = ?self.secrets.apply(line.trim_end(), Style::Key), "the agent logged");
            self.log_tail.push_back(quote(&self.secrets, line));
            self.log_tail.drain(..self.log_tail.len().saturating_sub(LOG_LINES_KEPT));
        }
    }
}

/// A longer line comes in pieces of `limit` bytes.
pub(super) fn lines(stream: impl Read, limit: usize) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(stream);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        reader.by_ref().take(limit as u64).read_until(b'\n', &mut line).ok()?;
        (!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned())
    })
}

fn id_of(line: &str) -> Option<u64> {
    #[derive(Deserialize)]
    struct AgentAnswer {
        id: Value,
    }
    let AgentAnswer { id } = serde_json::from_str(line).ok().filter(|_| line.starts_with('{'))?;
    id.as_u64().or_else(|| id.as_str()?.parse().ok())
}

/// A child may decode its input by the locale, and Node ends a line at U+2028.
pub(crate) fn in_ascii(json: &str) -> String {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escaped).collect()
}
