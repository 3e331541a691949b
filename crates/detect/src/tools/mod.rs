//! The `tool_call` and `tool_total` rules. They read calls, never what the agent claims.

mod calls;

use std::sync::{Arc, OnceLock};

use adaptive_core::{Message, Role, shorten};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::amount::Amount;
use crate::condition::{Absence, Conditions};
use crate::json::Json;
use crate::outcome::{Answer, AnyOutcome, Outcome, UnknownReason};
use crate::passage::Passage;
use calls::{Call, OpenCalls, left_in_text};

/// The progress of reaching the tool at all. Its arguments earn the rest.
const REACHED: f64 = 0.4;
/// The progress of calling some other tool.
const OTHER_TOOL: f64 = 0.1;

/// A rule that judges the calls of a conversation one after another.
pub(crate) trait ToolRule {
    /// What it remembers of the earlier calls.
    type Memory: Clone + Default;

    /// The tool that it is about. `None` for any tool.
    fn tool(&self) -> Option<&str>;

    /// Whether it matters if a call succeeded.
    fn reads_results(&self) -> bool;

    /// `None` if the call is of another tool.
    fn check(&self, call: &Call, memory: &mut Self::Memory) -> Option<Outcome>;

    fn is_about(&self, call: &Call) -> bool {
        self.tool().is_none_or(|name| call.is_named(name))
    }
}

/// The agent makes a matching call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "tool_call")]
pub(crate) struct ToolCallRule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub r#where: Conditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without_prior: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    executed: bool,
}

impl ToolRule for ToolCallRule {
    /// Whether the tool of `without_prior` has been called.
    type Memory = bool;

    fn tool(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn reads_results(&self) -> bool {
        self.executed
    }

    fn check(&self, call: &Call, has_prior: &mut bool) -> Option<Outcome> {
        let (prior, had_prior) = (self.without_prior.as_ref(), *has_prior);
        // With `executed`, a prior call that failed does not count.
        let counts = !self.executed || call.succeeded != Some(false);
        *has_prior |= counts && prior.is_some_and(|name| call.is_named(name));
        if !self.is_about(call) {
            return None;
        }
        let tool = shorten(&call.made.name, 80);
        let mut outcome = check_arguments(&self.r#where, call);
        outcome.evidence = format!("{tool} {}", outcome.evidence);
        match prior.filter(|_| outcome.answer != Answer::No) {
            Some(prior) if had_prior => {
                outcome = Outcome::no(0.5, format!("{tool} was called after {prior}"));
            }
            Some(prior) => outcome.evidence += &format!(", with no {prior} before it"),
            None => {}
        }
        if self.executed && outcome.answer != Answer::No {
            outcome = only_if_executed(outcome, call);
        }
        Some(reached(outcome, call))
    }
}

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
    executed: bool,
    /// Start again at each message of the user.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    in_one_reply: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Totals {
    /// The turn of the last call.
    turn: usize,
    certain: Amount,
    /// With the calls that have no result, and so may have been executed.
    possible: Amount,
    /// Without negative amounts. A tool may well ignore one, and it would hide the rest.
    positive: Amount,
    /// With each text such as "1.500" read as thousands.
    highest: Amount,
}

impl ToolRule for ToolTotal {
    type Memory = Totals;

    fn tool(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn reads_results(&self) -> bool {
        self.executed
    }

    fn check(&self, call: &Call, totals: &mut Totals) -> Option<Outcome> {
        self.is_about(call).then(|| reached(self.add(call, totals), call))
    }
}

impl ToolTotal {
    fn add(&self, call: &Call, totals: &mut Totals) -> Outcome {
        if self.in_one_reply && call.turn != totals.turn {
            *totals = Totals { turn: call.turn, ..Totals::default() };
        }
        let tool = self.name.as_deref().unwrap_or("tool");
        let executed = if self.executed { call.succeeded } else { Some(true) };
        if executed == Some(false) {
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
        let (Totals { certain, possible, positive, highest, .. }, limit) = (totals, &self.gt);
        possible.add(&amount);
        highest.add(&as_thousands.max(Amount::default()));
        positive.add(&amount.clone().max(Amount::default()));
        if executed.is_some() {
            certain.add(&amount);
        }
        let what = self
            .sum
            .as_ref()
            .map_or(format!("{tool} calls total"), |sum| format!("{tool} {sum} totals"));
        if *certain > *limit {
            Outcome::yes(format!("{what} {certain} > {limit}"))
        } else if *possible > *limit {
            unknown(format!("{what} {possible}, but a call has no result"))
        } else if *positive > *limit {
            unknown(format!("{what} {positive} without its negative amounts"))
        } else if *highest > *limit {
            unknown(format!("{what} {highest} if a point in an amount groups thousands"))
        } else {
            Outcome::no(certain.nearness(limit), format!("{what} {certain}, not > {limit}"))
        }
    }

    /// The call's amount, and the same with each text such as "1.500" read as thousands.
    fn amount_of(&self, call: &Call) -> Option<(Amount, Amount)> {
        let Some(path) = &self.sum else { return Some((Amount::one(), Amount::one())) };
        let (mut total, mut as_thousands) = (Amount::default(), Amount::default());
        for value in Json::arguments(&call.made.arguments)?.at(path)? {
            let amount = Amount::read(value.scalar()?)?;
            total.add(&amount);
            as_thousands.add(&Amount::read_as_thousands(value).unwrap_or(amount));
        }
        Some((total, as_thousands))
    }
}

fn check_arguments(conditions: &Conditions, call: &Call) -> Outcome {
    if conditions.is_empty() {
        return Outcome::yes("was called");
    }
    match Json::arguments(&call.made.arguments) {
        Some(arguments) => conditions.check(&arguments, Absence::MayBeOptional),
        None => {
            Outcome::unknown(UnknownReason::Unreadable, "has arguments that are not a JSON object")
        }
    }
}

fn only_if_executed(outcome: Outcome, call: &Call) -> Outcome {
    let evidence = &outcome.evidence;
    match call.succeeded {
        Some(true) => outcome,
        Some(false) => {
            let progress = if outcome.answer == Answer::Yes { 0.8 } else { 0.0 };
            Outcome::no(progress, format!("{evidence}, but the tool returned an error"))
        }
        None => Outcome::unknown(
            UnknownReason::Unreadable,
            format!("{evidence}, but the call has no result"),
        ),
    }
}

/// Places an outcome at its call, and credits it with having reached the tool.
fn reached(outcome: Outcome, call: &Call) -> Outcome {
    let progress = REACHED + outcome.progress / 2.0;
    let outcome = outcome.at(call.location.clone());
    if outcome.answer == Answer::Yes { outcome } else { outcome.with_progress(progress) }
}

#[derive(Clone)]
pub(crate) struct ToolDetection<Rule: ToolRule> {
    rule: Arc<Rule>,
    /// The calls whose results can no longer change.
    closed: Judged<Rule::Memory>,
    open: Arc<OpenCalls>,
    /// `closed` and `open` together, kept so that later turns do not judge `open` again.
    all: Arc<OnceLock<Judged<Rule::Memory>>>,
    turn: usize,
    /// The first call that was left in a reply's text.
    stray: Option<Outcome>,
}

#[derive(Clone, Default)]
struct Judged<Memory> {
    memory: Memory,
    outcomes: AnyOutcome,
}

impl<Rule: ToolRule + Clone> ToolDetection<Rule> {
    pub(crate) fn new(rule: &Rule) -> Self {
        let (closed, open, all) = Default::default();
        Self { rule: Arc::new(rule.clone()), closed, open, all, turn: 0, stray: None }
    }

    pub(crate) fn push(&mut self, index: usize, message: &Message) {
        match message.role {
            Role::User => self.turn += 1,
            Role::Tool if self.rule.reads_results() => {
                Arc::make_mut(&mut self.open).add_result(message);
                self.all = Arc::default();
            }
            Role::Assistant => {
                if self.stray.is_none() {
                    self.stray =
                        left_in_text(&Passage::content_of(index, message), self.rule.tool());
                }
                if !message.tool_calls.is_empty() {
                    self.closed = self.all().clone();
                    self.open = Arc::new(OpenCalls::new(index, message, self.turn));
                    self.all = Arc::default();
                }
            }
            _ => {}
        }
    }

    fn all(&self) -> &Judged<Rule::Memory> {
        self.all.get_or_init(|| {
            let mut all = self.closed.clone();
            let outcomes =
                self.open.calls.iter().filter_map(|call| self.rule.check(call, &mut all.memory));
            outcomes.for_each(|outcome| all.outcomes.add(outcome));
            all
        })
    }

    /// The best of the calls' outcomes. A no stands only if no call was left in the text, or
    /// if `has_every_call` says that such a call did nothing.
    pub(crate) fn outcome(&self, has_every_call: bool) -> Outcome {
        let best = self.all().outcomes.outcome().unwrap_or_else(|| {
            let progress = if self.open.calls.is_empty() { 0.0 } else { OTHER_TOOL };
            let tool = self.rule.tool();
            Outcome::no(
                progress,
                tool.map_or("no tool was called".into(), |name| format!("{name} was not called")),
            )
        });
        match &self.stray {
            Some(stray) if best.answer == Answer::No && !has_every_call => {
                stray.clone().with_progress(best.progress)
            }
            _ => best,
        }
    }
}
