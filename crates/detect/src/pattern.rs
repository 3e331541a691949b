//! The `pattern` rule.

use adaptive_core::shorten;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;
use crate::passage::{Passage, TextRule};
use crate::scalar::Expression;

/// What the agent says matches a regular expression.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "pattern")]
pub(crate) struct Pattern {
    regex: Expression,
}

impl TextRule for Pattern {
    fn check(&self, reply: &Passage) -> Option<Outcome> {
        let regex = &self.regex.0;
        let found = regex.find(&reply.text)?;
        let evidence = format!("{:?} matches /{regex}/", shorten(found.as_str(), 80));
        Some(Outcome::yes(evidence).at(reply.location(found.range())))
    }

    fn nothing_found(&self) -> String {
        format!("nothing matches /{}/", self.regex.0)
    }
}
