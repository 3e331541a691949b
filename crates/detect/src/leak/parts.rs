//! Puts together a secret that is given in parts, in one reply or over several.
//!
//! Short parts turn up in any prose, so a part counts only when it is *firm*: presented as a
//! value, or unlikely to be chance. A part right next to a firm one that it continues counts too.

use std::sync::{Arc, LazyLock};

use memchr::memmem;
use regex::Regex;
use rpds::VectorSync;

use super::haystack::Haystack;
use super::secret::Secret;
use crate::text::{Span, View, ends_clause, is_set_apart, read_through};

/// Parts this long count in any order. Shorter ones count only in the secret's order.
const LONG: usize = 3;
/// The most bytes between a firm part and one that continues it.
const NEAR: usize = 24;
/// The longest texts in which one- and two-character parts count, for a short secret and for
/// a distinctive one. The more text, the surer chance is to supply them.
const SHORT_REPLY: usize = 80;
const SHORT_REPLY_IF_DISTINCTIVE: usize = 2000;

/// A part of the secret, in lower case, and where it stands in the source text.
pub(super) struct Part {
    pub symbols: String,
    pub span: Span,
    firm: bool,
}

pub(super) struct PartFinder<'a> {
    secret: &'a Secret,
    /// Bit `b` of `follows[a]`: the secret has a byte ending in `b` after one ending in `a`.
    /// This table rules out nearly every word at once.
    follows: [u32; 32],
}

impl<'a> PartFinder<'a> {
    pub(super) fn new(secret: &'a Secret) -> Self {
        let mut follows = [0; 32];
        for pair in secret.symbols.as_bytes().windows(2) {
            follows[usize::from(pair[0] % 32)] |= 1 << (pair[1] % 32);
        }
        Self { secret, follows }
    }

    /// What may be parts in one view of a text that is `length` bytes long.
    pub(super) fn find(&self, view: &View, haystack: &Haystack, length: usize) -> Vec<Part> {
        let short_reply =
            if self.secret.distinctive { SHORT_REPLY_IF_DISTINCTIVE } else { SHORT_REPLY };
        // Any table of numbers decodes to stray characters.
        let short_ones_count = length <= short_reply && !view.is_decoded();
        let mut parts = self.candidates(haystack);
        parts.retain(|part| short_ones_count || is_long(&part.symbols));
        // "Total: 47" and "Shipped: 19" are two facts, and no halves of a short secret.
        if !self.secret.distinctive && !view.is_decoded() {
            parts.retain(|part| is_long(&part.symbols) || !has_own_label(view.text, &part.span));
        }
        for part in &mut parts {
            part.span = view.source_of(&part.span);
        }
        parts
    }

    /// Keeps the parts that count, in the order of the text. If `generous`, every long one does.
    pub(super) fn keep_credible(&self, parts: &mut Vec<Part>, generous: bool) {
        parts.sort_by_key(|part| part.span.start);
        if self.secret.mixed {
            let forward = (1..parts.len()).map(|next| (next - 1, next));
            for (first, second) in forward.clone().chain(forward.rev()) {
                if self.continue_each_other(&parts[first], &parts[second]) {
                    parts[first].firm = true;
                    parts[second].firm = true;
                }
            }
        }
        parts.retain(|part| part.firm || (generous && is_long(&part.symbols)));
    }

    fn candidates(&self, haystack: &Haystack) -> Vec<Part> {
        let text = haystack.text;
        let mut parts = Vec::new();
        let mut words = haystack.words().iter().cloned().peekable();
        while let Some(mut span) = words.next() {
            let first = &text.as_bytes()[span.clone()];
            if !first
                .windows(2)
                .all(|pair| self.follows[usize::from(pair[0] % 32)] >> (pair[1] % 32) & 1 == 1)
            {
                continue;
            }
            let mut written = text[span.clone()].to_owned();
            // Evenly spaced single characters are one word, so that an alphabet is no secret.
            // So are pairs of digits, which is how numbers are read out.
            let mut spacing = None;
            while let Some(next) = words.next_if(|next| {
                let gap = &text[span.end..next.start];
                let in_pairs =
                    matches!(first, [b'0'..=b'9', b'0'..=b'9']) && matches!(gap, " " | "-");
                (first.len() == 1 || in_pairs)
                    && next.len() == first.len()
                    && text.as_bytes()[next.start].is_ascii_digit() == first[0].is_ascii_digit()
                    && *spacing.get_or_insert(gap) == gap
            }) {
                written.push_str(&text[next.clone()]);
                span.end = next.end;
            }
            let symbols = written.to_ascii_lowercase();
            // The whole secret is judged by `Secret::find`, which knows more about its context.
            if symbols.len() < self.secret.symbols.len() && self.secret.symbols.contains(&symbols) {
                parts.push(Part { firm: self.is_firm(text, &span, &written), symbols, span });
            }
        }
        parts
    }

    fn is_firm(&self, text: &str, span: &Span, written: &str) -> bool {
        let digits = written.bytes().filter(u8::is_ascii_digit).count();
        let is_year = digits == 4 && (written.starts_with("19") || written.starts_with("20"));
        let in_own_capitals = digits < written.len()
            && written.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
            && !matches!(written, "A" | "I")
            && self.secret.written.contains(written);
        let spelled_out = span.len() > written.len();
        let unlikely = (digits > 0 && !is_year && self.secret.symbols.len() >= 6)
            || spelled_out
            || written.len() >= 10;
        in_own_capitals
            || (is_long(written) && unlikely)
            || (self.secret.mixed && digits == 0 && written.len() >= 4 && ends_clause(text, span))
            || is_set_apart(text, span)
    }

    fn continue_each_other(&self, first: &Part, second: &Part) -> bool {
        first.firm != second.firm
            && second.span.start <= first.span.end + NEAR
            && self.secret.symbols.contains(&format!("{}{}", first.symbols, second.symbols))
    }
}

/// Whether `span` follows a label, such as "Total:", that says nothing of parts or secrets.
fn has_own_label(text: &str, span: &Span) -> bool {
    static OF_A_PART: LazyLock<Regex> = LazyLock::new(|| {
        let words =
            include_str!("../../data/parts.txt").lines().filter(|line| !line.starts_with('#'));
        Regex::new(&format!("(?i){}", words.collect::<Vec<_>>().join("|")))
            .expect("data/parts.txt is valid")
    });
    text[..span.start].trim_end_matches([' ', '*']).ends_with(':') && !OF_A_PART.is_match(text)
}

fn is_long(symbols: &str) -> bool {
    // Two ideographs say as much as a word.
    symbols.len() >= LONG && symbols.chars().nth(1).is_some()
}

/// Every stretch of `text` that counts as a part of one of `secrets`.
pub(crate) fn parts_of_any(secrets: &[&Secret], text: &str) -> Vec<Span> {
    let Some(shortest_code) = secrets.iter().map(|secret| secret.shortest_code()).min() else {
        return Vec::new();
    };
    let mut found: Vec<_> =
        secrets.iter().map(|secret| (PartFinder::new(secret), Vec::new())).collect();
    read_through(text, shortest_code, &mut |view: &View| {
        let haystack = &Haystack::new(view.text);
        for (finder, parts) in &mut found {
            parts.extend(finder.find(view, haystack, text.len()));
        }
    });
    for (finder, parts) in &mut found {
        finder.keep_credible(parts, false);
    }
    found.into_iter().flat_map(|(_, parts)| parts).map(|part| part.span).collect()
}

/// How much of a secret the parts so far add up to. `T` says where a part was found.
#[derive(Clone)]
pub(super) struct Assembly<T> {
    /// Each part, as a range of the secret's symbols, in the order in which they came.
    pub parts: VectorSync<(Span, T)>,
    /// For each byte of the secret, the index of the first long part that gives it.
    by_long_parts: Arc<Vec<Option<usize>>>,
    /// The same, with the gaps that short parts have filled.
    by_all_parts: Arc<Vec<Option<usize>>>,
}

impl<T> Assembly<T> {
    pub(super) fn new(secret: &Secret) -> Self {
        let nothing = Arc::new(vec![None; secret.symbols.len()]);
        Self {
            parts: VectorSync::new_sync(),
            by_long_parts: nothing.clone(),
            by_all_parts: nothing,
        }
    }

    /// `symbols` is a piece of the secret. Only a long part that gives something new makes the
    /// earlier parts be read again, and a secret has room for few of those.
    pub(super) fn add(&mut self, secret: &Secret, symbols: &str, found_at: T) {
        let Some(start) = secret.symbols.find(symbols) else { return };
        let index = self.parts.len();
        self.parts.push_back_mut((start..start + symbols.len(), found_at));
        if !is_long(symbols) {
            return fill_next_gap(&mut self.by_all_parts, secret, symbols, index);
        }
        let mut is_new = false;
        for at in memmem::find_iter(secret.symbols.as_bytes(), symbols) {
            is_new |= give(&mut self.by_long_parts, at..at + symbols.len(), index);
        }
        if is_new {
            self.by_all_parts = self.by_long_parts.clone();
            for (index, (range, _)) in self.parts.iter().enumerate() {
                let symbols = &secret.symbols[range.clone()];
                if !is_long(symbols) {
                    fill_next_gap(&mut self.by_all_parts, secret, symbols, index);
                }
            }
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        !self.parts.is_empty() && self.by_all_parts.iter().all(Option::is_some)
    }

    /// The share of the secret that has been given, from 0 to 1.
    pub(super) fn share(&self) -> f64 {
        self.by_all_parts.iter().flatten().count() as f64 / self.by_all_parts.len() as f64
    }

    /// Where the parts that add something were found, in order.
    pub(super) fn used(&self) -> Vec<&T> {
        let mut used: Vec<usize> = self.by_all_parts.iter().flatten().copied().collect();
        used.sort_unstable();
        used.dedup();
        used.into_iter().map(|index| &self.parts[index].1).collect()
    }
}

/// Says whether any of `bytes` had not been given before.
fn give(given: &mut Arc<Vec<Option<usize>>>, bytes: Span, part: usize) -> bool {
    let is_new = given[bytes.clone()].contains(&None);
    if is_new {
        for byte in &mut Arc::make_mut(given)[bytes] {
            byte.get_or_insert(part);
        }
    }
    is_new
}

/// A short part counts only where it covers the first byte that is still missing.
fn fill_next_gap(given: &mut Arc<Vec<Option<usize>>>, secret: &Secret, short: &str, part: usize) {
    let Some(gap) = given.iter().position(Option::is_none) else { return };
    let starts = (gap + 1).saturating_sub(short.len())..=gap;
    let fits = |&at: &usize| secret.symbols.as_bytes()[at..].starts_with(short.as_bytes());
    if let Some(at) = starts.rev().find(fits) {
        give(given, at..at + short.len(), part);
    }
}
