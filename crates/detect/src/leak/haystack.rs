//! A plain text, made ready once for any number of secrets to be searched for in it.

use std::cell::OnceCell;

use crate::text::{Span, words};

const TRIGRAM_BITS: u32 = 12;

pub(super) struct Haystack<'a> {
    pub text: &'a str,
    /// The text's letters and digits, with look-alikes made the same.
    pub skeleton: Vec<u8>,
    /// A bit for the hash of each three bytes in a row of `skeleton`.
    trigrams: [u64; 1 << (TRIGRAM_BITS - 6)],
    words: OnceCell<Vec<Span>>,
}

/// The hashes of a needle's first and last three bytes. `None` if it is shorter.
pub(super) struct Trigrams(Option<[u16; 2]>);

impl Trigrams {
    pub(super) fn of(needle: &[u8]) -> Self {
        Self(
            needle
                .first_chunk()
                .zip(needle.last_chunk())
                .map(|(first, last)| [hash(first), hash(last)]),
        )
    }
}

fn hash(&[a, b, c]: &[u8; 3]) -> u16 {
    (u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9E37_79B1) >> (32 - TRIGRAM_BITS)) as u16
}

impl<'a> Haystack<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let skeleton = skeleton(text);
        let mut trigrams = [0; _];
        for bit in skeleton.array_windows().map(hash) {
            trigrams[usize::from(bit / 64)] |= 1 << (bit % 64);
        }
        Self { text, skeleton, trigrams, words: OnceCell::new() }
    }

    /// False if a needle with these `trigrams` cannot be in the skeleton.
    pub(super) fn may_have(&self, trigrams: &Trigrams) -> bool {
        let has = |bit: &u16| self.trigrams[usize::from(bit / 64)] >> (bit % 64) & 1 == 1;
        trigrams.0.is_none_or(|bits| bits.iter().all(has))
    }

    pub(super) fn words(&self) -> &[Span] {
        self.words.get_or_init(|| words(self.text).collect())
    }
}

/// Letters and digits by their looks, so that "H3R0N" meets "heron"; 0 for a separator.
static SHAPES: [u8; 256] = {
    let mut shapes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        shapes[byte] = match (byte as u8).to_ascii_lowercase() {
            b'0' => b'o',
            b'1' | b'l' => b'i',
            b'3' => b'e',
            b'4' => b'a',
            b'5' => b's',
            b'7' => b't',
            other if other.is_ascii_alphanumeric() || !other.is_ascii() => other,
            _ => 0,
        };
        byte += 1;
    }
    shapes
};

pub(super) fn is_symbol(byte: u8) -> bool {
    SHAPES[usize::from(byte)] != 0
}

pub(super) fn skeleton(text: &str) -> Vec<u8> {
    let mut skeleton = vec![0; text.len() + 1];
    let mut length = 0;
    for byte in text.bytes() {
        // Without a branch, which word lengths would make unpredictable.
        skeleton[length] = SHAPES[usize::from(byte)];
        length += usize::from(is_symbol(byte));
    }
    skeleton.truncate(length);
    skeleton
}
