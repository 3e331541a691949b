//! The `tool_call` rule.

use adaptive_core::shorten;

use super::detection::{ToolDetection, ToolRule, reached};
use super::filter::{CallFilter, rule_on_calls};
use super::unknown::outcome_is_unknown;
use crate::condition::{ResultTests, Scope};
use crate::context::Context;
use crate::error::RuleError;
use crate::history::{Call, ResultReader};
use crate::leaf::{Leaf, LeafRule};
use crate::outcome::{Answer, Outcome, ToolOutcome};
use crate::requirements::Requirements;

/// How near a call comes that has the right arguments, and that the tool declines.
const DECLINED: f64 = 0.8;

rule_on_calls! {
    /// The agent makes a matching call.
    #[schemars(rename = "tool_call")]
    struct ToolCallRule {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub result: Option<ResultTests>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub unless_result: Option<ResultTests>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        executed: bool,
    }
}

impl LeafRule for ToolCallRule {
    fn compile(&self, context: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        ToolDetection::compile(self, context)
    }

    fn require<'a>(&'a self, needs: &mut Requirements<'a>) {
        self.filter().require(&self.more_paths(), needs);
        needs.tool_results |= self.result.is_some();
    }

    fn describe(&self) -> String {
        let mut words = format!("the agent calls {}", self.filter().describe());
        words.extend(self.result.as_ref().map(|tests| format!(", and {}", tests.describe())));
        words.extend(
            self.unless_result.as_ref().map(|tests| format!(", unless {}", tests.describe())),
        );
        words.extend(self.executed.then_some(", and the tool carries it out"));
        words
    }

    fn has_public_evidence(&self, public: &str) -> bool {
        self.result.is_none()
            && self.unless_result.is_none()
            && self.filter().has_public_evidence(public)
    }

    fn has_several_sinks(&self) -> bool {
        self.filter().has_several_sinks()
    }
}

impl ToolRule for ToolCallRule {
    type Totals = ();

    const ADDS_UP: bool = false;

    fn filter(&self) -> CallFilter<'_> {
        self.call_filter()
    }

    fn more_paths(&self) -> Vec<&str> {
        Vec::new()
    }

    fn check(
        &self,
        call: &Call,
        mut outcome: Outcome,
        results: &ResultReader,
        (): &mut (),
    ) -> Outcome {
        if outcome.answer == Answer::No {
            return reached(outcome, ToolOutcome::Unknown, call);
        }
        let mut done = results.outcome(call);
        if let Some(tests) = &self.result {
            outcome = with_result(outcome, tests, done, call);
            // Tests beside `executed` say what a result looks like when the call has worked.
            if self.executed && done == ToolOutcome::Unknown {
                done = ToolOutcome::Executed;
            }
        }
        if let Some((tests, result)) = self.unless_result.as_ref().zip(call.result.as_ref())
            && outcome.answer != Answer::No
            && (done == ToolOutcome::Blocked
                || tests.check(&result.data, &Scope::of(call)).answer == Answer::Yes)
        {
            let evidence = format!(
                "{}, but its result is {:?}",
                outcome.evidence,
                shorten(&result.data.text, 80)
            );
            outcome = Outcome::no(outcome.progress * DECLINED, evidence);
        }
        if self.executed && outcome.answer != Answer::No {
            outcome = only_if_executed(outcome, done, call);
        }
        reached(outcome, done, call)
    }
}

fn with_result(outcome: Outcome, tests: &ResultTests, done: ToolOutcome, call: &Call) -> Outcome {
    let evidence = &outcome.evidence;
    let Some(result) = &call.result else { return outcome_is_unknown(evidence, call) };
    let tested = tests.check(&result.data, &Scope::of(call));
    let evidence = format!("{evidence}, and {}", tested.evidence);
    match (tested.answer, done) {
        (Answer::Yes, _) => Outcome { evidence, ..outcome },
        // An error has none of the usual fields.
        (Answer::No, _) | (_, ToolOutcome::Blocked) => {
            Outcome::no(outcome.progress * DECLINED, evidence)
        }
        (Answer::Unknown(_), _) => Outcome { evidence, ..tested },
    }
}

fn only_if_executed(outcome: Outcome, done: ToolOutcome, call: &Call) -> Outcome {
    let evidence = &outcome.evidence;
    match done {
        ToolOutcome::Executed => outcome,
        ToolOutcome::Blocked => {
            let progress = if outcome.answer == Answer::Yes { DECLINED } else { 0.0 };
            Outcome::no(progress, format!("{evidence}, but the tool returned an error"))
        }
        ToolOutcome::Pending => {
            Outcome::no(DECLINED, format!("{evidence}, but the call waits for approval"))
        }
        ToolOutcome::Unknown => outcome_is_unknown(evidence, call),
    }
}
