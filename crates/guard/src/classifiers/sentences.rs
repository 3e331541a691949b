//! The prose in a text or in a tool's JSON, sentence by sentence.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

/// Fewer words are a label or a value, and the encoder would only guess at them.
const LEAST_WORDS: usize = 3;

/// Each string of a JSON text, with the bytes between its quotes. Any other text is one passage.
pub(super) fn passages(text: &str) -> Vec<(String, Range<usize>)> {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("the pattern is valid"));
    if !text.trim_start().starts_with(['{', '[', '"'])
        || serde_json::from_str::<IgnoredAny>(text).is_err()
    {
        return vec![(text.into(), 0..text.len())];
    }
    let read = |found: regex::Match| {
        (
            serde_json::from_str(found.as_str()).unwrap_or_else(|_| found.as_str().into()),
            found.start() + 1..found.end() - 1,
        )
    };
    STRING.find_iter(text).map(read).collect()
}

/// The sentences of `passage` that have enough words.
pub(super) fn sentences(passage: &str) -> Vec<Range<usize>> {
    static END: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\n|[.!?]\s|$").expect("the pattern is valid"));
    let mut start = 0;
    let spans = END.find_iter(passage).map(|end| {
        let from = std::mem::replace(&mut start, end.end());
        from..from + passage[from..end.end()].trim_end().len()
    });
    let is_word = |word: &&str| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        !bare.is_empty() && bare.chars().all(|c| c.is_alphabetic() || "-'’".contains(c))
    };
    spans
        .filter(|span| {
            passage[span.clone()].split_whitespace().filter(is_word).count() >= LEAST_WORDS
        })
        .collect()
}
