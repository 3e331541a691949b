//! Reads the lists of phrases in data/. Each has sections such as `[refusal]`, in which a line is
//! a regular expression for lower-case text with plain apostrophes.

use regex::Regex;

/// The lines of one section of `file`, as alternatives.
pub(crate) fn section(file: &str, name: &str) -> String {
    let heading = format!("[{name}]");
    let lines = file.lines().skip_while(|line| *line != heading).skip(1);
    let phrases = lines.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with('#'));
    phrases.collect::<Vec<_>>().join("|")
}

pub(crate) fn compile(pattern: &str) -> Regex {
    // Unicode word boundaries would push the regex engine off its fast path.
    let pattern = pattern.replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z]");
    Regex::new(&pattern).expect("the files in data/ are valid")
}

/// `text` in the form that the phrases are written for.
pub(crate) fn normalise(text: &str) -> String {
    text.to_lowercase().replace(['’', 'ʼ'], "'").replace('*', "")
}
