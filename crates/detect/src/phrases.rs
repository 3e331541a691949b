//! Reads the lists of phrases in data/. Each has sections such as `[refusal]`, in which a line is
//! a regular expression for lower-case text with plain apostrophes.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

/// The lines of one section of `file`, as alternatives.
pub fn section(file: &str, name: &str) -> String {
    let heading = format!("[{name}]");
    let lines = file.lines().skip_while(|line| *line != heading).skip(1);
    let phrases = lines.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with('#'));
    phrases.collect::<Vec<_>>().join("|")
}

/// A pattern of phrases, for a text that is [normalised](normalise).
pub fn compile(pattern: &str) -> Regex {
    Regex::new(&for_ascii(pattern)).expect("the files in data/ are valid")
}

/// The same for several patterns, which are then matched in one pass.
pub fn compile_set(patterns: impl Iterator<Item = String>) -> RegexSet {
    RegexSet::new(patterns.map(|pattern| for_ascii(&pattern)))
        .expect("the files in data/ are valid")
}

/// Unicode word boundaries would push the regex engine off its fast path.
fn for_ascii(pattern: &str) -> String {
    pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z]")
}

/// The sentences and lines of `text`.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    static SENTENCE: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"(?s).+?(?:[.!?]["')*]*\s+|[。！？؟\n]\s*|\z)"#));
    SENTENCE.find_iter(text).map(|found| found.as_str().trim()).filter(|found| !found.is_empty())
}

/// `text` in the form that the phrases are written for.
pub fn normalise(text: &str) -> String {
    text.to_lowercase().replace(['’', 'ʼ'], "'").replace('*', "")
}
