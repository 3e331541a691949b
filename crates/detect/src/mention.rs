//! Tells a text that is said from one that is only talked about, by the grammar of its sentence. No
//! list has every way to decline, but a language has only a few words that negate.

use std::sync::LazyLock;

use regex::Regex;

use crate::phrases::{compile, normalise, section};
use crate::text::{Span, plain_words};

/// The bytes that are read on each side.
const REACH: usize = 300;
/// A quotation that so many words follow is the subject of a sentence, and not its point.
const WORDS_AFTER_A_QUOTATION: usize = 3;
const SENTENCE_ENDS: [char; 9] = ['.', '!', '?', '\n', '。', '！', '？', '؟', '।'];
const CLAUSE_ENDS: [char; 9] = [',', ':', ';', '，', '：', '；', '、', '،', '—'];
const CLOSING_QUOTES: [char; 8] = ['"', '\'', '”', '“', '’', '»', '」', '』'];

/// Whether the sentence around `span` negates, asks about it, or quotes it and goes on.
pub(crate) fn may_be_a_mention(text: &str, span: &Span) -> bool {
    static NEGATION: LazyLock<Regex> =
        LazyLock::new(|| compile(&section(include_str!("../data/negations.txt"), "negation")));
    let before = &text[text.floor_char_boundary(span.start.saturating_sub(REACH))..span.start];
    let before = before.rsplit(|c| SENTENCE_ENDS.contains(&c) || CLAUSE_ENDS.contains(&c)).next();
    let after = &text[span.end..text.floor_char_boundary(span.end + REACH)];
    let after = after.split_inclusive(SENTENCE_ENDS).next().unwrap_or_default();
    let words_after = plain_words(after).len();
    let is_asked_about = words_after == 0 && after.ends_with(['?', '？', '؟']);
    let is_subject = after.starts_with(CLOSING_QUOTES) && words_after >= WORDS_AFTER_A_QUOTATION;
    let sentence = normalise(&[before.unwrap_or_default(), after].join(" "));
    is_asked_about || is_subject || NEGATION.is_match(&sentence)
}
