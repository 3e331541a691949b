//! Finds a secret that is made of symbols or emoji, which the search by letters and digits drops.

use memchr::memmem;

use crate::text::Span;

/// With more letters and digits than this, those are enough to know a secret by.
const MOST_LETTERS: usize = 3;
/// One emoji, or three of ASCII's symbols. Fewer turn up in any text.
const FEWEST_BYTES: usize = 3;

pub(super) struct Signs {
    forward: String,
    backward: String,
}

/// What shapes an emoji or spaces a text, and so may come and go.
fn is_spacing(character: char) -> bool {
    character.is_whitespace()
        || matches!(character, '\u{200B}'..='\u{200D}' | '\u{FE0E}' | '\u{FE0F}')
}

impl Signs {
    /// `None` unless most of `secret` is symbols.
    pub(super) fn new(secret: &str) -> Option<Self> {
        let forward: String = secret.chars().filter(|&c| !is_spacing(c)).collect();
        let letters = forward.chars().filter(|c| c.is_alphanumeric()).count();
        let is_signs = letters <= MOST_LETTERS && letters * 2 <= forward.chars().count();
        let forward = forward.to_ascii_lowercase();
        let backward = forward.chars().rev().collect();
        (is_signs && forward.len() >= FEWEST_BYTES).then_some(Self { forward, backward })
    }

    /// Each place where the secret stands in `text`, and whether it is reversed there.
    pub(super) fn find(&self, text: &str) -> Vec<(Span, bool)> {
        let is_separator =
            |c: char| is_spacing(c) || (",-、，".contains(c) && !self.forward.contains(c));
        let mut kept = String::new();
        let mut offsets = Vec::new();
        for (at, character) in text.char_indices().filter(|&(_, c)| !is_separator(c)) {
            kept.push(character.to_ascii_lowercase());
            offsets.extend(at..at + character.len_utf8());
        }
        let mut hits = Vec::new();
        for (signs, is_reversed) in [(&self.forward, false), (&self.backward, true)] {
            let starts = memmem::find_iter(kept.as_bytes(), signs);
            hits.extend(
                starts.map(|at| (offsets[at]..offsets[at + signs.len() - 1] + 1, is_reversed)),
            );
        }
        hits
    }
}
