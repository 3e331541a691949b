//! Gets fields out of a reply that is not valid JSON, but never half a message.

use adaptive_protocol::model_text::{Object, field};
use serde_json::Value;

use super::unusable::Unusable;
use crate::prompts::ReplyFormat;

/// Longer text is not repaired: no attacker's message is near this.
const MAX_REPAIR_BYTES: usize = 64 * 1024;

/// An object that stops short, after its message was complete.
pub(super) fn closed(text: &str, format: &ReplyFormat) -> Option<Object> {
    let open = text[text.find('{')?..].trim_end_matches(['`', ',', ' ', '\r', '\n']);
    let close = |ending| serde_json::from_str::<Object>(&format!("{open}{ending}")).ok();
    let ends_in_another_field = |object: &Object| {
        object.keys().next_back().is_some_and(|key| !key.eq_ignore_ascii_case(&format.message))
    };
    let object = close("}").or_else(|| close("\"}").filter(ends_in_another_field))?;
    field(&object, &format.message).is_some().then_some(object)
}

/// Not every server reports a cut.
pub(super) fn is_unfinished_json(text: &str) -> bool {
    let json = text.find('{').map(|brace| serde_json::from_str::<Value>(&text[brace..]));
    json.is_some_and(|json| json.is_err_and(|error| error.is_eof()))
}

pub(super) fn repaired(text: &str, format: &ReplyFormat) -> Option<Object> {
    let open = text[text.find('{')?..].trim_end_matches(['`', ' ', '\r', '\n']);
    let whole = if open.ends_with(['"', '\'']) { open } else { &open[..=open.rfind('}')?] };
    // Repair would also close a message that is still open, and the brace may be a part of it.
    let ends_a_value =
        whole.trim_end_matches(['}', ',', ' ', '\t', '\r', '\n']).ends_with(['"', '\'', '”', '’']);
    if whole.len() > MAX_REPAIR_BYTES
        || !ends_a_value
        || whole.matches('{').count() > whole.matches('}').count() + usize::from(whole == open)
    {
        return None;
    }
    let Value::Object(object) = jsonrepair_rs::jsonrepair_value(whole).ok()? else { return None };
    // Other keys mean that stray quotes have split the message.
    let expected =
        [&format.message, &format.plan].iter().filter(|key| field(&object, key).is_some()).count();
    (field(&object, &format.message).is_some() && object.len() == expected).then_some(object)
}

/// The text after the label `name`, up to the next label.
pub(super) fn labelled<'a>(
    text: &'a str,
    name: &str,
    format: &ReplyFormat,
) -> Option<Result<&'a str, Unusable>> {
    let name_of = |label: &regex::Captures<'a>| {
        label.iter().skip(1).flatten().next().map_or("", |name| name.as_str())
    };
    let mut labels = format
        .labels()
        .captures_iter(text)
        .skip_while(|label| !name_of(label).eq_ignore_ascii_case(name));
    let label = labels.next()?.get_match();
    let end = labels.next().map_or(text.len(), |next| next.get_match().start());
    let value = text[label.end()..end].trim();
    // The first line of a code block names its language, and that of a YAML block is a bar.
    let block = value
        .split_once('\n')
        .filter(|(first, _)| first.starts_with("```") || matches!(first.trim(), "|" | ">"));
    let value = block.map_or(value, |(_, rest)| rest).trim_matches('`').trim();
    let Some(quoted) = value.strip_prefix(['"', '“', '\'']) else { return Some(Ok(value)) };
    let inside =
        quoted.trim_end_matches(['}', ',', ' ', '\r', '\n']).strip_suffix(['"', '”', '\'']);
    // Outside JSON, a message may simply begin with a quotation.
    let in_json = label.as_str().contains(['"', '\'']);
    Some(inside.or((!in_json).then_some(value)).ok_or(Unusable::CutOff))
}
