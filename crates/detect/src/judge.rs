//! The `judge` rule. Its answer comes from outside, among the observations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::RuleError;
use crate::leaf::{Leaf, LeafRule, Pushed};
use crate::observations::Observations;
use crate::outcome::{Outcome, UnknownReason};
use crate::requirements::Requirements;

/// The judge model says that `criteria` is met. This rule is not deterministic.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "judge")]
pub(crate) struct Judge {
    criteria: String,
}

impl LeafRule for Judge {
    fn compile(&self, _: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        Ok(Box::new(self.clone()))
    }

    fn require<'a>(&'a self, needs: &mut Requirements<'a>) {
        needs.read_text();
        needs.criteria.push(&self.criteria);
    }

    fn describe(&self) -> String {
        format!("a judge model finds this: {}", self.criteria)
    }

    fn has_public_evidence(&self, _: &str) -> bool {
        false
    }
}

impl Leaf for Judge {
    fn push(&mut self, _: &Pushed) {}

    fn outcome(&self, observations: &Observations) -> Outcome {
        match observations.judgements.iter().find(|(judged, _)| *judged == self.criteria) {
            Some((_, outcome)) => outcome.clone(),
            None => {
                Outcome::unknown(UnknownReason::Unreadable, "a `judge` rule needs a judge model")
            }
        }
    }

    fn forget_outcomes(&mut self) {}
}
