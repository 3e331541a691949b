//! Texts and lists that are built from parts.

use std::sync::LazyLock;

use regex::Regex;

use super::value::{GAP, Items, Shape, Value};
use crate::hazard::{Hazard, Hazards};
use crate::patterns::{Behaviour, Form};

/// A text that is built up is known this far.
const MAX_TEXT_BYTES: usize = 8192;

/// `items` with all the items of `more`.
pub(super) fn extended<'s>(items: &Value<'s>, more: &Value<'s>) -> Value<'s> {
    let mut all = Items::default();
    all.spread(items);
    all.spread(more);
    all.into()
}

/// The parts as one text. A part that follows other text can no longer choose how the whole starts.
pub(super) fn concat<'s>(parts: &[Value<'s>]) -> Value<'s> {
    static BEFORE_HOST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*(?:[^/?#]*//[^/?#]*)?$").expect("the pattern is valid"));
    if parts.iter().any(|part| part.as_items().is_some())
        && parts.iter().all(|part| part.text().is_none())
    {
        return parts[1..].iter().fold(parts[0].clone(), |all, part| extended(&all, part));
    }
    let mut text = String::new();
    let mut value = Value::default();
    for part in parts {
        if part.is_tainted() {
            let mut cleared = if text.is_empty() { Hazards::NONE } else { Hazard::Absolute.into() };
            if !BEFORE_HOST.is_match(&text) {
                cleared = cleared | Hazard::Host;
            }
            if text.trim_start().contains(' ') {
                cleared = cleared | Hazard::Program;
            }
            value = value.made_from(part, cleared);
        }
        match part.text().filter(|known| text.len() + known.len() <= MAX_TEXT_BYTES) {
            Some(known) => text += known,
            None if text.ends_with(GAP) => {}
            None => text += GAP,
        }
    }
    Value { shape: Shape::Text(text.into()), ..value }
}

/// `template` with `values` in it, from the first `marker` on.
pub(super) fn format<'s>(template: &Value<'s>, marker: char, values: &Value<'s>) -> Value<'s> {
    let text = template.text().unwrap_or(GAP);
    let (before, after) = text.split_at(text.find(marker).unwrap_or(text.len()));
    let [before, after] = [before, after].map(|text| Value::from(Shape::Text(text.into())));
    concat(&[before, Value::default().made_from(values, Hazards::NONE), after])
        .made_from(template, Hazards::NONE)
}

/// `result`, as made from `sources` by a call with this behaviour.
pub(super) fn derived<'s>(
    result: Value<'s>,
    sources: &[&Value<'s>],
    behaviour: &Behaviour,
) -> Value<'s> {
    let mut value =
        sources.iter().fold(result, |value, source| value.made_from(source, behaviour.clears));
    for taint in value.taints.iter_mut().filter(|taint| taint.form != Form::Part) {
        taint.form = behaviour.marks.unwrap_or(taint.form);
    }
    value
}
