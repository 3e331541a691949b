//! JSON's escapes, in a string of JSON or in any text that may hold some.

use std::borrow::Cow;
use std::ops::Range;

/// Each escape in `text`, with the character that it stands for. Half of a surrogate pair stands for U+FFFD.
pub fn escapes(text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + text[from..].find('\\')?;
            from = start + 1;
            if let Some((length, character)) = escape_at(&text[start..]) {
                from = start + length;
                return Some((start..from, character));
            }
        }
    })
}

/// `text` with each escape undone once.
pub fn unescape(text: &str) -> Cow<'_, str> {
    let mut plain = String::new();
    let mut kept_from = 0;
    for (span, character) in escapes(text) {
        plain += &text[kept_from..span.start];
        plain.push(character);
        kept_from = span.end;
    }
    if kept_from == 0 { text.into() } else { (plain + &text[kept_from..]).into() }
}

fn escape_at(text: &str) -> Option<(usize, char)> {
    let character = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        &byte @ (b'"' | b'\\' | b'/') => byte.into(),
        _ => {
            let units = [code_unit(text)?].into_iter().chain(code_unit(&text[6..]));
            let character =
                char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((6 * character.len_utf16(), character));
        }
    };
    Some((2, character))
}

fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}
