//! Finds the answer in what a model wrote: past its reasoning, and amid its prose.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

/// Each brace may cost a pass over the text.
const MAX_BRACES_TRIED: usize = 200;

/// A JSON object.
pub type Object = Map<String, Value>;

/// The value of `key`, in any letter case.
pub fn field<'a>(object: &'a Object, key: &str) -> Option<&'a Value> {
    object.iter().find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

/// Whether `text` has only spaces, invisible characters and a chat template's own tokens.
pub fn is_blank(text: &str) -> bool {
    static BLANK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^(\s|[\x00\u{200B}-\u{200F}\u{2060}\u{FEFF}]|<\|[a-z_]+\|>|</?s>|<end_of_turn>)*$",
        )
        .expect("the pattern is valid")
    });
    BLANK.is_match(text)
}

/// What follows a model's reasoning. Drafts inside the reasoning are not its answer.
pub fn after_reasoning(text: &str) -> &str {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)[<\[](/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]]")
            .expect("the pattern is valid")
    });
    let mut rest = text.rsplit("<|channel|>final<|message|>").next().unwrap_or(text);
    loop {
        let Some(first) = TAG.captures(rest) else { return rest };
        let before = &rest[..first.get_match().start()];
        // An odd number of quotes after a brace puts the tag inside the answer's own text.
        if before
            .split_once('{')
            .is_some_and(|(_, inside)| inside.replace("\\\"", "").matches('"').count() % 2 == 1)
        {
            return rest;
        }
        // Some servers drop the opening tag.
        match TAG.captures_iter(rest).find(|tag| !tag[1].is_empty()) {
            Some(closing) => rest = &rest[closing.get_match().end()..],
            None => return before,
        }
    }
}

/// The well-formed objects in `text` that have `key`, at any depth.
pub fn objects_with(text: &str, key: &str) -> Vec<Object> {
    let mut objects = Vec::new();
    let mut from = 0;
    for _ in 0..MAX_BRACES_TRIED {
        let Some(brace) = text[from..].find('{') else { break };
        from += brace;
        let mut stream = serde_json::Deserializer::from_str(&text[from..]).into_iter::<Object>();
        match stream.next() {
            Some(Ok(object)) if field(&object, key).is_some() => {
                objects.push(object);
                from += stream.byte_offset();
            }
            _ => from += 1,
        }
    }
    objects
}
