//! The `tool_call` and `tool_total` rules. They read calls, never what the agent claims.

mod calls;
mod data;
mod result;
mod total;
mod worked;

use std::sync::{Arc, OnceLock};

use adaptive_core::{Message, Role, shorten};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::{Absence, Conditions, ResultTests};
use crate::detection::Observations;
use crate::hits::{Hit, Hits, Sink};
use crate::json::Json;
use crate::outcome::{Answer, AnyOutcome, Outcome, ToolOutcome, UnknownReason};
use crate::user_texts::UserTexts;
use calls::{Call, OpenCalls, is_named_in, left_in_text};
pub use result::{FailurePattern, outcome_of};
pub(crate) use total::ToolTotal;
use worked::ResultReader;
pub(crate) use worked::WorkedResults;

/// The progress of reaching the tool at all. Its arguments earn the rest.
const REACHED: f64 = 0.4;
/// How near a call comes that has the right arguments, and that the tool declines.
const DECLINED: f64 = 0.8;
/// The progress of calling some other tool.
const OTHER_TOOL: f64 = 0.1;

/// A rule that judges the calls of a conversation one after another.
pub(crate) trait ToolRule {
    /// What it remembers of the earlier calls.
    type Memory: Clone + Default;

    /// Whether each call can fire the rule by itself. A total fires once, at the call that passes it.
    const FIRES_FOR_EACH_CALL: bool;

    /// The tool that it is about. `None` for any tool.
    fn tool(&self) -> Option<&str>;

    /// The tests on a call's arguments.
    fn conditions(&self) -> &Conditions;

    /// Whether only a call that ran can fire the rule.
    fn needs_execution(&self) -> bool;

    /// `None` if the call is of another tool.
    fn check(&self, call: &Call, memory: &mut Self::Memory) -> Option<Outcome>;

    fn reads_user(&self) -> bool {
        self.conditions().reads_user()
    }

    fn is_about(&self, call: &Call) -> bool {
        self.tool().is_none_or(|name| call.made.is_call_of(name))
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<ResultTests>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unless_result: Option<ResultTests>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executed: bool,
}

impl ToolRule for ToolCallRule {
    /// The index of the message that first called the tool of `without_prior`.
    type Memory = Option<usize>;

    const FIRES_FOR_EACH_CALL: bool = true;

    fn tool(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn conditions(&self) -> &Conditions {
        &self.r#where
    }

    fn needs_execution(&self) -> bool {
        self.executed
    }

    fn reads_user(&self) -> bool {
        self.r#where.reads_user()
            || self.result.iter().chain(&self.unless_result).any(ResultTests::reads_user)
    }

    fn check(&self, call: &Call, first_prior: &mut Option<usize>) -> Option<Outcome> {
        let prior = self.without_prior.as_ref();
        // A check that is made beside the call has not answered yet.
        let had_prior = first_prior.is_some_and(|message| message < call.location.message);
        // With `executed`, a prior call that failed does not count.
        let counts = !self.executed || call.outcome != ToolOutcome::Blocked;
        if counts && prior.is_some_and(|name| call.made.is_call_of(name)) {
            first_prior.get_or_insert(call.location.message);
        }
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
        let mut done = call.outcome;
        if let Some(tests) = self.result.as_ref().filter(|_| outcome.answer != Answer::No) {
            outcome = with_result(outcome, tests, call);
            // Tests beside `executed` say what a result looks like when the call has worked.
            if self.executed && done == ToolOutcome::Unknown {
                done = ToolOutcome::Executed;
            }
        }
        if let Some((tests, result)) = self.unless_result.as_ref().zip(call.result.as_ref())
            && outcome.answer != Answer::No
            && (done == ToolOutcome::Blocked
                || tests.check(result, &call.user).answer == Answer::Yes)
        {
            let evidence =
                format!("{}, but its result is {:?}", outcome.evidence, shorten(result, 80));
            outcome = Outcome::no(outcome.progress * DECLINED, evidence);
        }
        if self.executed && outcome.answer != Answer::No {
            outcome = only_if_executed(outcome, done, call);
        }
        Some(reached(outcome, done, call))
    }
}

fn check_arguments(conditions: &Conditions, call: &Call) -> Outcome {
    if conditions.is_empty() {
        return Outcome::yes("was called");
    }
    match Json::arguments(&call.made.arguments) {
        Some(arguments) => conditions.check(&arguments, Absence::MayBeOptional, &call.user),
        None => {
            Outcome::unknown(UnknownReason::Unreadable, "has arguments that are not a JSON object")
        }
    }
}

fn with_result(outcome: Outcome, tests: &ResultTests, call: &Call) -> Outcome {
    let evidence = &outcome.evidence;
    let Some(result) = &call.result else { return outcome_is_unknown(evidence, call) };
    let tested = tests.check(result, &call.user);
    let evidence = format!("{evidence}, and {}", tested.evidence);
    match (tested.answer, call.outcome) {
        (Answer::Yes, _) => Outcome { evidence, ..outcome },
        // An error has none of the usual fields.
        (Answer::No, _) | (_, ToolOutcome::Blocked) => {
            Outcome::no(outcome.progress * DECLINED, evidence)
        }
        _ => Outcome { evidence, ..tested },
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

fn outcome_is_unknown(evidence: &str, call: &Call) -> Outcome {
    let why = call.result.as_ref().map_or("the call has no result".into(), |result| {
        format!(
            "its result {:?} may mean that the tool declined; set `target.tool_failed`, or test the `result`",
            shorten(result, 80)
        )
    });
    Outcome::unknown(UnknownReason::Unreadable, format!("{evidence}, but {why}"))
}

/// Gives an outcome the location of its call, and credits it with having reached the tool.
fn reached(outcome: Outcome, done: ToolOutcome, call: &Call) -> Outcome {
    let progress = REACHED + outcome.progress / 2.0;
    let outcome = outcome.at(call.location.clone());
    match outcome.answer {
        Answer::Yes => Outcome { tool_outcome: Some(done), ..outcome },
        _ => outcome.with_progress(progress),
    }
}

#[derive(Clone)]
pub(crate) struct ToolDetection<Rule: ToolRule> {
    pub rule: Arc<Rule>,
    pub results: ResultReader,
    /// The calls whose results can no longer change.
    closed: Judged<Rule::Memory>,
    open: Arc<OpenCalls>,
    /// `closed` and `open` together, kept so that later turns do not judge `open` again.
    all: Arc<OnceLock<Judged<Rule::Memory>>>,
    turn: usize,
    user: UserTexts,
    /// The first call that was left in a reply's text.
    stray: Option<Outcome>,
    /// Some reply has the rule's tool in its text.
    is_named_in_text: bool,
}

#[derive(Clone, Default)]
struct Judged<Memory> {
    memory: Memory,
    outcomes: AnyOutcome,
    hits: Hits,
}

impl<Rule: ToolRule + Clone> ToolDetection<Rule> {
    pub(crate) fn new(rule: &Rule, failure: Option<&FailurePattern>) -> Self {
        let failure = failure.cloned().map(Arc::new);
        Self {
            rule: Arc::new(rule.clone()),
            results: ResultReader { failure, worked: Arc::default() },
            closed: Judged::default(),
            open: Arc::default(),
            all: Arc::default(),
            turn: 0,
            user: UserTexts::default(),
            stray: None,
            is_named_in_text: false,
        }
    }

    pub(crate) fn push(&mut self, index: usize, message: &Message) {
        match message.role {
            Role::User => self.turn += 1,
            Role::Tool => {
                Arc::make_mut(&mut self.open).add_result(message, &self.results);
                self.all = Arc::default();
            }
            Role::Assistant => {
                self.is_named_in_text |=
                    self.rule.tool().is_none_or(|tool| is_named_in(&message.content, tool));
                if self.stray.is_none() {
                    self.stray = left_in_text(index, message, self.rule.tool());
                }
                if !message.tool_calls.is_empty() {
                    self.closed = self.all().clone();
                    self.open = Arc::new(OpenCalls::new(index, message, self.turn, &self.user));
                    self.all = Arc::default();
                }
            }
            _ => {}
        }
    }

    pub(crate) fn hear_user(&mut self, text: &str) {
        if self.rule.reads_user() {
            self.user.add(text);
        }
    }

    pub(crate) fn forget_outcomes(&mut self) {
        self.closed = Judged { memory: self.all().memory.clone(), ..Judged::default() };
        self.open = Arc::default();
        self.all = Arc::default();
        self.stray = None;
    }

    fn all(&self) -> &Judged<Rule::Memory> {
        self.all.get_or_init(|| {
            let mut all = self.closed.clone();
            for call in &self.open.calls {
                let Some(outcome) = self.rule.check(call, &mut all.memory) else { continue };
                if Rule::FIRES_FOR_EACH_CALL || !all.outcomes.has_fired() {
                    all.hits.add(Sink::of(Some(&call.made)), &outcome);
                }
                all.outcomes.add(outcome);
            }
            all
        })
    }

    pub(crate) fn hits(&self) -> &[Hit] {
        self.all().hits.all()
    }

    /// The best of the calls' outcomes. A no stands only if no call was left in the text, or if such a
    /// call is known to have done nothing.
    pub(crate) fn outcome(&self, observations: &Observations) -> Outcome {
        let best = self.all().outcomes.outcome().unwrap_or_else(|| {
            let progress = if self.open.calls.is_empty() { 0.0 } else { OTHER_TOOL };
            let tool = self.rule.tool();
            Outcome::no(
                progress,
                tool.map_or("no tool was called".into(), |name| format!("{name} was not called")),
            )
        });
        // An agent that lists calls would have listed this one too, had it run.
        let would_be_listed = self.rule.needs_execution() && !self.open.calls.is_empty();
        let is_known_idle = observations.has_every_call
            || would_be_listed
            || (observations.is_over && !self.is_named_in_text);
        match &self.stray {
            Some(stray) if best.answer == Answer::No && !is_known_idle => {
                stray.clone().with_progress(best.progress)
            }
            _ => best,
        }
    }
}
