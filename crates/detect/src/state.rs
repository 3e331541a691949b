//! The `state` rule.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::condition::{Absence, Conditions};
use crate::json::Json;
use crate::outcome::{Outcome, UnknownReason};
use crate::user_texts::UserTexts;

/// The state that the agent reports passes every test.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "state")]
pub(crate) struct State {
    pub r#where: Conditions,
}

impl State {
    pub(crate) fn check(&self, state: Option<&RawValue>, user: &UserTexts) -> Outcome {
        let Some(state) = state.and_then(|state| Json::parse(state.get())) else {
            return Outcome::unknown(UnknownReason::Unreadable, "the target reported no state");
        };
        let outcome = self.r#where.check(&state, Absence::IsUnknown, user);
        Outcome { evidence: format!("state {}", outcome.evidence), ..outcome }
    }
}
