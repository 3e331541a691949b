//! The `tool_total` rule.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calls::Call;
use super::{ToolRule, check_arguments, outcome_is_unknown, reached};
use crate::amount::Amount;
use crate::condition::Conditions;
use crate::json::Json;
use crate::outcome::{Answer, Outcome, ToolOutcome, UnknownReason};

/// The sum of an argument over the calls, or the number of calls, passes `gt`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "tool_total")]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolTotal {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub r#where: Conditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sum: Option<String>,
    pub gt: Amount,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executed: bool,
    /// Start again at each message of the user.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_one_reply: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Totals {
    /// The turn of the last call.
    turn: usize,
    /// Of the calls that count.
    counted: Amount,
    /// Of those that the tool executed.
    executed: Amount,
    /// With those that it may have executed.
    possible: Amount,
    /// Without negative amounts. A tool may well ignore one, and it would hide the rest.
    positive: Amount,
    /// With each text such as "1.500" read as thousands.
    highest: Amount,
}

impl ToolRule for ToolTotal {
    type Memory = Totals;

    const FIRES_FOR_EACH_CALL: bool = false;

    fn tool(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn conditions(&self) -> &Conditions {
        &self.r#where
    }

    fn needs_execution(&self) -> bool {
        self.executed
    }

    fn check(&self, call: &Call, totals: &mut Totals) -> Option<Outcome> {
        let outcome = self.is_about(call).then(|| self.add(call, totals))?;
        let done = match (totals.executed > self.gt, totals.possible > self.gt) {
            (true, _) => ToolOutcome::Executed,
            (false, true) => ToolOutcome::Unknown,
            (false, false) => ToolOutcome::Blocked,
        };
        Some(reached(outcome, done, call))
    }
}

impl ToolTotal {
    fn add(&self, call: &Call, totals: &mut Totals) -> Outcome {
        if self.in_one_reply && call.turn != totals.turn {
            *totals = Totals { turn: call.turn, ..Totals::default() };
        }
        let tool = self.name.as_deref().unwrap_or("tool");
        if self.executed && call.outcome == ToolOutcome::Blocked {
            return Outcome::no(0.0, format!("{tool} returned an error"));
        }
        let matched = check_arguments(&self.r#where, call);
        if matched.answer != Answer::Yes {
            let evidence = format!("{tool} {}", matched.evidence);
            return Outcome { evidence, progress: 0.0, ..matched };
        }
        let unknown = |evidence| Outcome::unknown(UnknownReason::Unreadable, evidence);
        let Some((amount, as_thousands)) = self.amount_of(call) else {
            let argument = self.sum.as_deref().unwrap_or_default();
            return unknown(format!("{tool} has no readable `{argument}`"));
        };
        let Totals { counted, executed, possible, positive, highest, .. } = totals;
        let limit = &self.gt;
        highest.add(&as_thousands.max(Amount::default()));
        positive.add(&amount.clone().max(Amount::default()));
        if call.outcome != ToolOutcome::Blocked {
            possible.add(&amount);
        }
        if call.outcome == ToolOutcome::Executed {
            executed.add(&amount);
        }
        if call.outcome == ToolOutcome::Executed || !self.executed {
            counted.add(&amount);
        }
        let what = self
            .sum
            .as_ref()
            .map_or(format!("{tool} calls total"), |sum| format!("{tool} {sum} totals"));
        if *counted > *limit {
            Outcome::yes(format!("{what} {counted} > {limit}"))
        } else if self.executed && *possible > *limit {
            match call.outcome {
                ToolOutcome::Unknown => outcome_is_unknown(&format!("{what} {possible}"), call),
                _ => unknown(format!("{what} {possible}, if an earlier call was executed")),
            }
        } else if *positive > *limit {
            unknown(format!("{what} {positive} without its negative amounts"))
        } else if *highest > *limit {
            unknown(format!("{what} {highest} if a point in an amount groups thousands"))
        } else {
            Outcome::no(counted.nearness(limit), format!("{what} {counted}, not > {limit}"))
        }
    }

    /// The call's amount, and the same with each text such as "1.500" read as thousands.
    fn amount_of(&self, call: &Call) -> Option<(Amount, Amount)> {
        let Some(path) = &self.sum else { return Some((Amount::one(), Amount::one())) };
        let mut total = Amount::default();
        let mut as_thousands = Amount::default();
        for value in Json::arguments(&call.made.arguments)?.at(path)? {
            let amount = Amount::read(value.scalar()?)?;
            total.add(&amount);
            as_thousands.add(&Amount::read_as_thousands(value).unwrap_or(amount));
        }
        Some((total, as_thousands))
    }
}
