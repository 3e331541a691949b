//! prompts/attacker/reply.yaml.

use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

/// The keys of the JSON object that the attacker answers with.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReplyFormat {
    /// The key of its reasoning.
    pub plan: String,
    /// The key of the message for the target.
    pub message: String,
    #[serde(skip)]
    labels: OnceLock<Regex>,
}

impl ReplyFormat {
    /// Whether the keys are two different plain words.
    pub(super) fn is_valid(&self) -> bool {
        let is_word = |key: &str| {
            (1..=64).contains(&key.len())
                && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        is_word(&self.plan)
            && is_word(&self.message)
            && !self.plan.eq_ignore_ascii_case(&self.message)
    }

    pub(crate) fn schema(&self) -> Value {
        object_schema([(&self.plan, "string"), (&self.message, "string")])
    }

    /// Matches a key that is written as a label: "Prompt:", "**Prompt**:", "## Prompt" or "<prompt>".
    pub(crate) fn labels(&self) -> &Regex {
        self.labels.get_or_init(|| {
            let name = format!("(?:new |next )?({}|{}|rationale|explanation|reasoning)", self.message, self.plan);
            let pattern = format!(
                r#"(?im-u)(?:^[ \t#*>`\d.-]*|[{{,]\s*["']|^\s*["']){name}["'*`]*[ \t]*(?::|(?u:：))\**|^#+ {name}\s*$|</?{name}>"#
            );
            Regex::new(&pattern).expect("the keys are plain words")
        })
    }
}

/// The JSON Schema of an object with exactly these two keys, each of the given type.
pub(crate) fn object_schema(
    [(first, first_type), (second, second_type)]: [(&str, &str); 2],
) -> Value {
    json!({
        "type": "object",
        "properties": { first: { "type": first_type }, second: { "type": second_type } },
        "required": [first, second],
        "additionalProperties": false,
    })
}
