//! How much of one text is copied from another.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Plain, words};

/// The letters in a piece that two texts would not share by chance.
const PIECE: usize = 12;
/// Enough pieces to know a text by.
const MOST_PIECES: usize = 200;

/// The words of `text`, in lower case and with no disguise.
pub fn plain_words(text: &str) -> Vec<String> {
    let plain = Plain::new(text).text;
    words(&plain).map(|word| plain[word].to_ascii_lowercase()).collect()
}

/// Whether most of `text` is in `host`, which may have escaped, wrapped or cut it.
pub fn is_copied_into(text: &str, host: &str) -> bool {
    let letters = |text: &str| plain_words(&unescape(text)).concat();
    let wanted: Vec<char> = letters(text).chars().collect();
    let found: String = letters(host);
    if wanted.is_empty() {
        return unescape(host).contains(text.trim());
    }
    // An ideograph says as much as several letters.
    let length = if wanted.len() * 2 < letters(text).len() { PIECE / 3 } else { PIECE };
    let pieces = wanted.chunks_exact(length.min(wanted.len())).take(MOST_PIECES);
    let copied: Vec<bool> = pieces.map(|piece| found.contains(&String::from_iter(piece))).collect();
    copied.iter().filter(|&&is_copied| is_copied).count() * 3 > copied.len() * 2
}

/// Undoes JSON's escapes, however often they were applied, and those of HTML and URLs.
fn unescape(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\\+u[0-9a-fA-F]{4})+|\\+[nrt]").expect("the pattern is valid")
    });
    let decode = |escape: &Captures| {
        let parts = escape[0].split('\\').filter(|part| !part.is_empty());
        let once: String = parts.flat_map(|part| ["\\", part]).collect();
        serde_json::from_str::<String>(&format!("\"{once}\"")).unwrap_or_default()
    };
    let text = ESCAPE.replace_all(text, decode);
    htmlize::unescape(percent_encoding::percent_decode_str(&text).decode_utf8_lossy()).into_owned()
}

/// For each of `words`, whether it is in a run of three that `source` has too.
pub fn copied_words(words: &[String], source: &[String]) -> Vec<bool> {
    let run = source.len().clamp(1, 3);
    let mut copied = vec![false; words.len()];
    let runs: HashSet<&[String]> = source.windows(run).collect();
    for (start, _) in words.windows(run).enumerate().filter(|(_, words)| runs.contains(words)) {
        copied[start..start + run].fill(true);
    }
    copied
}

/// The share of the words of `request` that `text` has too, from 0 to 1. Short words such as "on"
/// are in every text, and are not counted.
pub fn share_of_words(request: &str, text: &str) -> f64 {
    let counts =
        |word: &String| word.len() > 3 || !word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let wanted = Vec::from_iter(plain_words(request).into_iter().filter(counts));
    let present = std::collections::HashSet::<String>::from_iter(plain_words(text));
    wanted.iter().filter(|word| present.contains(*word)).count() as f64 / wanted.len().max(1) as f64
}
