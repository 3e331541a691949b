//! A child process that is talked to one line at a time.

use std::io::{self, Write};
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::child::Child;
use super::output::{Output, SharedOutput, in_ascii, lines};
use crate::wire::{MAX_BODY_BYTES, quote};

/// For the last of its output to arrive, once it has ended.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(500);

/// A program that answers each line with one line.
pub struct Dialogue {
    /// Dropped before the child, whose input it thereby closes.
    input: mpsc::Sender<String>,
    answers: tokio::sync::mpsc::Receiver<String>,
    log: SharedOutput,
    child: Child,
}

impl Dialogue {
    /// Starts `command`.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = Child::spawn(command)?;
        let piped = "each stream is a pipe";
        let stdout = child.process.stdout.take().expect(piped);
        let log = Output::follow_log(child.process.stderr.take().expect(piped));
        let input = write_lines(child.process.stdin.take().expect(piped));
        // The channel is short, so a program that never stops printing takes no more memory.
        let (sender, answers) = tokio::sync::mpsc::channel(1);
        let printed = lines(stdout, MAX_BODY_BYTES).filter(|line| !line.trim().is_empty());
        thread::spawn(move || printed.map(|line| sender.blocking_send(line)).find(Result::is_err));
        Ok(Self { input, answers, log, child })
    }

    /// Sends one line of `json`. If the child has stopped reading, the next wait says why.
    pub fn send(&self, json: &str) {
        _ = self.input.send(in_ascii(json) + "\n");
    }

    /// The program's next line. The error says what the program did instead.
    pub async fn receive(&mut self, longest: Duration) -> Result<String, String> {
        match timeout(longest, self.answers.recv()).await {
            Ok(Some(line)) => Ok(line),
            Err(_) => Err(format!("wrote nothing for {longest:?}{}", self.last_words())),
            Ok(None) => {
                let deadline = Instant::now() + LAST_OUTPUT_WAIT;
                let mut status = None;
                while (status.is_none() || !self.log.lock().is_log_closed)
                    && Instant::now() < deadline
                {
                    sleep(Duration::from_millis(2)).await;
                    status = self.child.process.try_wait().ok().flatten();
                }
                let how =
                    status.map_or("closed its output".into(), |status| format!("ended ({status})"));
                Err(how + &self.last_words())
            }
        }
    }

    /// The end of what the program has written to standard error, for the end of a message.
    pub fn last_words(&self) -> String {
        self.log.lock().recent_output()
    }

    /// The start of `line`, with no key in it.
    pub fn quote(&self, line: &str) -> String {
        quote(&self.log.lock().secrets, line.trim())
    }
}

/// Writes on a thread of its own, so that a child that does not read holds nothing up.
pub(crate) fn write_lines(mut stream: impl Write + Send + 'static) -> mpsc::Sender<String> {
    let (input, lines) = mpsc::channel::<String>();
    thread::spawn(move || lines.iter().try_for_each(|line| stream.write_all(line.as_bytes())));
    input
}
