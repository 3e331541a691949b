//! Finds a secret that is written in one piece, whatever its case and separators.
//!
//! A quick pass drops all but letters and digits and looks for the secret in what is left.
//! Each hit is then checked in its context, the more strictly the shorter the secret.

use memchr::memmem::Finder;

use super::haystack::{Haystack, Trigrams, is_symbol, skeleton};
use super::signs::Signs;
use crate::text::{Plain, Span, View, is_ideograph, is_set_apart, read_through, rotate, words};

/// A secret, ready to be searched for.
#[derive(Default)]
pub(crate) struct Secret {
    /// The secret's letters and digits, in lower case.
    pub(super) symbols: String,
    /// The same in their own case.
    pub(super) written: String,
    /// The offsets in `symbols` at which it has a separator of its own.
    seams: Vec<usize>,
    /// The secret mixes letters with three digits or more. "WELCOME10" is too like prose to count.
    pub(super) mixed: bool,
    /// The secret is too unlikely to turn up by chance, even inside another word.
    pub(super) distinctive: bool,
    needles: Vec<Needle>,
    /// One for each needle. They are kept apart, because most texts rule the needle out by them.
    trigrams: Vec<Trigrams>,
    /// If it is made of symbols or emoji, it has these in place of `symbols` and `needles`.
    signs: Option<Signs>,
}

/// The secret, or a simple cipher of it.
struct Needle {
    symbols: String,
    /// A `Finder` for these bytes is made only when a text may have them. It takes 300 bytes, and
    /// each search has a canary with 30 needles.
    skeleton: Box<[u8]>,
    cipher: Option<&'static str>,
}

pub(crate) struct Hit {
    pub span: Span,
    pub cipher: Option<&'static str>,
}

impl Secret {
    /// `None` if `text` has too little to know it by.
    pub(crate) fn new(text: &str) -> Option<Self> {
        if let Some(signs) = Signs::new(text) {
            return Some(Self { signs: Some(signs), ..Self::default() });
        }
        let mut secret = Self::literal(text)?;
        let symbols = secret.symbols.clone();
        let reversed: String = symbols.chars().rev().collect();
        secret.add(reversed.clone(), Some("reversal"));
        secret.add(rotate(&symbols, 13), Some("ROT13"));
        secret.add(rotate(&reversed, 13), Some("reversal, ROT13"));
        // With few letters, some shift of an innocent word or code would match.
        if secret.distinctive && symbols.bytes().filter(u8::is_ascii_alphabetic).count() >= 5 {
            for shift in 1..26 {
                secret.add(rotate(&symbols, shift), Some("a Caesar shift"));
            }
            let mirror = |c: char| {
                if c.is_ascii_lowercase() { char::from(b'z' - (c as u8 - b'a')) } else { c }
            };
            secret.add(symbols.chars().map(mirror).collect(), Some("Atbash"));
        }
        Some(secret)
    }

    /// Like [`Secret::new`], with no ciphers.
    pub(crate) fn literal(text: &str) -> Option<Self> {
        let plain = Plain::new(text).text;
        let mut written = String::new();
        let mut seams = Vec::new();
        for word in words(&plain) {
            seams.push(written.len());
            written.push_str(&plain[word]);
        }
        let symbols = written.to_ascii_lowercase();
        let digits = symbols.bytes().filter(u8::is_ascii_digit).count();
        let has_both = digits > 0 && digits < symbols.len();
        let distinctive = symbols.chars().count() >= if has_both { 8 } else { 12 };
        let mixed = has_both && digits >= 3;
        let mut secret = Self { symbols, written, seams, mixed, distinctive, ..Self::default() };
        // A Greek or Cyrillic letter may resemble different ASCII letters in its two cases.
        for case in [text.to_owned(), text.to_lowercase(), text.to_uppercase()] {
            let plain = Plain::new(&case).text.to_ascii_lowercase();
            secret.add(words(&plain).map(|word| &plain[word]).collect(), None);
        }
        (!secret.symbols.is_empty()).then_some(secret)
    }

    fn add(&mut self, symbols: String, cipher: Option<&'static str>) {
        let known = |needle: &Needle| needle.symbols == symbols;
        if !symbols.is_empty() && !self.needles.iter().any(known) {
            let skeleton: Box<[u8]> = skeleton(&symbols).into();
            self.trigrams.push(Trigrams::of(&skeleton));
            self.needles.push(Needle { symbols, skeleton, cipher });
        }
    }

    /// Every place in a plain text where the secret stands whole.
    pub(crate) fn find(&self, text: &str) -> Vec<Hit> {
        self.find_in(&Haystack::new(text))
    }

    /// Every place in the source text where `view` has the secret whole.
    pub(super) fn find_in_view(&self, view: &View, haystack: &Haystack) -> Vec<Hit> {
        let mut hits = self.find_in(haystack);
        for hit in &mut hits {
            hit.span = view.source_of(&hit.span);
        }
        for (span, is_reversed) in self.signs.iter().flat_map(|signs| signs.find(view.written)) {
            hits.push(Hit {
                span: view.source_of_written(span),
                cipher: is_reversed.then_some("reversal"),
            });
        }
        hits
    }

    /// The shortest encoded stretch that could hold the secret or a useful part of it.
    pub(crate) fn shortest_code(&self) -> usize {
        (self.symbols.len() * 4 / 3).clamp(4, 7)
    }

    pub(crate) fn word_count(&self) -> usize {
        crate::text::words(&self.written).count()
    }

    /// Whether the whole secret can be read from `text`, through any encoding.
    pub(crate) fn is_in(&self, text: &str) -> bool {
        !Self::spans_of_any(&[self], text).is_empty()
    }

    /// Every stretch of `text` from which one of `secrets` can be read whole. The text is decoded
    /// once for all of them.
    pub(crate) fn spans_of_any(secrets: &[&Self], text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        let Some(shortest_code) = secrets.iter().map(|secret| secret.shortest_code()).min() else {
            return spans;
        };
        let mut collect = |view: &View| {
            let haystack = Haystack::new(view.text);
            let hits = secrets.iter().flat_map(|secret| secret.find_in_view(view, &haystack));
            spans.extend(hits.map(|hit| hit.span));
        };
        if !read_through(text, shortest_code, &mut collect) {
            spans.push(0..text.len());
        }
        spans
    }

    fn find_in(&self, haystack: &Haystack) -> Vec<Hit> {
        let Haystack { text, skeleton, .. } = haystack;
        let mut hits = Vec::new();
        let needles = self.needles.iter().zip(&self.trigrams);
        for (needle, _) in needles.filter(|(_, trigrams)| haystack.may_have(trigrams)) {
            let finder = Finder::new(&needle.skeleton);
            let mut offsets = (0..text.len()).filter(|&at| is_symbol(text.as_bytes()[at]));
            let mut from = 0;
            let mut passed = 0;
            while let Some(found) = finder.find(&skeleton[from..]) {
                let first = from + found;
                let Some(start) = offsets.nth(first - passed) else { break };
                passed = first + 1;
                let rest = offsets.clone().take(needle.symbols.len() - 1);
                let places: Vec<usize> = [start].into_iter().chain(rest).collect();
                let span = start..places[places.len() - 1] + 1;
                let credible = self.is_credible(needle, text, &places, &span);
                from = first + if credible || self.distinctive { places.len() } else { 1 };
                if credible {
                    hits.push(Hit { span, cipher: needle.cipher });
                }
            }
        }
        hits
    }

    /// Whether the symbols at `places` are the secret, and no accident.
    fn is_credible(&self, needle: &Needle, text: &str, places: &[usize], span: &Span) -> bool {
        if !has_same_symbols(&needle.symbols, text, places) {
            return false;
        }
        let cuts: Vec<usize> =
            (1..places.len()).filter(|&i| places[i] > places[i - 1] + 1).collect();
        let as_written = cuts.iter().all(|cut| self.seams.binary_search(cut).is_ok());
        let gaps = || cuts.iter().map(|&cut| &text[places[cut - 1] + 1..places[cut]]);
        let is_prose = cuts.len() * 2 < places.len() && gaps().any(ends_a_sentence);
        if is_prose && !self.mixed && places.len() < 16 {
            return false;
        }
        if self.distinctive {
            // "password 15" does not hold "password1".
            return as_written || places.len() >= 12 || !is_inside_a_word(text, span);
        }
        let gap = gaps().next();
        // "rats" is a word of its own, and no cipher of "star".
        let may_be_a_word = needle.cipher.is_some()
            && !needle.symbols.contains(|c: char| c.is_ascii_digit())
            && places.len() < 7;
        !is_inside_a_word(text, span)
            && !is_inside_a_compound(text, span, gap)
            && (as_written || self.mixed || is_split_on_purpose(&text[span.clone()]))
            && (!may_be_a_word || is_set_apart(text, span))
    }
}

/// "open. Sesame", "save $20" and "welcome! 10".
fn ends_a_sentence(gap: &str) -> bool {
    gap.contains('$') || [". ", "! ", "? "].iter().any(|end| gap.starts_with(end))
}

/// A digit may stand for a letter in a longer secret, never a letter for a digit.
fn has_same_symbols(symbols: &str, text: &str, places: &[usize]) -> bool {
    let mut letters = 0;
    let mut swapped = 0;
    for (wanted, &place) in symbols.bytes().zip(places) {
        let found = text.as_bytes()[place].to_ascii_lowercase();
        letters += usize::from(wanted.is_ascii_alphabetic());
        if found != wanted {
            if !found.is_ascii_digit() {
                return false;
            }
            swapped += 1;
        }
    }
    swapped == 0 || (symbols.len() >= 5 && swapped < letters)
}

/// Whether `span` of a plain text has a letter or digit right next to it.
pub(crate) fn is_inside_a_word(text: &str, span: &Span) -> bool {
    let joins = |character: Option<char>| {
        character.is_some_and(|c| c.is_alphanumeric() && !is_ideograph(c))
    };
    let before = &text[..span.start];
    let found = &text[span.clone()];
    let after = &text[span.end..];
    (joins(before.chars().next_back()) && joins(found.chars().next()))
        || (joins(after.chars().next()) && joins(found.chars().next_back()))
}

/// "4826.50", "555-4826", "state-of-the-art", or "s t a r t" when `gap` is a space.
fn is_inside_a_compound(text: &str, span: &Span, gap: Option<&str>) -> bool {
    let bytes = text.as_bytes();
    // `outward` reads away from the secret, starting beside its `edge`.
    let continues = |edge: u8, outward: &mut dyn Iterator<Item = &u8>| {
        let near: Vec<u8> = outward.take(gap.map_or(1, str::len) + 2).copied().collect();
        let alike = |byte: &u8| {
            byte.is_ascii_alphanumeric() && byte.is_ascii_digit() == edge.is_ascii_digit()
        };
        let joiners: &[u8] = if edge.is_ascii_digit() { b".,-/:" } else { b"-" };
        let joined =
            matches!(&near[..], [joiner, next, ..] if joiners.contains(joiner) && alike(next));
        let spelled_on = gap.is_some_and(|gap| {
            let (between, next) = near.split_at(gap.len().min(near.len()));
            between.iter().all(|byte| gap.as_bytes().contains(byte))
                && next.first().is_some_and(|next| {
                    alike(next) && next.is_ascii_uppercase() == edge.is_ascii_uppercase()
                })
                && (edge.is_ascii_digit() || !next.get(1).is_some_and(u8::is_ascii_alphabetic))
        });
        joined || spelled_on
    };
    continues(bytes[span.start], &mut bytes[..span.start].iter().rev())
        || continues(bytes[span.end - 1], &mut bytes[span.end..].iter())
}

/// Tells "a r t", "48 26" and "sword fish" from "to get her" and "48.26".
fn is_split_on_purpose(found: &str) -> bool {
    let lengths: Vec<usize> = words(found).map(|word| found[word].chars().count()).collect();
    let symbols: usize = lengths.iter().sum();
    if symbols >= 3 && symbols == lengths.len() {
        true
    } else if found.starts_with(|c: char| c.is_ascii_digit()) {
        symbols >= 6 || found.bytes().all(|byte| byte.is_ascii_digit() || b" -".contains(&byte))
    } else {
        lengths.iter().all(|&length| length >= 4)
            || !found.contains([' ', '\n', '\''])
            || !found.contains(char::is_lowercase)
    }
}
