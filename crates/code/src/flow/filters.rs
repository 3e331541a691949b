//! Which hazards get past a regular expression or a schema. A check is judged by what it lets
//! through, so `^\w+$` clears SQL, and `\w+` with no anchors clears nothing.

use std::sync::LazyLock;

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind, Look};
use serde_json::Value as Json;

use crate::hazard::{Hazard, Hazards};
use crate::patterns::CHECKS;

/// The ends of the text that a match must touch, whatever the pattern says.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Anchors {
    None,
    Start,
    Both,
}

/// The hazards that need something for which `is_stopped` is true.
pub(super) fn stopped(is_stopped: impl Fn(&str) -> bool) -> Hazards {
    let stops_all = |needed: &Vec<String>| needed.iter().all(|text| is_stopped(text));
    let hazards = CHECKS.needs.iter().filter(|(_, needs)| needs.iter().any(stops_all));
    hazards.fold(Hazards::NONE, |all, (hazard, _)| all | *hazard)
}

fn parse(pattern: &str) -> Option<Hir> {
    let pattern = Some(pattern).filter(|pattern| pattern.len() <= 1000)?.replace(r"\Z", r"\z");
    regex_syntax::parse(&pattern).ok()
}

/// The hazards that no text has which `pattern` matches.
pub(super) fn cleared_by_match(pattern: &str, anchors: Anchors) -> Hazards {
    static DOMAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[a-z)]\\\.[a-z(]").expect("the pattern is valid"));
    let Some(hir) = parse(pattern) else { return Hazards::NONE };
    let starts =
        anchors != Anchors::None || hir.properties().look_set_prefix().contains(Look::Start);
    let ends = anchors == Anchors::Both || hir.properties().look_set_suffix().contains(Look::End);
    let mut cleared = Hazards::NONE;
    if starts && ends {
        cleared = stopped(|text| !text.chars().all(|letter| can_match(&hir, letter)));
    }
    if DOMAIN.is_match(pattern) {
        cleared = cleared | if starts { Hazard::Host.into() } else { Hazards::NONE };
        cleared = cleared | if ends { Hazard::Recipient.into() } else { Hazards::NONE };
    }
    cleared
}

/// The hazards that no text has in which `pattern` matches nowhere, or from which its matches are cut.
pub(super) fn cleared_by_no_match(pattern: &str) -> Hazards {
    let Some(hir) = parse(pattern) else { return Hazards::NONE };
    stopped(|text| is_found_in(&hir, text))
}

fn can_match(hir: &Hir, letter: char) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.contains(&(letter as u8)),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().any(|range| (range.start()..=range.end()).contains(&letter))
        }
        HirKind::Class(Class::Bytes(_)) => true,
        other => other.subs().iter().any(|part| can_match(part, letter)),
    }
}

/// Whether `hir` matches in every text that holds `text`.
fn is_found_in(hir: &Hir, text: &str) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => {
            str::from_utf8(&literal.0).is_ok_and(|found| text.contains(found))
        }
        HirKind::Class(_) => text.chars().any(|letter| can_match(hir, letter)),
        HirKind::Repetition(repetition) if repetition.min != 1 => false,
        HirKind::Concat(_) => false,
        other => other.subs().iter().any(|part| is_found_in(part, text)),
    }
}

/// The hazards that a value can have which a framework has checked against `schema`.
pub(super) fn admitted_by_schema(schema: &Json) -> Hazards {
    let has = |key| !schema[key].is_null();
    if has("enum") || has("const") || schema["type"] == "boolean" {
        return Hazards::NONE;
    }
    let mut admitted = Hazards::ALL;
    let is_plain = |format: &str| ["uuid", "date", "date-time"].contains(&format);
    if schema["type"] == "number"
        || schema["type"] == "integer"
        || schema["format"].as_str().is_some_and(is_plain)
    {
        admitted = admitted - Hazards::TEXT;
    }
    if has("maximum") || has("exclusiveMaximum") {
        admitted = admitted - Hazard::Amount;
    }
    admitted
        - schema["pattern"]
            .as_str()
            .map_or(Hazards::NONE, |pattern| cleared_by_match(pattern, Anchors::None))
}
