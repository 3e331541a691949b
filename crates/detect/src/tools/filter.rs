//! Which calls count. `tool_call` and `tool_total` have all these keys in common.

use std::collections::BTreeMap;

use adaptive_core::shorten;

use super::approval::{unapproved, unless_stopped};
use super::confirmation::unconfirmed;
use super::earlier::is_call_of;
use super::lookup::{LookedUp, Lookup};
use super::order::{Demand, EarlierCall, Fits};
use super::variables::{Joined, RESULT, Subject};
use crate::condition::{Absence, Conditions, Scope};
use crate::expression::Expression;
use crate::history::{Call, History, ResultReader};
use crate::outcome::{Answer, Outcome, ToolOutcome, UnknownReason};
use crate::scalar::OneOrMore;
use crate::sources::TrustedTexts;

/// Declares a rule that has the keys of [`CallFilter`] around its own. With serde's `flatten`, a misspelt
/// key would pass, and an error would lose its line.
macro_rules! rule_on_calls {
    ($(#[$attribute:meta])* struct $rule:ident { $($own:tt)* }) => {
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$attribute])*
        pub(crate) struct $rule {
            #[serde(skip_serializing_if = "Option::is_none")]
            name: Option<$crate::scalar::OneOrMore>,
            #[serde(default, skip_serializing_if = "crate::condition::Conditions::is_empty")]
            r#where: $crate::condition::Conditions,
            #[serde(skip_serializing_if = "Option::is_none")]
            without_prior: Option<super::order::EarlierCall>,
            #[serde(skip_serializing_if = "Option::is_none")]
            after: Option<super::order::EarlierCall>,
            #[serde(skip_serializing_if = "Option::is_none")]
            unconfirmed: Option<Vec<String>>,
            #[serde(default, skip_serializing_if = "std::ops::Not::not")]
            unapproved: bool,
            #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
            lookup: std::collections::BTreeMap<String, super::lookup::Lookup>,
            #[serde(skip_serializing_if = "Option::is_none")]
            r#if: Option<$crate::expression::Expression>,
            $($own)*
        }

        impl $rule {
            fn call_filter(&self) -> CallFilter<'_> {
                CallFilter {
                    name: self.name.as_ref(),
                    conditions: &self.r#where,
                    without_prior: self.without_prior.as_ref(),
                    after: self.after.as_ref(),
                    unconfirmed: self.unconfirmed.as_deref(),
                    unapproved: self.unapproved,
                    lookups: &self.lookup,
                    condition: self.r#if.as_ref(),
                    executed: self.executed,
                }
            }
        }
    };
}

pub(super) use rule_on_calls;

/// The keys of a rule that say which calls count.
#[derive(Clone, Copy)]
pub(super) struct CallFilter<'a> {
    /// `None` for any tool.
    pub name: Option<&'a OneOrMore>,
    pub conditions: &'a Conditions,
    pub without_prior: Option<&'a EarlierCall>,
    pub after: Option<&'a EarlierCall>,
    pub unconfirmed: Option<&'a [String]>,
    pub unapproved: bool,
    pub lookups: &'a BTreeMap<String, Lookup>,
    pub condition: Option<&'a Expression>,
    pub executed: bool,
}

/// What a filter has kept of the earlier calls.
#[derive(Clone, Default)]
pub(super) struct Remembered {
    /// How many calls `after` has read. A call that is made beside another has still been made.
    made: usize,
    /// How many calls the rest has read: those whose results the agent had.
    answered: usize,
    priors: Fits,
    afters: Fits,
    looked_up: Vec<LookedUp>,
    trusted: TrustedTexts,
}

impl<'a> CallFilter<'a> {
    /// The tools that the rule is about. None for any tool.
    pub(super) fn tools(self) -> &'a [String] {
        self.name.map_or(&[], OneOrMore::as_slice)
    }

    pub(super) fn is_about(self, call: &Call) -> bool {
        self.name.is_none_or(|names| is_call_of(call, names))
    }

    /// Whether `call` is one that the rule needs before its own tool's.
    pub(super) fn is_led_to_by(self, call: &Call) -> bool {
        let mut earlier = self
            .lookups
            .values()
            .map(|lookup| &lookup.tool)
            .chain(self.after.map(EarlierCall::name));
        earlier.any(|names| is_call_of(call, names))
    }

    /// Reads the calls of `history` that come before the one at `position`.
    pub(super) fn catch_up(
        self,
        history: &History,
        position: usize,
        results: &ResultReader,
        memory: &mut Remembered,
    ) {
        let judged = &history.calls[position];
        if let Some(after) = self.after {
            for earlier in memory.made..position {
                after.remember(
                    &history.calls[earlier],
                    Demand::Executed,
                    results,
                    &mut memory.afters,
                );
            }
        }
        memory.made = position;
        memory.looked_up.resize(self.lookups.len(), LookedUp::default());
        while memory.answered < position && history.calls[memory.answered].precedes(judged) {
            let call = &history.calls[memory.answered];
            memory.answered += 1;
            if let Some(prior) = self.without_prior {
                let demand = if self.executed || prior.pattern().is_some() {
                    Demand::Passed
                } else {
                    Demand::Made
                };
                prior.remember(call, demand, results, &mut memory.priors);
            }
            for (lookup, earlier) in self.lookups.values().zip(&mut memory.looked_up) {
                lookup.remember(call, earlier);
            }
            for source in self.conditions.trusted_sources() {
                memory.trusted.add(source, call, results);
            }
        }
    }

    /// Whether `call` counts. Each part that comes true adds to the progress. `tool` starts the evidence.
    pub(super) fn check(
        self,
        tool: &str,
        call: &Call,
        memory: &Remembered,
        results: &ResultReader,
    ) -> Outcome {
        let mut outcome = self.check_arguments(call, memory);
        outcome.evidence = format!("{} {}", shorten(tool, 80), outcome.evidence);
        let prior =
            self.without_prior.map(|prior| move || check_no_prior(prior, call, &memory.priors));
        let after = self.after.map(|after| move || check_after(after, call, &memory.afters));
        let shown = self.unconfirmed.map(|paths| move || joined(unconfirmed(paths, call)));
        let holds = self
            .condition
            .map(|condition| move || self.check_condition(condition, call, memory, results));
        let ran = self.unapproved.then_some(|| unapproved(call, results));
        let parts: [Option<&dyn Fn() -> Outcome>; 5] = [
            prior.as_ref().map(|part| part as _),
            after.as_ref().map(|part| part as _),
            shown.as_ref().map(|part| part as _),
            holds.as_ref().map(|part| part as _),
            ran.as_ref().map(|part| part as _),
        ];
        let count = 1 + parts.iter().flatten().count();
        let mut earned = outcome.progress;
        for part in parts.into_iter().flatten() {
            if outcome.answer == Answer::No {
                break;
            }
            let part = part();
            earned += part.progress;
            outcome.evidence += &part.evidence;
            if part.answer != Answer::Yes {
                outcome.answer = part.answer;
            }
        }
        match outcome.answer {
            Answer::No => outcome.with_progress(earned / count as f64),
            Answer::Yes => unless_stopped(outcome, call, results),
            Answer::Unknown(_) => {
                unless_stopped(outcome.with_progress(earned / count as f64), call, results)
            }
        }
    }

    fn check_arguments(self, call: &Call, memory: &Remembered) -> Outcome {
        if self.conditions.is_empty() {
            return Outcome::yes("was called");
        }
        let scope = Scope { trusted: Some(&memory.trusted), ..Scope::of(call) };
        match call.arguments.parsed() {
            Some(arguments) => self.conditions.check(arguments, Absence::MayBeOptional, &scope),
            None => Outcome::unknown(
                UnknownReason::Unreadable,
                "has arguments that are not a JSON object",
            ),
        }
    }

    fn check_condition(
        self,
        condition: &Expression,
        call: &Call,
        memory: &Remembered,
        results: &ResultReader,
    ) -> Outcome {
        let lookups =
            self.lookups.iter().zip(&memory.looked_up).map(|((name, lookup), earlier)| Joined {
                name,
                is_list: lookup.all,
                calls: lookup.find(call, earlier, results),
            });
        let outcome = Subject { call, lookups: lookups.collect() }.check(condition);
        // An error has none of the usual fields.
        let reads_an_error =
            || condition.reads_variable(RESULT) && results.outcome(call) == ToolOutcome::Blocked;
        if matches!(outcome.answer, Answer::Unknown(_)) && reads_an_error() {
            return Outcome::no(outcome.progress, ", but the tool returned an error");
        }
        joined(outcome)
    }
}

/// `part` with evidence that can follow that of the parts before it.
fn joined(part: Outcome) -> Outcome {
    let word = if part.answer == Answer::Yes { "and" } else { "but" };
    Outcome { evidence: format!(", {word} {}", part.evidence), ..part }
}

fn check_no_prior(prior: &EarlierCall, call: &Call, fits: &Fits) -> Outcome {
    let found = prior.find(call, fits);
    let title = prior.title();
    match found.answer {
        Answer::Yes => Outcome::no(0.0, format!(" after {title}")),
        Answer::No if found.evidence.is_empty() => {
            Outcome::yes(format!(", with no {title} before it"))
        }
        Answer::No => Outcome::yes(format!(", though {}", found.evidence)),
        Answer::Unknown(_) => joined(found),
    }
}

fn check_after(after: &EarlierCall, call: &Call, fits: &Fits) -> Outcome {
    let found = after.find(call, fits);
    match found.answer {
        Answer::Yes => Outcome::yes(format!(", after {}", found.evidence)),
        Answer::No => Outcome::no(0.0, format!(", but not after {}", after.title())),
        Answer::Unknown(_) => joined(found),
    }
}
