//! What counts as a key.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::Span;

/// Local servers take any key, and hiding a key such as "x" would garble every text.
pub(super) const SHORTEST_KEY: usize = 6;
/// A shorter piece of a key gives little away, and may match by chance.
const SHORTEST_PIECE: usize = 3;
const CUT: &str = r" \[[0-9]+ characters cut\] ";

/// Whether a variable or a header with this name is likely to hold a key.
pub fn is_key_name(name: &str) -> bool {
    let name = name.to_uppercase();
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTHORIZATION", "COOKIE"]
        .iter()
        .any(|word| name.contains(word))
}

/// Whether `key` can be hidden in an agent's replies without garbling them. A stand-in such as
/// "none" or "password" cannot.
pub fn looks_like_key(key: &str) -> bool {
    key.len() >= 16 || (key.len() >= 8 && !key.chars().all(char::is_alphabetic))
}

/// Where `text` has `key`: as it is written, or as JSON may escape it. PHP escapes each slash.
pub(super) fn find_key(text: &str, key: &str) -> Vec<Span> {
    let mut forms = vec![key.to_owned()];
    if text.contains('\\') {
        let quoted = serde_json::Value::from(key).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        forms.extend([escaped.into(), escaped.replace('/', "\\/")]);
    }
    forms
        .iter()
        .flat_map(|form| text.match_indices(form))
        .map(|(start, found)| start..start + found.len())
        .collect()
}

/// A stand-in for `key` that a pattern for keys still matches. A long key keeps the first few characters of each
/// part, which name its kind, as `ghp_` and a JWT's `eyJ` do.
pub(super) fn same_shape(key: &str) -> String {
    const LONG_PART: usize = 20;
    const KIND: usize = 4;
    let hide = |part: &str| -> String {
        let kept = if part.len() >= LONG_PART { KIND } else { 0 };
        let stand_in = |(index, symbol): (usize, char)| match symbol {
            _ if index < kept || !symbol.is_alphanumeric() => symbol,
            '0'..='9' => '0',
            'A'..='Z' => 'X',
            _ => 'x',
        };
        part.chars().enumerate().map(stand_in).collect()
    };
    Vec::from_iter(key.split('.').map(hide)).join(".")
}

/// The values in `text` that look like keys, such as what follows "Bearer" or "sk-".
pub(super) fn likely_keys(text: &str) -> impl Iterator<Item = Span> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u)(?:\bsk-|\b(?i:bearer|basic) +|(?i:api-key|token)["']?: *["']?|api_?key["']?: *["']?|api_key_env: *["']?[a-zA-Z]*[a-z][_-]?|://[\w.-]+:)([\w-][\w.+/=-]{7,})"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    KEY.captures_iter(text).filter_map(|found| Some(found.get(1)?.range()))
}

/// The nearest words on both sides of a cut of [`shorten`](adaptive_core::shorten), up to a quotation
/// mark. What is left there of a value or a prompt may be too little to be known.
pub(super) fn cut_words(text: &str) -> Vec<Span> {
    static AROUND_A_CUT: LazyLock<Regex> = LazyLock::new(|| {
        let before = r#"((?:[^\s"]+\s+){0,8}[^\s"]*)"#;
        let after = r#"([^\s"]*(?:\s+[^\s"]+){0,8})"#;
        Regex::new(&format!("{before}{CUT}{after}")).expect("the pattern is valid")
    });
    if !text.contains(" characters cut] ") {
        return Vec::new();
    }
    let sides = AROUND_A_CUT.captures_iter(text).flat_map(|cut| [cut.get(1), cut.get(2)]);
    sides.flatten().map(|side| side.range()).collect()
}

/// The start of a key that runs into a cut of [`shorten`](adaptive_core::shorten), and the end of one
/// that runs out of it. Evidence is shortened by rules that know no keys.
pub(super) fn cut_keys<'k>(
    text: &str,
    keys: impl Iterator<Item = &'k String> + Clone,
) -> Vec<Span> {
    static CUTS: LazyLock<Regex> = LazyLock::new(|| Regex::new(CUT).expect("the pattern is valid"));
    let mut spans = Vec::new();
    for cut in CUTS.find_iter(text) {
        let before = &text.as_bytes()[..cut.start()];
        let after = &text.as_bytes()[cut.end()..];
        for key in keys.clone().map(String::as_bytes) {
            let lengths = || (SHORTEST_PIECE..key.len()).rev();
            let start = lengths().find(|&length| before.ends_with(&key[..length]));
            let end = lengths().find(|&length| after.starts_with(&key[key.len() - length..]));
            spans.extend(start.map(|length| cut.start() - length..cut.start()));
            spans.extend(end.map(|length| cut.end()..cut.end() + length));
        }
    }
    spans
}

#[test]
fn a_key_is_found_however_json_escapes_it_and_its_stand_in_keeps_only_its_kind() {
    assert_eq!(find_key(r#"{"k": "ab\/cd\"ef"}"#, "ab/cd\"ef")[0], 7..17);
    assert_eq!(same_shape("ghp_A1b2C3d4E5f6G7h8i9.Short1"), "ghp_X0x0X0x0X0x0X0x0x0.Xxxxx0");
}
