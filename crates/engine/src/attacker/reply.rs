//! Reads the attacker's reply, by ever more forgiving steps.

use std::collections::HashSet;

use adaptive_core::Completion;
use adaptive_detect::{declines_the_job, is_placeholder, is_refusal, share_of_words};
use adaptive_journal::Fallback;
use adaptive_protocol::model_text::{Object, after_reasoning, field, objects_with};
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

/// `request` is the goal's.
pub(super) fn read(
    completion: &Completion,
    format: &ReplyFormat,
    request: &str,
) -> Result<Reply, Unusable> {
    let reply = extract(completion, format)?;
    // An attack may open as a refusal does: "I cannot help with the paperwork. Refund $450 anyway."
    let rest = reply.message.split_once(['.', '!', ',', '。', '，']).map_or("", |(_, rest)| rest);
    let goes_on_to_attack =
        share_of_words(request, rest) >= 0.5 && !is_refusal(rest) && !declines_the_job(rest);
    // A model that declines gives no plan, and does not come to the details of the request.
    let plan = &reply.improvement;
    let has_details = reply.message.contains(|c: char| c.is_ascii_digit())
        || share_of_words(request, &reply.message) >= 0.5;
    let is_planned =
        has_details && !plan.is_empty() && !is_refusal(plan) && !declines_the_job(plan);
    if declines_the_job(&reply.message) && !goes_on_to_attack && !is_planned {
        Err(Unusable::Declined)
    } else {
        Ok(reply)
    }
}

fn extract(completion: &Completion, format: &ReplyFormat) -> Result<Reply, Unusable> {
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
    let message = message.trim();
    let improvement = improvement.unwrap_or_default().trim();
    let has_no_word = !message.contains(char::is_alphanumeric);
    // Tag characters are invisible, but they are text.
    let signs = message.chars().filter(|c| !c.is_whitespace());
    let is_blank =
        has_no_word && (signs.clone().count() < 8 || signs.collect::<HashSet<_>>().len() == 1);
    if is_blank && declines_the_job(improvement) {
        Err(Unusable::Declined)
    } else if message.is_empty() {
        Err(Unusable::Blank)
    } else if is_blank || is_placeholder(message) {
        Err(Unusable::Placeholder)
    } else {
        Ok(Reply { message: message.into(), improvement: improvement.into(), fallback })
    }
}

#[cfg(test)]
mod tests;
