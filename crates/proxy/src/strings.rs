//! The strings in a JSON value that a person or a model would read, and how to redact them.

use std::ops::Range;

use adaptive_guard::WITHHELD;
use serde_json::Value;

/// Keys whose value is the protocol's own, or is opaque.
const METADATA: [&str; 19] = [
    "type",
    "id",
    "role",
    "status",
    "object",
    "model",
    "phase",
    "channel",
    "format",
    "item_id",
    "call_id",
    "tool_call_id",
    "tool_use_id",
    "signature",
    "encrypted_content",
    "obfuscation",
    "cache_control",
    "logprobs",
    "mimeType",
];
const MEDIA: [&str; 10] = [
    "base64",
    "image",
    "image_url",
    "input_image",
    "audio",
    "input_audio",
    "file",
    "input_file",
    "redacted_thinking",
    "reasoning.encrypted",
];

/// A string, and where it is.
pub(crate) struct Found<'a> {
    /// A JSON Pointer.
    pub pointer: String,
    /// The key that holds it, or its list.
    pub key: &'a str,
    pub text: &'a str,
}

/// The readable strings at `pointer` in `root`, outside the values that `skips` picks by their key or content.
pub(crate) fn readable<'a>(
    root: &'a Value,
    pointer: &str,
    skips: &dyn Fn(&str, &Value) -> bool,
) -> Vec<Found<'a>> {
    let is_media = |value: &Value| value["type"].as_str().is_some_and(|kind| MEDIA.contains(&kind));
    all(root, pointer, &|key, value| {
        METADATA.contains(&key) || is_media(value) || skips(key, value)
    })
}

/// Like [`readable`], for data in which any key may hold text.
pub(crate) fn all<'a>(
    root: &'a Value,
    pointer: &str,
    skips: &dyn Fn(&str, &Value) -> bool,
) -> Vec<Found<'a>> {
    let mut found = Vec::new();
    let mut stack =
        Vec::from_iter(root.pointer(pointer).map(|value| (pointer.to_owned(), "", value)));
    while let Some((pointer, key, value)) = stack.pop() {
        match value {
            _ if skips(key, value) => {}
            Value::String(text) if !text.is_empty() => found.push(Found { pointer, key, text }),
            Value::Array(items) => stack.extend(
                items
                    .iter()
                    .enumerate()
                    .rev()
                    .map(|(at, item)| (format!("{pointer}/{at}"), key, item)),
            ),
            Value::Object(fields) => {
                let inner =
                    |key: &str| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                stack.extend(fields.iter().rev().map(|(key, value)| (inner(key), &**key, value)));
            }
            _ => {}
        }
    }
    found
}

/// A string of a JSON value, and the bytes that it makes up of a text that was checked.
#[derive(Clone)]
pub(crate) struct Piece {
    pub pointer: String,
    pub bytes: Range<usize>,
}

impl Piece {
    /// Takes its share of `redactions` out of its string in `root`. The mark goes where a redaction
    /// starts. Says whether anything changed.
    pub(crate) fn redact(&self, root: &mut Value, redactions: &[Range<usize>]) -> bool {
        let Range { start, end } = self.bytes;
        let Some(Value::String(text)) = root.pointer_mut(&self.pointer) else { return false };
        let own = || redactions.iter().filter(|span| span.start < end && start < span.end);
        for span in own().rev() {
            let mark = if span.start >= start { WITHHELD } else { "" };
            text.replace_range(span.start.max(start) - start..span.end.min(end) - start, mark);
        }
        own().next().is_some()
    }
}

/// Several strings as one text, a line for each.
#[derive(Default)]
pub(crate) struct Joined {
    pub text: String,
    pieces: Vec<Piece>,
}

impl Joined {
    pub(crate) fn new<'a>(strings: impl IntoIterator<Item = Found<'a>>) -> Self {
        let mut joined = Self::default();
        for Found { pointer, text, .. } in strings {
            joined.text += if joined.pieces.is_empty() { "" } else { "\n" };
            joined
                .pieces
                .push(Piece { pointer, bytes: joined.text.len()..joined.text.len() + text.len() });
            joined.text += text;
        }
        joined
    }

    pub(crate) fn redact(&self, root: &mut Value, redactions: &[Range<usize>]) -> bool {
        self.pieces.iter().filter(|piece| piece.redact(root, redactions)).count() > 0
    }

    /// Puts the mark in place of each string.
    pub(crate) fn withhold(&self, root: &mut Value) {
        self.redact(root, &Vec::from_iter(self.pieces.iter().map(|piece| piece.bytes.clone())));
    }
}
