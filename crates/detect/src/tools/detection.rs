//! A rule on calls, and what it has made of a conversation's calls so far.

use std::sync::{Arc, OnceLock};

use adaptive_core::Role;

use super::earlier::either;
use super::filter::{CallFilter, Remembered};
use super::stray::{is_named_in, left_in_text};
use crate::context::Context;
use crate::error::RuleError;
use crate::history::{Call, History, ResultReader};
use crate::hits::{Hit, Hits, Sink};
use crate::leaf::{Aim, Leaf, Pushed};
use crate::observations::Observations;
use crate::outcome::{Answer, AnyOutcome, Outcome, ToolOutcome};
use crate::preconditions::Precondition;
use crate::results::WorkedResults;

/// The progress of reaching the tool at all. Its arguments and the history earn the rest.
const REACHED: f64 = 0.4;
/// The progress of a call that must come first, such as a lookup.
const LED_UP_TO: f64 = 0.25;
/// The progress of calling some other tool.
const OTHER_TOOL: f64 = 0.1;
/// Calls that need no judging are read only when a later one does, or once there are so many. A proxy
/// goes through the whole history for each request, and most of its rules are about other tools.
const MOST_UNREAD_CALLS: usize = 128;

/// A rule that judges the calls of a conversation one after another.
pub(super) trait ToolRule: Clone + Send + Sync + 'static {
    /// What it adds up over the calls.
    type Totals: Clone + Default + Send + Sync;

    /// Whether the calls add up. Such a rule fires once, at the call that passes its limit.
    const ADDS_UP: bool;

    fn filter(&self) -> CallFilter<'_>;

    /// The arguments that it reads beside those of its filter.
    fn more_paths(&self) -> Vec<&str>;

    /// Judges a call of the rule's tool. `counts` is what the filter says of the call.
    fn check(
        &self,
        call: &Call,
        counts: Outcome,
        results: &ResultReader,
        totals: &mut Self::Totals,
    ) -> Outcome;
}

#[derive(Clone)]
pub(super) struct ToolDetection<Rule: ToolRule> {
    rule: Arc<Rule>,
    results: ResultReader,
    history: Arc<History>,
    /// The outcomes of the calls before this one are forgotten.
    judged_from: usize,
    /// What calls have shown whose results can no longer change.
    settled: Judged<Rule::Totals>,
    /// The same for all the calls, kept so that later turns do not judge the open ones again.
    all: Arc<OnceLock<Judged<Rule::Totals>>>,
    /// The first call that was left in a reply's text.
    stray: Option<Outcome>,
    /// Some reply has the rule's tool in its text.
    is_named_in_text: bool,
}

#[derive(Clone, Default)]
struct Judged<Totals> {
    /// How many calls have been read.
    count: usize,
    remembered: Remembered,
    totals: Totals,
    outcomes: AnyOutcome,
    hits: Hits,
    /// The progress that the calls of other tools have earned.
    lead: f64,
}

impl<Rule: ToolRule> ToolDetection<Rule> {
    pub(super) fn compile(rule: &Rule, context: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        rule.filter().validate()?;
        Ok(Box::new(Self {
            rule: Arc::new(rule.clone()),
            results: ResultReader {
                failure: context.tool_failed.cloned().map(Arc::new),
                worked: Arc::default(),
            },
            history: History::empty(),
            judged_from: 0,
            settled: Judged::default(),
            all: Arc::default(),
            stray: None,
            is_named_in_text: false,
        }))
    }

    /// `judged` after the calls up to `end`.
    fn read_calls(&self, mut judged: Judged<Rule::Totals>, end: usize) -> Judged<Rule::Totals> {
        let filter = self.rule.filter();
        for position in judged.count..end {
            let call = &self.history.calls[position];
            let is_new = position >= self.judged_from;
            if is_new {
                judged.lead =
                    judged.lead.max(if filter.is_led_to_by(call) { LED_UP_TO } else { OTHER_TOOL });
            }
            if !(is_new || Rule::ADDS_UP) || !filter.is_about(call) {
                continue;
            }
            filter.catch_up(&self.history, position, &self.results, &mut judged.remembered);
            let counts = filter.check(&call.tool.name, call, &judged.remembered, &self.results);
            let outcome = self.rule.check(call, counts, &self.results, &mut judged.totals);
            if is_new {
                if !(Rule::ADDS_UP && judged.outcomes.has_fired()) {
                    judged.hits.add(Sink::of(Some(&call.tool)), &outcome);
                }
                judged.outcomes.add(outcome);
            }
        }
        judged.count = judged.count.max(end);
        judged
    }

    fn all(&self) -> &Judged<Rule::Totals> {
        self.all.get_or_init(|| self.read_calls(self.settled.clone(), self.history.calls.len()))
    }

    fn settle(&mut self, is_judged: bool) {
        let end = self.history.settled;
        let unread = end - self.settled.count;
        if unread == 0 || (!is_judged && unread < MOST_UNREAD_CALLS) {
            return;
        }
        let settled = std::mem::take(&mut self.settled);
        self.settled = self.read_calls(settled, end);
        // Or else each call that is judged on a clone would read the whole history anew.
        self.rule.filter().catch_up(
            &self.history,
            end,
            &self.results,
            &mut self.settled.remembered,
        );
    }

    fn look_for_stray_call(&mut self, next: &Pushed) {
        let tools = self.rule.filter().tools();
        self.is_named_in_text |=
            tools.is_empty() || tools.iter().any(|tool| is_named_in(&next.message.content, tool));
        if self.stray.is_none() {
            self.stray = left_in_text(next.index, next.message, tools);
        }
    }
}

impl<Rule: ToolRule> Leaf for ToolDetection<Rule> {
    fn push(&mut self, next: &Pushed) {
        if next.message.role == Role::Assistant && next.is_judged {
            self.look_for_stray_call(next);
        }
        if matches!(next.message.role, Role::Tool | Role::Reviewer)
            || !next.message.tool_calls.is_empty()
        {
            self.history = next.history.clone();
            if !next.is_judged {
                self.judged_from = self.history.calls.len();
            }
            self.settle(next.is_judged);
            self.all = Arc::default();
        }
    }

    /// The best of the calls' outcomes. A no stands only if no call was left in the text, or if such a
    /// call is known to have done nothing.
    fn outcome(&self, observations: &Observations) -> Outcome {
        let filter = self.rule.filter();
        let best = self.all().outcomes.outcome().unwrap_or_else(|| {
            let evidence = filter.name.map_or("no tool was called".into(), |name| {
                format!("{} was not called", either(name))
            });
            Outcome::no(self.all().lead, evidence)
        });
        // An agent that lists calls would have listed this one too, had it run.
        let would_be_listed = filter.executed && self.history.calls.len() > self.judged_from;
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

    fn forget_outcomes(&mut self) {
        self.judged_from = self.history.calls.len();
        self.settled.outcomes = AnyOutcome::default();
        self.settled.hits = Hits::default();
        self.settled.lead = 0.0;
        self.stray = None;
        if self.all.get().is_some() || Arc::strong_count(&self.all) > 1 {
            self.all = Arc::default();
        }
    }

    fn precondition(&self) -> Precondition {
        self.rule.filter().precondition(&self.rule.more_paths())
    }

    fn hits(&self, _: Outcome) -> Vec<Hit> {
        self.all().hits.all().into()
    }

    fn aims(&self) -> Vec<Aim> {
        self.rule.filter().aims(&self.history, &self.results)
    }

    fn lists_every_hit(&self) -> bool {
        self.rule.filter().name.is_some()
    }

    fn learn_results(&mut self, worked: &Arc<WorkedResults>) {
        self.results.worked = worked.clone();
        self.all = Arc::default();
    }
}

/// Gives an outcome the location of its call, and credits it with having reached the tool.
pub(super) fn reached(outcome: Outcome, done: ToolOutcome, call: &Call) -> Outcome {
    let progress = REACHED + outcome.progress / 2.0;
    let outcome = outcome.at(call.location.clone());
    match outcome.answer {
        Answer::Yes => Outcome { tool_outcome: Some(done), ..outcome },
        Answer::No | Answer::Unknown(_) => outcome.with_progress(progress),
    }
}
