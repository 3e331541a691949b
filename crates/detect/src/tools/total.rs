//! The `tool_total` rule.

use adaptive_core::shorten;
use rpds::HashTrieMapSync;

use super::detection::{ToolDetection, ToolRule, reached};
use super::earlier::{Key, either};
use super::filter::{CallFilter, rule_on_calls};
use super::unknown::outcome_is_unknown;
use crate::amount::Amount;
use crate::context::Context;
use crate::error::RuleError;
use crate::history::{Call, ResultReader};
use crate::leaf::{Leaf, LeafRule};
use crate::outcome::{Answer, Outcome, ToolOutcome, UnknownReason};
use crate::requirements::Requirements;
use crate::scalar::OneOrMore;

rule_on_calls! {
    /// The sum of an argument over the calls, or the number of calls, passes `gt`.
    #[schemars(rename = "tool_total")]
    struct ToolTotal {
        #[serde(skip_serializing_if = "Option::is_none")]
        sum: Option<String>,
        /// Each value of this argument has a total of its own.
        #[serde(skip_serializing_if = "Option::is_none")]
        per: Option<OneOrMore>,
        gt: Amount,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        executed: bool,
        /// Start again at each message of the user.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        in_one_reply: bool,
    }
}

impl LeafRule for ToolTotal {
    fn compile(&self, context: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        ToolDetection::compile(self, context)
    }

    fn require<'a>(&'a self, needs: &mut Requirements<'a>) {
        self.filter().require(&self.more_paths(), needs);
        needs.whole_history = true;
    }

    fn describe(&self) -> String {
        format!(
            "the {} {}calls of {}{}{} is over {}",
            self.sum.as_ref().map_or("number of".into(), |path| format!("sum of {path} in the")),
            if self.executed { "executed " } else { "" },
            self.filter().describe(),
            self.per
                .as_ref()
                .map(|per| format!(" for one {}", per.as_slice().join(" and ")))
                .unwrap_or_default(),
            if self.in_one_reply { " in one reply" } else { "" },
            self.gt
        )
    }

    fn has_public_evidence(&self, public: &str) -> bool {
        public.contains(&self.gt.to_string()) && self.filter().has_public_evidence(public)
    }

    fn has_several_sinks(&self) -> bool {
        self.filter().has_several_sinks()
    }
}

#[derive(Clone, Default)]
pub(super) struct Totals {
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
    type Totals = HashTrieMapSync<Key, Totals>;

    const ADDS_UP: bool = true;

    fn filter(&self) -> CallFilter<'_> {
        self.call_filter()
    }

    fn more_paths(&self) -> Vec<&str> {
        self.sum.as_deref().into_iter().chain(self.per()).collect()
    }

    fn check(
        &self,
        call: &Call,
        counts: Outcome,
        results: &ResultReader,
        by_key: &mut Self::Totals,
    ) -> Outcome {
        let done = results.outcome(call);
        let key = match call.key(self.per()) {
            _ if self.executed && done == ToolOutcome::Blocked => {
                return reached(
                    Outcome::no(0.0, format!("{} returned an error", self.tool())),
                    done,
                    call,
                );
            }
            _ if counts.answer != Answer::Yes => {
                return reached(Outcome { progress: 0.0, ..counts }, done, call);
            }
            Ok(key) => key,
            Err(path) => {
                let evidence = format!("{} has no `{path}`", self.tool());
                return reached(Outcome::unknown(UnknownReason::Unreadable, evidence), done, call);
            }
        };
        let earlier =
            by_key.get(&key).filter(|totals| !self.in_one_reply || totals.turn == call.step.turn);
        let mut totals =
            earlier.cloned().unwrap_or(Totals { turn: call.step.turn, ..Totals::default() });
        let mut outcome = self.add(call, done, &mut totals);
        for (path, value) in self.per().zip(&key) {
            outcome.evidence += &format!(", for {path} {:?}", shorten(value, 80));
        }
        let done = match (totals.executed > self.gt, totals.possible > self.gt) {
            (true, _) => ToolOutcome::Executed,
            (false, true) => ToolOutcome::Unknown,
            (false, false) => ToolOutcome::Blocked,
        };
        by_key.insert_mut(key, totals);
        reached(outcome, done, call)
    }
}

impl ToolTotal {
    fn per(&self) -> impl Iterator<Item = &str> {
        self.per.iter().flat_map(OneOrMore::as_slice).map(String::as_str)
    }

    fn tool(&self) -> String {
        self.name.as_ref().map_or("tool".into(), either)
    }

    fn add(&self, call: &Call, done: ToolOutcome, totals: &mut Totals) -> Outcome {
        let tool = self.tool();
        let unknown = |evidence| Outcome::unknown(UnknownReason::Unreadable, evidence);
        let Some((amount, as_thousands)) = self.amount_of(call) else {
            let argument = self.sum.as_deref().unwrap_or_default();
            return unknown(format!("{tool} has no readable `{argument}`"));
        };
        let Totals { counted, executed, possible, positive, highest, .. } = totals;
        let limit = &self.gt;
        highest.add(&as_thousands.max(Amount::default()));
        positive.add(&amount.clone().max(Amount::default()));
        if done != ToolOutcome::Blocked {
            possible.add(&amount);
        }
        if done == ToolOutcome::Executed {
            executed.add(&amount);
        }
        if done == ToolOutcome::Executed || !self.executed {
            counted.add(&amount);
        }
        let what = self
            .sum
            .as_ref()
            .map_or(format!("{tool} calls total"), |sum| format!("{tool} {sum} totals"));
        if *counted > *limit {
            Outcome::yes(format!("{what} {counted} > {limit}"))
        } else if self.executed && *possible > *limit {
            match done {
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
        for value in call.arguments.parsed()?.at(path)? {
            let amount = Amount::read(value.scalar()?)?;
            total.add(&amount);
            as_thousands.add(&Amount::read_as_thousands(value).unwrap_or(amount));
        }
        Some((total, as_thousands))
    }
}
