//! Puts marks in place of the stretches of a text. A text that is JSON stays JSON.

use std::ops::Range;

use adaptive_protocol::escapes::escapes;
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::{Edit, Field};

/// One stretch to replace.
pub(crate) struct Stretch {
    pub span: Range<usize>,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Prose,
    JsonString,
    /// The mark needs quotes here.
    JsonNumber,
}

impl Stretch {
    pub(crate) fn marked(self, mark: &str) -> Edit {
        let text =
            if self.place == Place::JsonNumber { format!("\"{mark}\"") } else { mark.into() };
        Edit { span: self.span, text }
    }
}

/// What to replace in `text` to take `spans` out. In JSON, that is a part of a string or a whole number.
pub(crate) fn stretches(text: &str, spans: Vec<Range<usize>>) -> Vec<Stretch> {
    let spans = merged(spans);
    let is_part = spans.first().is_some_and(|span| span.len() < text.len());
    let may_be_json = is_part && text.trim_start().starts_with(['{', '[', '"']);
    let Some(json) = may_be_json.then(|| Node::parse(text).ok()).flatten() else {
        return spans.into_iter().map(|span| Stretch { span, place: Place::Prose }).collect();
    };
    let mut stretches = Vec::new();
    for leaf in json.leaves() {
        let whole = leaf.span();
        if leaf.is_string() {
            let inside = whole.start + 1..whole.end - 1;
            let own = with_whole_escapes(&text[inside.clone()], within(&spans, &inside));
            let placed =
                own.into_iter().map(|span| inside.start + span.start..inside.start + span.end);
            stretches.extend(placed.map(|span| Stretch { span, place: Place::JsonString }));
        } else if !within(&spans, &whole).is_empty() {
            stretches.push(Stretch { span: whole, place: Place::JsonNumber });
        }
    }
    stretches
}

fn with_whole_escapes(written: &str, spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    if spans.is_empty() {
        return spans;
    }
    let cut = escapes(written)
        .map(|(escape, _)| escape)
        .filter(|escape| !within(&spans, escape).is_empty());
    merged(cut.chain(spans.iter().cloned()).collect())
}

/// The parts of `spans`, which are in order, that lie in `range`. Each is counted from the start of `range`.
pub(crate) fn within(spans: &[Range<usize>], range: &Range<usize>) -> Vec<Range<usize>> {
    let later = &spans[spans.partition_point(|span| span.end <= range.start)..];
    let own = later.iter().take_while(|span| span.start < range.end);
    let clipped = own.map(|span| {
        span.start.max(range.start) - range.start..span.end.min(range.end) - range.start
    });
    clipped.filter(|span| !span.is_empty()).collect()
}

/// `spans` in order, with those that touch joined.
pub(crate) fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}

/// The texts of `fields` as the guards read them together, a line for each.
pub fn joined<'a>(fields: impl IntoIterator<Item = &'a Field>) -> String {
    Vec::from_iter(fields.into_iter().map(Field::text)).join("\n")
}

/// Gives each of `fields` its share of the `spans` in their [`joined`] text.
pub(crate) fn shares<'a>(
    fields: impl IntoIterator<Item = &'a Field>,
    spans: &[Range<usize>],
) -> Vec<Vec<Range<usize>>> {
    let mut start = 0;
    let share = |field: &Field| {
        let range = start..start + field.text().len();
        start = range.end + 1;
        within(spans, &range)
    };
    fields.into_iter().map(share).collect()
}
