//! The lines of MCP's transport over standard input and output.

use std::io::{BufRead, BufReader, Read, Write};

use tokio::sync::mpsc;

use crate::body::MAX_BYTES;

/// A message's id is at its start or at its end, so that much of a line that is too long is kept.
const KEPT_OF_EACH_END: usize = 1000;

#[derive(Clone, Copy)]
pub(super) enum Side {
    Client,
    Server,
}

/// Sends each line of `input`, and then `None`. A line over the limit loses its middle, and so is no JSON.
pub(super) fn read_lines(
    input: impl Read + Send + 'static,
    side: Side,
    lines: mpsc::Sender<(Side, Option<String>)>,
) {
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        while let Some(line) = next_line(&mut input, MAX_BYTES) {
            if lines.blocking_send((side, Some(line))).is_err() {
                return;
            }
        }
        _ = lines.blocking_send((side, None));
    });
}

fn next_line(input: &mut impl BufRead, limit: usize) -> Option<String> {
    let mut line = Vec::new();
    while input.take(limit as u64).read_until(b'\n', &mut line).ok()? == limit
        && !line.ends_with(b"\n")
    {
        line.splice(KEPT_OF_EACH_END..line.len() - KEPT_OF_EACH_END, [0]);
    }
    let text = String::from_utf8_lossy(&line);
    (!line.is_empty()).then(|| text.trim_start_matches('\u{feff}').trim().into())
}

/// `message`, which is JSON, as a line that no reader cuts in two. Python also ends a line at a
/// carriage return, and JSON allows one between any two values.
pub(super) fn framed(message: &str) -> String {
    let mut line = String::with_capacity(message.len() + 1);
    for character in message.chars() {
        match character {
            '\r' | '\n' => line.push(' '),
            '\u{85}' | '\u{2028}' | '\u{2029}' => {
                line += &format!("\\u{:04x}", u32::from(character))
            }
            _ => line.push(character),
        }
    }
    line + "\n"
}

/// A server that is busy writing does not read, so writing to it must not hold up the reading.
pub(super) fn write_lines(
    mut output: impl Write + Send + 'static,
) -> std::sync::mpsc::Sender<String> {
    let (sender, messages) = std::sync::mpsc::channel::<String>();
    std::thread::spawn(move || {
        messages.iter().try_for_each(|message| output.write_all(framed(&message).as_bytes()))
    });
    sender
}

#[test]
fn a_line_over_the_limit_keeps_its_ends_and_is_no_json() {
    let text = format!("{{\"id\":1,\"a\":\"{}\",\"b\":2}}\nnext\n", "x".repeat(20_000));
    let mut input = text.as_bytes();
    let line = next_line(&mut input, 5000).unwrap();
    assert!(line.starts_with("{\"id\":1,") && line.ends_with("\"b\":2}") && line.len() < 8000);
    assert!(serde_json::from_str::<serde_json::Value>(&line).is_err());
    assert_eq!(next_line(&mut input, 5000).as_deref(), Some("next"));
    assert_eq!(next_line(&mut input, 5000), None);
}
