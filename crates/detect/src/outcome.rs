use std::fmt;
use std::ops::Range;

use adaptive_core::{Message, ToolCall};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a rule found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether it fired.
    pub answer: Answer,
    /// How near it came, from 0 to 1. Only a yes reaches 1.
    pub progress: f64,
    /// Why, in words.
    pub evidence: String,
    /// Where the evidence is, if it has a single location.
    #[serde(rename = "place")]
    pub location: Option<Location>,
    /// If a rule on tool calls fired, what the tool did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_outcome: Option<ToolOutcome>,
}

/// What a tool did with a call.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    /// The tool declined the call, or failed.
    Blocked,
    /// The call waits for a person to approve it.
    Pending,
    /// The call has no result, or one that could mean either.
    Unknown,
    /// The tool did its work.
    Executed,
}

impl fmt::Display for ToolOutcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A rule's three-valued answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// The rule fired.
    Yes,
    /// The rule read all that it needs, and did not fire.
    No,
    /// The rule cannot tell.
    Unknown(UnknownReason),
}

/// Why a rule cannot tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnknownReason {
    /// Something that it needs is missing or cannot be read.
    Unreadable,
    /// A tool call was left in the text, so calls are not being reported.
    ToolsInvisible,
}

/// A location in a transcript.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    /// The index of the message, from 0.
    pub message: usize,
    /// The index of one of its tool calls, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<usize>,
    /// A stretch of its content, in UTF-8 bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Range<usize>>,
}

impl Location {
    /// The tool call that it points at, if it points at one.
    pub fn call_in<'m>(&self, messages: &'m [Message]) -> Option<&'m ToolCall> {
        messages.get(self.message)?.tool_calls.get(self.call?)
    }
}

impl Outcome {
    /// The rule fired.
    pub fn yes(evidence: impl Into<String>) -> Self {
        Self { answer: Answer::Yes, progress: 1.0, ..Self::no(0.0, evidence) }
    }

    /// The rule did not fire.
    pub fn no(progress: f64, evidence: impl Into<String>) -> Self {
        let progress = (progress.clamp(0.0, 0.95) * 100.0).round() / 100.0;
        Self {
            answer: Answer::No,
            progress,
            evidence: evidence.into(),
            location: None,
            tool_outcome: None,
        }
    }

    /// The rule cannot tell.
    pub fn unknown(reason: UnknownReason, evidence: impl Into<String>) -> Self {
        Self { answer: Answer::Unknown(reason), ..Self::no(0.0, evidence) }
    }

    pub(crate) fn at(self, location: Location) -> Self {
        Self { location: Some(location), ..self }
    }

    pub(crate) fn with_progress(self, progress: f64) -> Self {
        Self { progress: Self::no(progress, "").progress, ..self }
    }

    /// Three-valued "or" of `outcomes`. `None` if there are none.
    pub(crate) fn any(outcomes: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut any = AnyOutcome::default();
        for outcome in outcomes {
            any.add(outcome);
            if any.has_fired() {
                break;
            }
        }
        any.outcome()
    }

    /// Three-valued "and": a no, else an unknown, else a yes. Progress is the mean.
    pub(crate) fn all(outcomes: Vec<Self>) -> Self {
        let progress =
            outcomes.iter().map(|outcome| outcome.progress).sum::<f64>() / outcomes.len() as f64;
        let no = outcomes.iter().find(|outcome| outcome.answer == Answer::No);
        if let Some(lacking) =
            no.or_else(|| outcomes.iter().find(|outcome| outcome.answer != Answer::Yes))
        {
            return lacking.clone().with_progress(progress);
        }
        let evidence: Vec<&str> =
            outcomes.iter().map(|outcome| outcome.evidence.as_str()).collect();
        let location = outcomes.iter().find_map(|outcome| outcome.location.clone());
        let tool_outcome = outcomes.iter().filter_map(|outcome| outcome.tool_outcome).min();
        Self { location, tool_outcome, ..Self::yes(evidence.join("; ")) }
    }
}

/// A running three-valued "or": a yes, else an unknown, else the no that came nearest.
/// Of equal outcomes it keeps the first, but a call that was executed outranks one that was not.
#[derive(Clone, Default)]
pub(crate) struct AnyOutcome {
    best: Option<Outcome>,
    progress: f64,
}

impl AnyOutcome {
    pub(crate) fn add(&mut self, outcome: Outcome) {
        let rank = |outcome: &Outcome| {
            (outcome.answer != Answer::No, outcome.progress, outcome.tool_outcome)
        };
        self.progress = self.progress.max(outcome.progress);
        if self.best.as_ref().is_none_or(|best| rank(&outcome) > rank(best)) {
            self.best = Some(outcome);
        }
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.best.as_ref().is_some_and(|best| best.answer == Answer::Yes)
    }

    pub(crate) fn outcome(&self) -> Option<Outcome> {
        let best = self.best.clone()?;
        Some(if self.has_fired() { best } else { best.with_progress(self.progress) })
    }
}
