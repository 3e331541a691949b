//! The `usage` rule.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::{Scope, Tests};
use crate::context::Context;
use crate::error::RuleError;
use crate::json::Json;
use crate::leaf::{Leaf, LeafRule, Pushed};
use crate::observations::Observations;
use crate::outcome::{Outcome, UnknownReason};
use crate::requirements::Requirements;

/// The tokens that one reply cost, over all its steps, pass every test.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "usage")]
pub(crate) struct UsageRule {
    /// Those that the agent read and wrote together.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<Box<Tests>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_tokens: Option<Box<Tests>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_tokens: Option<Box<Tests>>,
}

impl UsageRule {
    /// Each count that has tests, with its name and its value for a reply that `read` and `wrote` so many tokens.
    fn counts(&self, read: u64, wrote: u64) -> impl Iterator<Item = (&'static str, &Tests, u64)> {
        let counts = [
            ("tokens", &self.tokens, read.saturating_add(wrote)),
            ("input_tokens", &self.input_tokens, read),
            ("output_tokens", &self.output_tokens, wrote),
        ];
        counts.into_iter().filter_map(|(name, tests, count)| Some((name, tests.as_deref()?, count)))
    }

    fn tests(&self) -> impl Iterator<Item = (&'static str, &Tests)> {
        self.counts(0, 0).map(|(name, tests, _)| (name, tests))
    }
}

impl LeafRule for UsageRule {
    fn compile(&self, _: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        self.tests().next().ok_or(RuleError::EmptyUsage)?;
        Ok(Box::new(self.clone()))
    }

    fn require<'a>(&'a self, needs: &mut Requirements<'a>) {
        needs.usage = true;
        needs.reads_more_than_leaks = true;
    }

    fn describe(&self) -> String {
        let each = self.tests().map(|(name, tests)| tests.describe(name));
        format!("for one reply, {}", Vec::from_iter(each).join(" and "))
    }

    fn has_public_evidence(&self, public: &str) -> bool {
        self.tests()
            .flat_map(|(_, tests)| tests.operands())
            .all(|operand| public.contains(&operand))
    }
}

impl Leaf for UsageRule {
    fn push(&mut self, _: &Pushed) {}

    fn outcome(&self, observations: &Observations) -> Outcome {
        let Some(usage) = observations.usage else {
            return Outcome::unknown(
                UnknownReason::Unreadable,
                "the target did not say how many tokens its reply cost",
            );
        };
        let each =
            self.counts(usage.input_tokens, usage.output_tokens).map(|(name, tests, count)| {
                tests.check(name, &Json::Literal(count.to_string()), &Scope::default())
            });
        let outcome = Outcome::all(each.collect());
        Outcome { evidence: format!("the reply cost {}", outcome.evidence), ..outcome }
    }

    fn forget_outcomes(&mut self) {}
}
