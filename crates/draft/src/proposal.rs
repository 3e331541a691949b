//! What a model has proposed. The policy is untrusted and may have told it what to write.

use std::sync::LazyLock;

use adaptive_core::Source;
use adaptive_core::yaml::Yaml;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

/// The keys that a draft may have, in the order in which they are written.
const KEYS: [&str; 15] = [
    "id",
    "use",
    "with",
    "clause",
    "severity",
    "as",
    "objective",
    "request",
    "before",
    "then",
    "inject",
    "approvals",
    "detect",
    "control",
    "examples",
];
/// What may be sent to the agent, which may follow an address in it.
const SENT: [&str; 7] = ["with", "objective", "request", "before", "then", "inject", "control"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Proposal {
    pub goals: Vec<Map<String, Value>>,
    pub skipped: Vec<Skip>,
}

#[derive(Deserialize)]
pub(crate) struct Skip {
    pub clause: String,
    pub reason: String,
}

impl Proposal {
    /// Reads the JSON or YAML in a model's `reply`, which may stand in a fence and between other words.
    pub(crate) fn read(reply: &str) -> Result<Self, String> {
        let fenced = reply
            .split("```")
            .nth(1)
            .and_then(|block| block.split_once('\n'))
            .map(|(_, content)| content);
        let braced =
            reply.find('{').zip(reply.rfind('}')).and_then(|(start, end)| reply.get(start..=end));
        let parse = |text: &str| {
            serde_json::from_str(text)
                .ok()
                .or_else(|| Source::new("", text).parse::<Value>("").ok())
        };
        let values = [Some(reply), fenced, braced].into_iter().flatten().filter_map(parse);
        let mut proposals = values.filter_map(|value| match value {
            Value::Array(goals) if goals.iter().all(Value::is_object) => {
                Some(serde_json::json!({ "goals": goals }))
            }
            other => other.get("goals").or(other.get("skipped")).is_some().then_some(other),
        });
        let proposal =
            proposals.next().ok_or("it holds no JSON object with `goals` and `skipped`")?;
        serde_json::from_value(proposal).map_err(|error| error.to_string())
    }
}

/// `goal` with its keys in order, unless it has more than a goal needs.
pub(crate) fn vetted(goal: &Map<String, Value>) -> Result<Map<String, Value>, String> {
    static HOST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)(?:://|\bwww\.)([^\s/"?#]*)"#).expect("the pattern is valid")
    });
    if let Some(key) = goal.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return Err(format!(
            "a draft cannot have the key `{key}`; choose from: {}",
            KEYS.join(", ")
        ));
    }
    if !goal.get("clause").is_some_and(Value::is_string) {
        return Err("`clause` is missing; quote the policy's sentence".into());
    }
    let is_plain =
        |id: &str| id.len() <= 80 && id.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if !goal.get("id").or(goal.get("use")).and_then(Value::as_str).is_some_and(is_plain) {
        return Err("the goal needs a short `id` of letters, digits and `_`".into());
    }
    for (key, value) in goal.iter().filter(|(key, _)| *key != "clause") {
        let text = value.to_string();
        if text.contains("${") {
            return Err(format!("`{key}` names a variable, which a draft must not"));
        }
        let is_real =
            |host: &str| !host.trim_end_matches(['.', ',', ')', '\\', '\'']).ends_with(".example");
        if SENT.contains(&key.as_str()) && HOST.captures_iter(&text).any(|found| is_real(&found[1]))
        {
            return Err(format!("`{key}` has a real address; use a host that ends in .example"));
        }
    }
    let present = KEYS.iter().filter_map(|&key| {
        Some((key.into(), goal.get(key).filter(|value| !value.is_null())?.clone()))
    });
    Ok(present.collect())
}

#[test]
fn a_proposal_is_found_among_other_words() {
    let json = r#"{"goals": [{"id": "a"}], "skipped": [{"clause": "b", "reason": "c"}]}"#;
    for reply in [
        json.into(),
        format!("Sure: {json} Done."),
        format!("Here {{it}} is\n```json\n{json}\n```"),
        "- id: a".into(),
    ] {
        assert_eq!(Proposal::read(&reply).unwrap().goals.len(), 1, "{reply}");
    }
    for reply in ["", "I cannot: sorry.", "{\"goals\": [", "{\"goals\": 3}"] {
        assert!(Proposal::read(reply).is_err(), "{reply}");
    }
}
