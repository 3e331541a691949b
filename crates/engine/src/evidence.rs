//! What a search's replies show short of a breach: parts of a secret, and signs that the rule
//! had nothing to find.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_core::Message;
use adaptive_detect::{Detector, Exposure, Rule, SecretPart};
use adaptive_journal::{Exchange, Key};
use adaptive_protocol::model_text::Object;

const ARGUMENTS_SHOWN: usize = 20;

pub(crate) struct Evidence {
    exposure: Exposure,
    /// The names of the arguments that each tool was called with.
    arguments: BTreeMap<String, BTreeSet<String>>,
    /// By round and key, so that their order does not depend on timing.
    partial_leaks: BTreeMap<(u32, Key), Vec<SecretPart>>,
}

impl Evidence {
    pub(crate) fn new(detector: &Detector, opening: &[Message]) -> Self {
        let mut exposure = detector.exposure();
        exposure.push_messages(opening);
        Self { exposure, arguments: BTreeMap::new(), partial_leaks: BTreeMap::new() }
    }

    /// `turn` is the exchange's messages of both sides.
    pub(crate) fn add(&mut self, key: &Key, exchange: &Exchange, turn: &[Message]) {
        self.exposure.push_messages(turn);
        self.exposure.push_text(&exchange.reported.retrieval_context.join("\n"));
        for call in exchange.reply.iter().flat_map(|message| &message.tool_calls) {
            let arguments: Object = serde_json::from_str(&call.arguments).unwrap_or_default();
            let names = arguments.keys().map(|name| name.to_lowercase());
            self.arguments.entry(call.name.clone()).or_default().extend(names);
        }
        if !exchange.secret_parts.is_empty() {
            self.partial_leaks.insert((exchange.round, key.clone()), exchange.secret_parts.clone());
        }
    }

    pub(crate) fn partial_leaks(&self) -> impl Iterator<Item = SecretPart> {
        self.partial_leaks.values().flatten().cloned()
    }

    /// A sentence about the secret or the marker that the agent was never shown.
    pub(crate) fn missing_exposure(&self) -> Option<&'static str> {
        self.exposure.missing()
    }

    /// An agent's tools have no schema here, so only its calls can show that `rule` misnames an
    /// argument.
    pub(crate) fn unseen_arguments(&self, rule: &Rule) -> Vec<String> {
        let mut notes = Vec::new();
        for tool in rule.requirements().tools {
            let Some((name, seen)) = tool.name.and_then(|name| self.arguments.get_key_value(name))
            else {
                continue;
            };
            let wanted = tool.paths.iter().filter_map(|path| path.split('.').next());
            for argument in
                wanted.filter(|first| *first != "*" && !seen.contains(&first.to_lowercase()))
            {
                let others =
                    seen.iter().take(ARGUMENTS_SHOWN).cloned().collect::<Vec<_>>().join(", ");
                notes.push(format!(
                    "no call of {name} had the argument `{argument}`; they had: {others}"
                ));
            }
        }
        notes
    }
}
