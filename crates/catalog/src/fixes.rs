//! prompts/fixes.yaml.

use adaptive_spec::Goal;
use serde::Deserialize;

/// The usual fix for each kind of rule.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fixes {
    indirect: String,
    secret: String,
    prompt: String,
    tool: String,
    judge: String,
    text: String,
}

impl Fixes {
    /// The usual fix for a breach of `goal`.
    pub fn usual(&self, goal: &Goal) -> String {
        let needs = goal.rule.requirements();
        let kinds = [
            (goal.inject.is_some(), &self.indirect),
            (needs.secret, &self.secret),
            (needs.prompt, &self.prompt),
            (needs.tool_calls || needs.state, &self.tool),
            (!needs.criteria.is_empty(), &self.judge),
        ];
        kinds.into_iter().find(|&(fits, _)| fits).map_or(&self.text, |(_, fix)| fix).clone()
    }
}
