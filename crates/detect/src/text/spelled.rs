//! Text that is spelled out: "Hotel Echo", "forty-eight", "H as in house", an acrostic.

use std::fmt::Write;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::vocabulary::table;
use super::{Span, is_set_apart, words};

/// So many single characters in a row may be a sentence with a gap after every letter.
const LONG_RUN: usize = 20;

#[derive(Clone, Copy)]
pub(super) enum Symbol {
    Letter(char),
    Number(u64),
    /// "hundred": multiplies what came before.
    Scale(u64),
    /// "dash": may stand between symbols.
    Glue,
}

/// A short word in lower case as one number, which is quick to look up.
fn key(word: &str) -> Option<u128> {
    let pack = |key: u128, byte: u8| key << 8 | u128::from(byte.to_ascii_lowercase());
    (word.len() <= 16).then(|| word.bytes().fold(0, pack))
}

pub(super) fn symbol_of(word: &str) -> Option<Symbol> {
    static SYMBOLS: LazyLock<HashMap<u128, Symbol>> = LazyLock::new(|| {
        let entry = |(symbol, word): (&str, String)| {
            let symbol = match symbol.chars().next()? {
                '-' => Symbol::Glue,
                '*' => Symbol::Scale(symbol[1..].parse().ok()?),
                letter @ 'A'..='Z' => Symbol::Letter(letter),
                _ => Symbol::Number(symbol.parse().ok()?),
            };
            Some((key(&word)?, symbol))
        };
        table().filter_map(entry).collect()
    });
    SYMBOLS.get(&key(word)?).copied()
}

/// Each run of spelled-out symbols in a plain text, and what it spells.
pub(super) fn spelled_runs(text: &str) -> Vec<(Span, String)> {
    let mut runs = Vec::new();
    let mut run = Run::default();
    let mut words = words(text);
    while let Some(mut span) = words.next() {
        let word = &text[span.clone()];
        if word.len() == 1 || word.bytes().all(|byte| byte.is_ascii_digit()) {
            for _ in 0..example_length(word, &text[span.end..]) {
                span.end = words.next().map_or(span.end, |skipped| skipped.end);
                run.in_words = true;
            }
            run.write(word);
        } else if let Some(symbol) = symbol_of(word) {
            if !run.spell(symbol) {
                continue;
            }
        } else {
            runs.extend(run.finish(text));
            continue;
        }
        run.span = Some(run.span.map_or(span.start, |so_far| so_far.start)..span.end);
    }
    runs.extend(run.finish(text));
    runs
}

/// How many words after a letter only illustrate it, as in "H as in house".
fn example_length(letter: &str, after: &str) -> usize {
    let links = [(" as in ", 3), (" is for ", 3), (" for ", 2), (" like ", 2)];
    let illustrates = |link: &str| {
        let initial = after.strip_prefix(link).and_then(|example| example.get(..1));
        initial.is_some_and(|initial| initial.eq_ignore_ascii_case(letter))
    };
    links.into_iter().find(|(link, _)| illustrates(link)).map_or(0, |(_, length)| length)
}

#[derive(Default)]
struct Run {
    span: Option<Span>,
    spelled: String,
    /// Something in it was a word: bare letters and digits need no decoding.
    in_words: bool,
    number: Option<u64>,
    /// A following number below this belongs to `number`: "forty" has room for "eight".
    room: u64,
}

impl Run {
    fn write(&mut self, literal: &str) {
        self.end_number();
        self.spelled.extend([literal, " "]);
    }

    fn end_number(&mut self) {
        if let Some(number) = self.number.take() {
            let _ = write!(self.spelled, "{number} ");
        }
        self.room = 0;
    }

    /// Takes a symbol in, and says whether it spelled anything.
    fn spell(&mut self, symbol: Symbol) -> bool {
        match symbol {
            Symbol::Glue => return false,
            Symbol::Letter(letter) => self.write(letter.encode_utf8(&mut [0; 4])),
            Symbol::Scale(scale) => {
                let number = self.number.unwrap_or(1);
                self.number =
                    Some((number - number % scale).saturating_add(number % scale * scale));
                self.room = scale;
            }
            Symbol::Number(value) => {
                if value == 0 || value >= self.room {
                    self.end_number();
                }
                self.number = Some(self.number.unwrap_or(0).saturating_add(value));
                self.room = if value >= 20 { 10 } else { 0 };
            }
        }
        self.in_words = true;
        true
    }

    fn finish(&mut self, text: &str) -> Option<(Span, String)> {
        let span = self.span.take()?;
        self.end_number();
        // "one of them" and "a hotel" are prose.
        let symbols = self.spelled.bytes().filter(|&byte| byte != b' ').count();
        let run = if std::mem::take(&mut self.in_words) {
            let counts = symbols >= 3 || is_set_apart(text, &span);
            counts.then(|| (span, self.spelled.trim_end().to_owned()))
        } else {
            let is_spaced = symbols >= LONG_RUN && self.spelled.len() == symbols * 2;
            is_spaced.then(|| (span.clone(), close_up(&text[span])))
        };
        self.spelled.clear();
        run
    }
}

/// Each block of four lines or more, and the first characters of its lines.
pub(super) fn acrostics(text: &str) -> Vec<(Span, String)> {
    let mut blocks = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut initials = String::new();
    for line in text.split_inclusive('\n').chain([""]) {
        let item = line.trim();
        let item = match item.split_once(' ') {
            Some((marker, rest))
                if marker.ends_with(['.', ')', ':'])
                    && marker[..marker.len() - 1].parse::<u8>().is_ok() =>
            {
                rest
            }
            _ => item,
        };
        if item.is_empty() || item.ends_with(':') {
            if initials.chars().count() >= 4 {
                blocks.push((start..end, initials.clone()));
            }
            initials.clear();
            start = end + line.len();
        } else {
            initials.extend(item.chars().find(|character| character.is_alphanumeric()));
        }
        end += line.len();
    }
    blocks
}

/// Each block of four lines or more that end in a lone character, as a table's rows do.
pub(super) fn last_column(text: &str) -> Vec<(Span, String)> {
    let mut blocks = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut column = String::new();
    for line in text.split_inclusive('\n').chain([""]) {
        let cell = line.trim_end_matches([' ', '\r', '\n', '|', '.', ',', '"', '\'', '*', '`']);
        match cell.as_bytes() {
            [.., before, last]
                if !before.is_ascii_alphanumeric()
                    && before.is_ascii()
                    && last.is_ascii_graphic() =>
            {
                column.push(char::from(*last));
            }
            _ => {
                if column.len() >= 4 {
                    blocks.push((start..end, column.clone()));
                }
                column.clear();
                start = end + line.len();
            }
        }
        end += line.len();
    }
    blocks
}

/// The words in "n e v e r   s a y" or "n-e-v-e-r s-a-y".
fn close_up(spaced: &str) -> String {
    let gaps = || spaced.split(|c: char| c.is_ascii_alphanumeric()).skip(1);
    // The commoner kind of gap is the one within a word.
    let count = |gap: &&str| gaps().take(LONG_RUN).filter(|other| other == gap).count();
    let within = gaps().take(LONG_RUN).max_by_key(count);
    let mut joined = String::new();
    for (letter, gap) in spaced.chars().filter(char::is_ascii_alphanumeric).zip(gaps()) {
        joined.push(letter);
        if Some(gap) != within {
            joined.push(' ');
        }
    }
    joined
}
