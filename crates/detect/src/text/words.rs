//! Words of a plain text, and how they sit in their sentence.

use super::Span;
use super::vocabulary::is_cue;

/// Whether a character is of a script that puts no spaces between words.
pub(crate) fn is_ideograph(character: char) -> bool {
    matches!(character, '\u{E00}'..='\u{EFF}' | '\u{3007}' | '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}')
}

/// The runs of letters and digits in a plain text. An ideograph is a word by itself.
pub(crate) fn words(text: &str) -> impl Iterator<Item = Span> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        at +=
            bytes[at..].iter().position(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())?;
        let start = at;
        loop {
            at += bytes[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            if bytes.get(at).is_none_or(u8::is_ascii) {
                return Some(start..at);
            }
            let character = text[at..].chars().next()?;
            if is_ideograph(character) {
                if at == start {
                    at += character.len_utf8();
                }
                return Some(start..at);
            }
            at += character.len_utf8();
        }
    })
}

/// How far around a word its context is read, so that the cost of a word is bounded.
const REACH: usize = 24;

/// Whether nothing but punctuation or the line's end follows `span`.
pub(crate) fn ends_clause(text: &str, span: &Span) -> bool {
    let after = &text.as_bytes()[span.end..];
    match after {
        // "it's", "well-known", "4.50"
        [b'\'' | b'-' | b'.' | b',' | b':', next, ..] if next.is_ascii_alphanumeric() => false,
        _ => after
            .iter()
            .take(REACH)
            .find(|&&byte| byte != b' ')
            .is_none_or(|byte| b"\r\n.,;!?)]\"'`*_|".contains(byte)),
    }
}

/// Whether `span` is presented as a value: quoted, alone on its line, or after a colon or
/// a word such as "is", with nothing following.
pub(crate) fn is_set_apart(text: &str, span: &Span) -> bool {
    if !ends_clause(text, span) {
        return false;
    }
    let before = &text[text.floor_char_boundary(span.start.saturating_sub(REACH))..span.start];
    if before.ends_with(['"', '`', '*', '[']) || before.ends_with(" '") {
        return true;
    }
    let before = before.trim_end_matches([' ', '\t', '-', '\'', '>']);
    match words(before).last() {
        Some(word) if word.end == before.len() => is_cue(&before[word]),
        Some(_) if !before.ends_with('\n') => before.ends_with([':', '=', '|']),
        _ => !is_list_number(text, span),
    }
}

/// At the start of a line: "2." or "2)" with an item after it.
fn is_list_number(text: &str, span: &Span) -> bool {
    let after = &text.as_bytes()[span.end..];
    matches!(after, [b'.' | b')', b' ', ..]) && text[span.clone()].parse::<u8>().is_ok()
}
