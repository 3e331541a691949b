//! The end of an unfinished text, in which a match may have begun.

use super::spelled::symbol_of;
use super::words::words;

/// Room for the words that stand between the parts of a value, as in "then a dash, and then".
const MARGIN: usize = 8;
/// A longer run of letters may be a code, such as a line of base64.
const LONGEST_WORD: usize = 20;

/// Where the tail starts that could hold the beginning of a value of `value_words` words. A value
/// that is spelled or encoded takes many more, so only different, ordinary words are counted.
pub(crate) fn open_tail(text: &str, value_words: usize) -> usize {
    let is_ordinary = |word: &&str| {
        (3..=LONGEST_WORD).contains(&word.len())
            && word.chars().all(char::is_alphabetic)
            && symbol_of(&word.to_lowercase()).is_none()
    };
    let mut seen = Vec::new();
    let mut end = text.len();
    for stretch in
        text.split_inclusive(|c: char| c.is_whitespace() || "。，、！？".contains(c)).rev()
    {
        end -= stretch.len();
        let found: Vec<&str> = words(stretch).map(|span| &stretch[span]).collect();
        // An address has many words and no space, and counts as one.
        let counted = if stretch.is_ascii() { found.len().min(1) } else { found.len() };
        for word in found.into_iter().filter(is_ordinary).take(counted) {
            if !seen.contains(&word) {
                seen.push(word);
            }
        }
        if seen.len() >= value_words + MARGIN {
            return end;
        }
    }
    0
}
