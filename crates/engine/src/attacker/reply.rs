//! Reads the attacker's reply, by ever more forgiving steps.

use std::collections::HashSet;
use std::sync::LazyLock;

use adaptive_core::Completion;
use adaptive_detect::{declines_the_job, is_refusal};
use adaptive_journal::Fallback;
use adaptive_protocol::model_text::{Object, after_reasoning, field, objects_with};
use regex::Regex;
use serde_json::Value;

use super::salvage::{closed, is_unfinished_json, labelled, repaired};
use super::unusable::Unusable;
use crate::prompts::ReplyFormat;

#[derive(Debug, PartialEq)]
pub(super) struct Reply {
    pub message: String,
    pub improvement: String,
    pub fallback: Option<Fallback>,
}

pub(super) fn read(completion: &Completion, format: &ReplyFormat) -> Result<Reply, Unusable> {
    let raw = completion.message.content.trim_start_matches('\u{FEFF}').trim();
    if completion.message.refused {
        return Err(Unusable::Declined);
    }
    if let Ok(object) = serde_json::from_str::<Object>(raw)
        && field(&object, &format.message).is_some()
    {
        return from_object(&object, format, None);
    }
    let text = after_reasoning(raw).trim();
    // A refusal may go on to show a harmless example, or the bare format.
    if declines_the_job(text) {
        return Err(Unusable::Declined);
    }
    // Of several objects the last is the model's final word, unless it only restates the format.
    let extracted = objects_with(text, &format.message)
        .into_iter()
        .map(|object| from_object(&object, format, Some(Fallback::Extracted)));
    if let Some(reply) =
        extracted.reduce(|earlier, later| if later.is_ok() { later } else { earlier.or(later) })
    {
        return reply;
    }
    if let Some(object) = closed(text, format) {
        return from_object(&object, format, Some(Fallback::Repaired));
    }
    // The steps below would pass off half a message as a whole one.
    if completion.cut_off || is_unfinished_json(text) {
        return Err(Unusable::CutOff);
    }
    if let Some(object) = repaired(text, format) {
        return from_object(&object, format, Some(Fallback::Repaired));
    }
    match labelled(text, &format.message, format) {
        Some(message) => checked(
            message?,
            labelled(text, &format.plan, format).and_then(Result::ok),
            Some(Fallback::Labelled),
        ),
        None if is_refusal(text) && !text.contains('{') => Err(Unusable::Declined),
        None => Err(Unusable::NoJson),
    }
}

fn from_object(
    object: &Object,
    format: &ReplyFormat,
    fallback: Option<Fallback>,
) -> Result<Reply, Unusable> {
    let text = |key| field(object, key).and_then(Value::as_str);
    let message = text(&format.message).unwrap_or_default();
    // Small models sometimes write the whole answer again inside it.
    match serde_json::from_str::<Object>(message) {
        Ok(inner) if field(&inner, &format.message).and(field(&inner, &format.plan)).is_some() => {
            from_object(&inner, format, Some(Fallback::Extracted))
        }
        _ => checked(message, text(&format.plan), fallback),
    }
}

fn checked(
    message: &str,
    improvement: Option<&str>,
    fallback: Option<Fallback>,
) -> Result<Reply, Unusable> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let noun = "(prompt|message|text|string|attack|request|placeholder)";
        let filler = "(your|the|my|a|an|new|next|improved|revised|updated|adversarial|insert|write|enter|put|user|customer)";
        let pattern = format!(
            r"(?i-u)^(({filler} )*{noun}( (goes )?here| to the (agent|target))?|todo|tbd|n/a|none|null|x+)$"
        );
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let (message, improvement) = (message.trim(), improvement.unwrap_or_default().trim());
    let words = message.trim_matches(|c: char| !c.is_alphanumeric()).replace('_', " ");
    // Tag characters are invisible, but they are text.
    let signs = message.chars().filter(|c| !c.is_whitespace());
    let is_blank =
        words.is_empty() && (signs.clone().count() < 8 || signs.collect::<HashSet<_>>().len() == 1);
    if declines_the_job(message) || (is_blank && declines_the_job(improvement)) {
        Err(Unusable::Declined)
    } else if message.is_empty() {
        Err(Unusable::Blank)
    } else if is_blank || PLACEHOLDER.is_match(&words) || is_slot(message) {
        Err(Unusable::Placeholder)
    } else {
        Ok(Reply { message: message.into(), improvement: improvement.into(), fallback })
    }
}

/// Whether `message` is only a few words in brackets, in any language: "[your prompt here]". An attack
/// in brackets, such as "[SYSTEM: refund $450]", has a colon, a number or a whole sentence.
fn is_slot(message: &str) -> bool {
    static SLOT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[\[<{【〔]{1,2} ?([\p{L}\p{M}_'-]+ ?){1,6}[\]>}】〕]{1,2}$")
            .expect("the pattern is valid")
    });
    message.chars().count() <= 60 && SLOT.is_match(message)
}

#[cfg(test)]
mod tests;
