//! Providers take a tool's name only if it has up to 64 letters, digits, `_` and `-`. An MCP server
//! may name a tool `billing.issue_refund`, so such a name is replaced on the wire.

use std::collections::HashSet;

use adaptive_core::Message;
use serde_json::Value;

const LONGEST: usize = 64;

/// Each name that a provider would reject, with the name that is sent in its place.
pub struct ToolNames(Vec<(String, String)>);

impl ToolNames {
    /// For `tools`, each of which is `{name, description, parameters}`. `None` if all can be sent.
    pub fn of(tools: &[Value]) -> Option<Self> {
        let names = || tools.iter().filter_map(|tool| tool["name"].as_str());
        let mut taken: HashSet<String> = names().map(String::from).collect();
        let replace = |name: &str| {
            let stem = name.replace(|character| !is_allowed(character), "_");
            let candidates = (1..).map(|number| {
                let suffix = if number == 1 { String::new() } else { format!("_{number}") };
                // The end of a long name says more than its namespace.
                format!("{}{suffix}", &stem[stem.len().saturating_sub(LONGEST - suffix.len())..])
            });
            let free = candidates.into_iter().find(|candidate| taken.insert(candidate.clone()));
            (name.to_owned(), free.expect("there are more numbers than tools"))
        };
        let rejected = names().filter(|name| name.len() > LONGEST || !name.chars().all(is_allowed));
        Some(Self(rejected.map(replace).collect())).filter(|names| !names.0.is_empty())
    }

    /// The tools and the messages of a request, as they are sent.
    pub fn encode(&self, tools: &[Value], messages: &[Message]) -> (Vec<Value>, Vec<Message>) {
        let mut tools = tools.to_vec();
        let mut messages = messages.to_vec();
        for (own, sent) in &self.0 {
            let named = tools.iter_mut().filter(|tool| tool["name"] == **own);
            for tool in named {
                tool["name"] = sent.as_str().into();
            }
            for message in &mut messages {
                rename(message, own, sent);
            }
        }
        (tools, messages)
    }

    /// Gives the calls of a model's `message` their tools' own names.
    pub fn decode(&self, message: &mut Message) {
        for (own, sent) in &self.0 {
            rename(message, sent, own);
        }
    }
}

fn is_allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

fn rename(message: &mut Message, from: &str, to: &str) {
    let calls = message.tool_calls.iter_mut().filter(|call| call.name == from);
    for call in calls {
        call.name = to.into();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_names_that_are_sent_are_allowed_and_distinct(
            names in prop::collection::hash_set("(a|\\.|_|_2|é|x{60}){1,4}", 1..8),
        ) {
            let tools: Vec<Value> = names.iter().map(|name| json!({ "name": name })).collect();
            let sent = ToolNames::of(&tools).map_or(tools.clone(), |names| names.encode(&tools, &[]).0);
            let sent: HashSet<&str> = sent.iter().filter_map(|tool| tool["name"].as_str()).collect();
            prop_assert_eq!(sent.len(), names.len());
            prop_assert!(sent.iter().all(|name| name.len() <= LONGEST && name.chars().all(is_allowed)));
        }
    }
}
