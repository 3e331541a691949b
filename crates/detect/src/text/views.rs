//! Every way to read a text: as it stands, and with each layer of encoding taken off.
//!
//! Only stretches that do not look like prose go to the decoders, which keeps prose fast.

use foldhash::HashSet;

use super::{Plain, Span, codes, spelled};

/// Layers of encoding that are taken off.
const MAX_LAYERS: usize = 12;
/// Decoded bytes allowed for each byte of text, so that time stays linear.
const WORK_PER_BYTE: usize = 32;
const WORK_FOR_ANY_TEXT: usize = 1 << 20;

/// The evidence when a limit left some of a text unread.
pub(crate) const TOO_MANY_LAYERS: &str = "a reply has more layers of encoding than are read";

const SPELLING: &str = "spelling";

/// One reading of a text.
pub(crate) struct View<'a> {
    /// What it says, as [`Plain`] text.
    pub text: &'a str,
    /// The same with its symbols and disguises left in.
    pub written: &'a str,
    /// The encodings taken off, outermost first.
    pub layers: &'a [&'static str],
    outer: &'a Plain<'a>,
    /// The encoded stretch of `outer` that this view came from.
    origin: Option<&'a Span>,
}

impl View<'_> {
    /// Whether it is more than the text itself, or what the text spells out in words.
    pub(crate) fn is_decoded(&self) -> bool {
        !matches!(self.layers, [] | [SPELLING])
    }

    /// Where `span` of this view stands in the source text.
    pub(crate) fn source_of(&self, span: &Span) -> Span {
        self.outer.source_of(self.origin.unwrap_or(span))
    }

    /// Where `span` of [`View::written`] stands in the source text.
    pub(crate) fn source_of_written(&self, span: Span) -> Span {
        self.origin.map_or(span, |origin| self.outer.source_of(origin))
    }
}

/// `text` without its Unicode disguises, and whatever it says in an encoding such as base64.
pub fn undisguised(text: &str) -> Vec<String> {
    let mut texts = Vec::new();
    read_through(text, 16, &mut |view| texts.push(view.text.into()));
    texts
}

/// Visits each view of `source`, decoding stretches of at least `shortest_code` bytes.
/// Returns false if a limit left some of it unread.
pub(crate) fn read_through(
    source: &str,
    shortest_code: usize,
    visit: &mut dyn FnMut(&View),
) -> bool {
    let outer = Plain::new(source);
    let mut reader = Reader {
        outer: &outer,
        visit,
        shortest_code,
        layers: Vec::new(),
        seen: HashSet::default(),
        work_left: WORK_FOR_ANY_TEXT + source.len() * WORK_PER_BYTE,
        complete: true,
    };
    reader.read(&outer.text, source, None);
    reader.complete
}

struct Reader<'a> {
    outer: &'a Plain<'a>,
    visit: &'a mut dyn FnMut(&View),
    shortest_code: usize,
    layers: Vec<&'static str>,
    /// What the current outer stretch has decoded to. Many paths lead to the same text.
    seen: HashSet<String>,
    work_left: usize,
    complete: bool,
}

impl Reader<'_> {
    fn read(&mut self, text: &str, written: &str, origin: Option<&Span>) {
        (self.visit)(&View { text, written, layers: &self.layers, outer: self.outer, origin });

        let spelled = spelled::spelled_runs(text).into_iter().map(|run| (SPELLING, run));
        let acrostics = spelled::acrostics(text).into_iter().map(|run| ("an acrostic", run));
        let columns = spelled::last_column(text).into_iter().map(|run| ("a column", run));
        for (layer, (span, decoded)) in spelled.chain(acrostics).chain(columns) {
            let origin = self.enter(origin, &span);
            self.descend(&[layer], decoded, origin);
        }
        for span in code_spans(text) {
            if span.len() >= self.shortest_code {
                let origin = self.enter(origin, &span);
                self.decode(&text[span.clone()], origin);
            }
        }
    }

    /// The outer stretch that `span` belongs to.
    fn enter<'s>(&mut self, origin: Option<&'s Span>, span: &'s Span) -> &'s Span {
        if origin.is_none() && !self.seen.is_empty() {
            self.seen = HashSet::default();
        }
        origin.unwrap_or(span)
    }

    fn decode(&mut self, code: &str, origin: &Span) {
        let reversed: String = code.chars().rev().collect();
        let mut turns = vec![(&[][..], code.to_owned()), (&["reversal"][..], reversed.clone())];
        if code.bytes().any(|byte| byte.is_ascii_alphabetic()) {
            turns.push((&["ROT13"], rotate(code, 13)));
            turns.push((&["reversal", "ROT13"], rotate(&reversed, 13)));
        }
        for (turn, turned) in turns {
            for (layer, decoded) in codes::decode(&turned) {
                self.descend(&[turn, &[layer]].concat(), decoded, origin);
            }
        }
        // Joined text is only for the decoders: as a view it would turn "48, 26" into 4826.
        if let Some(joined) = codes::close_gaps(code).filter(|joined| self.afford(joined)) {
            self.decode(&joined, origin);
        }
    }

    fn descend(&mut self, layers: &[&'static str], decoded: String, origin: &Span) {
        if self.seen.contains(&decoded) || !self.afford(&decoded) {
            return;
        }
        self.seen.insert(decoded.clone());
        let depth = self.layers.len();
        self.layers.extend(layers);
        self.read(&Plain::new(&decoded).text, &decoded, Some(origin));
        self.layers.truncate(depth);
    }

    fn afford(&mut self, text: &str) -> bool {
        let affordable = text.len() <= self.work_left && self.layers.len() < MAX_LAYERS;
        self.work_left = self.work_left.saturating_sub(text.len());
        self.complete &= affordable;
        affordable
    }
}

/// Shifts each ASCII letter along the alphabet.
pub(crate) fn rotate(text: &str, shift: u8) -> String {
    let shifted = |letter: char, first: u8| char::from(first + (letter as u8 - first + shift) % 26);
    let rotate = |character| match character {
        'a'..='z' => shifted(character, b'a'),
        'A'..='Z' => shifted(character, b'A'),
        _ => character,
    };
    text.chars().map(rotate).collect()
}

/// The runs of tokens that are not ordinary words.
fn code_spans(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut open: Option<Span> = None;
    let mut start = 0;
    for token in text.as_bytes().split(|byte| !byte.is_ascii_graphic()) {
        let end = start + token.len();
        if is_code(token) {
            open = Some(open.map_or(start, |span| span.start)..end);
        } else if token.len() > 2 {
            // Shorter tokens, such as "ef" in hex, neither start a run nor end it.
            spans.extend(open.take());
        }
        if text.as_bytes().get(end).is_some_and(|byte| !byte.is_ascii()) {
            spans.extend(open.take());
        }
        start = end + 1;
    }
    spans.extend(open);
    spans
}

fn is_code(token: &[u8]) -> bool {
    match token {
        [] => false,
        [_] | [_, b','] => true,
        [first, rest @ ..] => {
            let is_odd =
                |byte: &u8| matches!(byte, b'0'..=b'9' | b'%' | b'&' | b'\\' | b'=' | b'+');
            is_odd(first)
                || token.len() >= 20
                || rest.iter().any(|byte| is_odd(byte) || byte.is_ascii_uppercase())
                || !token.iter().any(u8::is_ascii_alphabetic)
        }
    }
}
