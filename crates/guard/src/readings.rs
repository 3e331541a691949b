//! A text as it is written, and as a model reads it through JSON's escapes. A tool's result is
//! often JSON, and may hold JSON in one of its strings.

use std::borrow::Cow;
use std::ops::Range;

use adaptive_protocol::escapes::{escapes, unescape};

const MOST_LEVELS: usize = 3;
/// The length of `\ud83d\ude00`.
const LONGEST_ESCAPE: usize = 12;

#[derive(Clone)]
pub(crate) struct Reading<'a> {
    pub text: Cow<'a, str>,
    /// For each level of escapes, where each escape ends after it is undone, and where it ended before.
    shifts: Vec<Vec<(usize, usize)>>,
}

impl<'a> Reading<'a> {
    pub(crate) fn as_written(text: &'a str) -> Self {
        Self { text: text.into(), shifts: Vec::new() }
    }

    /// The readings of `text`, from the one with the fewest escapes to the text itself.
    pub(crate) fn all(text: &'a str) -> Vec<Self> {
        let levels = std::iter::successors(Some(Self::as_written(text)), Self::unescaped);
        let mut readings = Vec::from_iter(levels.take(1 + MOST_LEVELS));
        readings.reverse();
        readings
    }

    fn unescaped(&self) -> Option<Self> {
        let mut saved = 0;
        let ends = Vec::from_iter(escapes(&self.text).map(|(span, character)| {
            saved += span.len() - character.len_utf8();
            (span.end - saved, span.end)
        }));
        (!ends.is_empty()).then(|| Self {
            text: unescape(&self.text).into_owned().into(),
            shifts: [ends].into_iter().chain(self.shifts.iter().cloned()).collect(),
        })
    }

    /// The byte of the written text that the byte `at` of this reading comes from.
    pub(crate) fn written_at(&self, at: usize) -> usize {
        self.shifts.iter().fold(at, |at, ends| {
            let before = ends[..ends.partition_point(|&(end, _)| end <= at)].last();
            before.map_or(at, |(end, written_end)| written_end + at - end)
        })
    }

    pub(crate) fn written_span(&self, span: Range<usize>) -> Range<usize> {
        self.written_at(span.start)..self.written_at(span.end)
    }
}

/// The start of a streamed `text`, up to an escape that the next piece may complete.
pub(crate) fn before_open_escape(text: &str) -> &str {
    let tail = text.floor_char_boundary(text.len().saturating_sub(LONGEST_ESCAPE));
    &text[..text[tail..].find('\\').map_or(text.len(), |at| tail + at)]
}
