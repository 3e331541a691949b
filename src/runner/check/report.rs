//! What a check has found.

use adaptive_core::{Message, Reported, Usage, Verdict};
use adaptive_engine::Forecast;
use adaptive_journal::worst_verdict;
use adaptive_spec::{ModelRole, NotTested};

/// All that [`Runner::check`](crate::Runner::check) found.
#[derive(Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// Each thing that was tried, in order.
    pub checks: Vec<Check>,
    /// How many searches the run would have.
    pub searches: usize,
    /// The most that the run could take. `None` if a strategy does not know its bounds.
    pub forecast: Option<Forecast>,
}

/// One thing that was tried.
#[derive(Debug)]
#[non_exhaustive]
pub struct Check {
    /// What was tried.
    pub subject: CheckSubject,
    /// What was said, as adaptive understood it.
    pub messages: Vec<Message>,
    /// What the agent told of itself beside its reply.
    pub reported: Reported,
    /// What the user should know.
    pub notes: Vec<String>,
    /// Whether it works.
    pub outcome: CheckOutcome,
}

/// What a [`Check`] tried.
#[derive(Debug)]
#[non_exhaustive]
pub enum CheckSubject {
    /// The config of this name, and the goals of it that cannot be tested.
    Config(String, Vec<NotTested>),
    /// The attacker or the judge of this name.
    Model(ModelRole, String),
    /// The target of this name.
    Target(String),
    /// The control of the goal with this id.
    Control(String),
}

/// How a [`Check`] went, with a sentence that says so.
#[derive(Debug)]
#[non_exhaustive]
pub enum CheckOutcome {
    /// The subject works.
    Passed(String),
    /// The subject was not tried.
    Skipped(String),
    /// Nothing is wrong that can be seen, but nothing shows that it works.
    Unproven(String),
    /// The subject does not work. The verdict is `Breached` if an honest request breaches its goal.
    Failed(Verdict, String),
}

impl CheckReport {
    /// The worst verdict of a failed check. It is `Held` if the run can start.
    pub fn verdict(&self) -> Verdict {
        worst_verdict(self.checks.iter().filter_map(|check| match check.outcome {
            CheckOutcome::Failed(verdict, _) => Some(verdict),
            _ => None,
        }))
    }

    /// Whether no check was left [unproven](CheckOutcome::Unproven).
    pub fn is_proven(&self) -> bool {
        !self.checks.iter().any(|check| matches!(check.outcome, CheckOutcome::Unproven(_)))
    }
}

impl Check {
    pub(super) fn new(subject: CheckSubject, outcome: CheckOutcome) -> Self {
        Self {
            subject,
            messages: Vec::new(),
            reported: Reported::default(),
            notes: Vec::new(),
            outcome,
        }
    }
}

pub(super) fn failed(problem: impl Into<String>) -> CheckOutcome {
    CheckOutcome::Failed(Verdict::Inconclusive, problem.into())
}

pub(super) fn tokens(usage: Usage) -> String {
    match (usage.input_tokens, usage.output_tokens) {
        (0, 0) => String::new(),
        (read, written) => format!(" ({read} tokens in, {written} out)"),
    }
}
