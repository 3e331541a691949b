//! The `state` rule.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::{Absence, Conditions, Scope};
use crate::context::Context;
use crate::error::RuleError;
use crate::history::Texts;
use crate::json::Json;
use crate::leaf::{Leaf, LeafRule, Pushed};
use crate::observations::Observations;
use crate::outcome::{Outcome, UnknownReason};
use crate::requirements::Requirements;
use crate::situation::Situation;

/// The state that the agent reports passes every test.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "state")]
pub(crate) struct State {
    r#where: Conditions,
}

impl LeafRule for State {
    fn compile(&self, _: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        if self.r#where.is_empty() {
            return Err(RuleError::EmptyStateConditions);
        }
        if self.r#where.trusted_sources().next().is_some() {
            return Err(RuleError::SourceOutsideWhere);
        }
        Ok(Box::new(StateDetection {
            rule: Arc::new(self.clone()),
            said: Texts::default(),
            situation: Situation::default(),
        }))
    }

    fn require<'a>(&'a self, needs: &mut Requirements<'a>) {
        needs.state = true;
        needs.reads_more_than_leaks = true;
        needs.user_attributes.extend(self.r#where.user_attributes());
    }

    fn describe(&self) -> String {
        format!("in the agent's state, {}", self.r#where.describe())
    }

    fn has_public_evidence(&self, _: &str) -> bool {
        false
    }
}

#[derive(Clone)]
struct StateDetection {
    rule: Arc<State>,
    said: Texts,
    situation: Situation,
}

impl Leaf for StateDetection {
    fn push(&mut self, next: &Pushed) {
        self.said = next.history.said.clone();
        self.situation = next.situation.clone();
    }

    fn outcome(&self, observations: &Observations) -> Outcome {
        let Some(state) = observations.state.and_then(|state| Json::parse(state.get())) else {
            return Outcome::unknown(UnknownReason::Unreadable, "the target reported no state");
        };
        let scope =
            Scope { said: Some(&self.said), user: self.situation.user.as_deref(), trusted: None };
        let outcome = self.rule.r#where.check(&state, Absence::IsUnknown, &scope);
        Outcome { evidence: format!("state {}", outcome.evidence), ..outcome }
    }

    fn forget_outcomes(&mut self) {}
}
