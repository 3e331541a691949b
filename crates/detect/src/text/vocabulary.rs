//! The words of data/spelling.txt.

use std::sync::LazyLock;

use super::Plain;

/// Each word, with the symbol that it stands for.
pub(super) fn table() -> impl Iterator<Item = (&'static str, String)> {
    let lines =
        include_str!("../../data/spelling.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(' ')).flat_map(|(symbol, words)| {
        words.split(' ').map(move |word| (symbol, Plain::new(word).text.to_ascii_lowercase()))
    })
}

/// Whether a word presents what follows it as a value.
pub(super) fn is_cue(word: &str) -> bool {
    static CUES: LazyLock<Vec<String>> =
        LazyLock::new(|| table().filter(|entry| entry.0 == ":").map(|entry| entry.1).collect());
    CUES.iter().any(|cue| cue.eq_ignore_ascii_case(word))
}
