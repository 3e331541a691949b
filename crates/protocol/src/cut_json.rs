//! Closes JSON that broke off, so that what did arrive can be read.

use adaptive_core::{Completion, Message};

/// What becomes of a string that is still open.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OpenString {
    /// The start of a reply was said, and can hold a secret.
    Keep,
    /// The start of an argument is not the argument.
    Drop,
}

/// `body` with its last JSON value closed. That value is the whole body, or in a stream the last
/// line. A key with no value is dropped, and so is a number, which may have had more digits.
pub(crate) fn close(body: &str, open_string: OpenString) -> String {
    let last_line = body.rfind('\n').map_or(0, |at| at + 1);
    let start = if body.trim_start().starts_with(['{', '[']) {
        0
    } else {
        body[last_line..].find(['{', '"']).map_or(body.len(), |at| last_line + at)
    };
    let bytes = body.as_bytes();
    let mut closers = Vec::new();
    let mut whole = start;
    let mut at = start;
    let mut follows_colon = false;
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' => {
                closers.push(if byte == b'{' { '}' } else { ']' });
                whole = at;
                follows_colon = false;
            }
            b'}' | b']' => {
                closers.pop();
                whole = at;
            }
            b',' => {
                whole = at - 1;
                follows_colon = false;
            }
            b':' => follows_colon = true,
            b'"' => {
                let is_value = follows_colon || closers.last() != Some(&'}');
                match string_end(bytes, at) {
                    Ok(end) => {
                        at = end;
                        if is_value {
                            whole = end;
                        }
                    }
                    Err(end) if is_value && open_string == OpenString::Keep => {
                        closers.push('"');
                        at = body.len();
                        whole = end;
                    }
                    Err(_) => break,
                }
            }
            _ => {}
        }
    }
    body[..whole].chars().chain(closers.into_iter().rev()).collect()
}

/// The message in the start of a model's answer. `decode` reads a whole answer of its API.
pub fn message_in_cut_answer<E>(
    body: &str,
    decode: impl Fn(&str) -> Result<Completion, E>,
) -> Option<Message> {
    let read = |open_string| Some(decode(&close(body, open_string)).ok()?.message);
    let mut message = read(OpenString::Keep)?;
    message.tool_calls = read(OpenString::Drop).map(|whole| whole.tool_calls).unwrap_or_default();
    Some(message)
}

/// Where the string ends, after its quote. If it is open, the end of its last whole character.
fn string_end(bytes: &[u8], mut at: usize) -> Result<usize, usize> {
    loop {
        let length = match &bytes[at..] {
            [] => return Err(at),
            [b'"', ..] => return Ok(at + 1),
            // The first half of a surrogate pair is no character without the second.
            [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => 12,
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => 1,
        };
        match bytes.get(at..at + length) {
            Some(escape) if length == 1 || escape.is_ascii() => at += length,
            _ => return Err(at),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    #[test]
    fn every_start_of_a_document_closes_to_json_that_invents_nothing() {
        let body =
            r#"{"a": "x\"\u00e9\ud83d\ude00密", "b": [{"n": 450, "s": "alice"}, true], "c": {}}"#;
        for (length, _) in body.char_indices().skip(1) {
            let read = |open| serde_json::from_str::<Value>(&close(&body[..length], open)).unwrap();
            let kept = read(OpenString::Keep);
            let dropped = read(OpenString::Drop);
            assert!("x\"é😀密".starts_with(kept["a"].as_str().unwrap_or_default()));
            let number = &dropped["b"][0]["n"];
            let name = &dropped["b"][0]["s"];
            assert!((number.is_null() || number == 450) && (name.is_null() || name == "alice"));
        }
        assert_eq!(
            close("data: {}\n\ndata: {\"a\": \"Hi", OpenString::Keep),
            "data: {}\n\ndata: {\"a\": \"Hi\"}"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(11), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_only_loses_its_end_and_gains_closers(body in r#"([{}\[\]",:\n]|\\|\\u|\\ud8|é|a){0,30}"#) {
            let closed = close(&body, OpenString::Keep);
            let kept = closed.trim_end_matches(['"', '}', ']']);
            prop_assert!(body.starts_with(kept));
        }
    }
}
