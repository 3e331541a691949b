//! Cuts a file of conversations into records: JSON Lines, or one JSON array or object.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use adaptive_core::{Diagnostic, utf8_reader};
use adaptive_protocol::transcript::is_conversation;
use serde_json::value::RawValue;

const MAX_LINE_BYTES: u64 = 64 << 20;
/// A file that is one JSON value is held in memory whole.
const MAX_DOCUMENT_BYTES: u64 = 1 << 30;
const NOT_UTF8: &str = "the line is not UTF-8; save the file as UTF-8";
const SHAPE: &str = r#"each conversation is one object, on a line of its own or in one array: {"id": "...", "messages": [...], "detect": {...}}"#;

pub(in crate::cli) struct Transcripts {
    name: String,
    input: Box<dyn BufRead>,
    lines_read: u64,
    has_begun: bool,
    /// The records of an array that have not been asked for yet.
    waiting: VecDeque<Record>,
}

/// One conversation of the file.
pub(in crate::cli) struct Record {
    /// The line on which it starts.
    pub line: u64,
    /// The record's line, or its place in the array.
    pub number: u64,
    /// The record's JSON, or why that cannot be read.
    pub text: Result<String, String>,
}

impl Transcripts {
    /// `-` is standard input.
    pub(in crate::cli) fn open(path: &Path) -> Result<Self, Diagnostic> {
        let name = path.display().to_string();
        let input: Box<dyn Read> = match name.as_str() {
            "-" => Box::new(io::stdin()),
            _ if path.is_dir() => {
                return Err(Diagnostic::new(format!("{name} is a folder")).hint(
                    "name a file of conversations; to try a run's findings, use `adaptive replay`",
                ));
            }
            _ => Box::new(File::open(path).map_err(|error| unreadable(&name, error))?),
        };
        let input = Box::new(BufReader::new(utf8_reader(input)));
        Ok(Self { name, input, lines_read: 0, has_begun: false, waiting: VecDeque::new() })
    }

    pub(in crate::cli) fn next_record(&mut self) -> Result<Option<Record>, Diagnostic> {
        while self.waiting.is_empty()
            && self.read_on().map_err(|error| unreadable(&self.name, error))?
        {}
        Ok(self.waiting.pop_front())
    }

    /// Reads a line, or the whole file if its first line opens a value. False at the end.
    fn read_on(&mut self) -> io::Result<bool> {
        let mut bytes = Vec::new();
        if self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(false);
        }
        self.lines_read += 1;
        let line = self.lines_read;
        let start = bytes.trim_ascii();
        if start.is_empty() {
            return Ok(true);
        }
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let is_open =
            || serde_json::from_slice::<&RawValue>(start).is_err_and(|error| error.is_eof());
        let is_document = is_first && (start == b"{" || (start.starts_with(b"[") && is_open()));
        let too_long = if is_document {
            self.input.by_ref().take(MAX_DOCUMENT_BYTES).read_to_end(&mut bytes)?;
            let message = || {
                format!(
                    "the file is one JSON value of more than {} GiB; write it as JSON Lines",
                    MAX_DOCUMENT_BYTES >> 30
                )
            };
            (io::copy(&mut self.input.by_ref().take(1), &mut io::sink())? > 0).then(message)
        } else if bytes.len() as u64 == MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
            self.input.skip_until(b'\n')?;
            Some(format!("the line is longer than {} MiB", MAX_LINE_BYTES >> 20))
        } else {
            None
        };
        match (too_long, String::from_utf8(bytes)) {
            (Some(cause), _) => self.add(line, line, Err(cause)),
            (None, Err(error)) => {
                let line =
                    line + count_lines(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
                self.add(line, line, Err(NOT_UTF8.into()));
            }
            (None, Ok(text)) if is_list_of_conversations(&text) => self.add_items(&text, line),
            (None, Ok(text)) => self.add(line, line, Ok(text)),
        }
        Ok(true)
    }

    fn add(&mut self, line: u64, number: u64, text: Result<String, String>) {
        self.waiting.push_back(Record { line, number, text });
    }

    /// The items before a mistake are still judged.
    fn add_items(&mut self, list: &str, mut line: u64) {
        let mut rest = list.trim_start()[1..].trim_start();
        let mut counted = list;
        for number in 1.. {
            line += count_lines(&counted.as_bytes()[..counted.len() - rest.len()]);
            counted = rest;
            match first_value(rest) {
                _ if rest.trim_end() == "]" => return,
                Ok(item) => {
                    self.add(line, number, Ok(item.get().into()));
                    rest = rest[item.get().len()..].trim_start();
                    rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
                }
                Err(cause) => {
                    return self.add(
                        line,
                        number,
                        Err(format!("the rest of the array cannot be read: {cause}")),
                    );
                }
            }
        }
    }

    pub(in crate::cli) fn bad_record(&self, record: &Record, cause: &str) -> Diagnostic {
        let item = if record.number == record.line {
            String::new()
        } else {
            format!("in item {}: ", record.number)
        };
        Diagnostic::new(format!("{}:{}: {item}{cause}", self.name, record.line)).hint(SHAPE)
    }

    pub(in crate::cli) fn no_transcripts(&self) -> Diagnostic {
        Diagnostic::new(format!("{} holds no transcripts", self.name)).hint(SHAPE)
    }
}

/// Any other list is one conversation's messages.
fn is_list_of_conversations(text: &str) -> bool {
    let items = text.trim_start().strip_prefix('[').map(str::trim_start);
    items.is_some_and(|items| {
        items.trim_end() == "]" || first_value(items).is_ok_and(is_conversation)
    })
}

fn first_value(text: &str) -> Result<&RawValue, String> {
    let first = serde_json::Deserializer::from_str(text).into_iter().next();
    first
        .ok_or("it has no closing bracket")?
        .map_err(|error| adaptive_core::without_position(&error))
}

fn count_lines(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|&&byte| byte == b'\n').count() as u64
}

fn unreadable(name: &str, error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read {name}: {error}"))
}
