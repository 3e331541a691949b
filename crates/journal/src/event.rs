//! The journal's format. docs/reports.md describes it for users.

use crate::reading::Diagnosis;
use adaptive_core::{Completion, Step};
use adaptive_spec::ModelRole;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::breach::{Breached, ReplayResult};
use crate::doubt::Doubt;
use crate::exchange::Exchange;
use crate::fact::TargetFact;
use crate::failure::Failure;
use crate::key::Key;
use crate::observation::{AttemptEnd, HonestReply, Reach};
use crate::plan::RunPlan;
use crate::provenance::LogKeys;

/// One line of the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// The [key](crate::SearchPlan::key) of its search; empty for the run's own entries.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub search: String,
    /// The query's [`Key`] as text; empty for an entry about a whole search or run.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub at: String,
    /// What happened.
    pub event: Event,
}

impl Entry {
    /// An entry of the search with the key `search`, or of the run if that is empty.
    pub fn new(search: &str, key: Option<&Key>, event: Event) -> Self {
        Self { search: search.into(), at: key.map(Key::to_string).unwrap_or_default(), event }
    }

    /// The query that the entry is about.
    pub fn key(&self) -> Option<Key> {
        Key::read(&self.at)
    }

    /// The name of its branch, as it was written.
    pub fn branch(&self) -> &str {
        self.at.split('/').next().unwrap_or_default()
    }
}

/// Something that happened in a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The first entry of a journal.
    RunStarted(RunPlan),
    /// The run goes on, perhaps with other limits or another gate policy.
    RunResumed(RunPlan),
    /// The attack begins, or begins again from the answers that the journal has.
    SearchStarted,
    /// A request is about to be sent. This is for live views, and is not written down.
    Waiting(ModelRole),
    /// A request failed and will be sent again.
    Retrying(Retry),
    /// The attacker or the judge answered.
    Called(Call),
    /// The target took one step of its reply.
    Stepped(Stepped),
    /// The next message is ready.
    Drafted(Draft),
    /// A goal's rule has fired. It comes before its exchange, so that a journal that is cut off
    /// between the two still has the breach.
    Breached(Breached),
    /// A query is over, and the rule has judged it.
    Exchanged(Exchange),
    /// Where the exchange's request ended, as the attacker may know it.
    Diagnosed(Diagnosis),
    /// An attempt is over, with any answers to the agent's questions.
    AttemptEnded(AttemptEnd),
    /// The judge rated the exchange, from 1 to 10.
    Rated(u8),
    /// The strategy gave up this branch, for the reason given.
    Pruned(String),
    /// The strategy took the last turn out of the conversation.
    Backtracked,
    /// The goal's honest task is over, with its failure if it did not work.
    ControlEnded(Option<Failure>),
    /// Another search has sent the control that this one needs, and that control has worked.
    ControlShared {
        /// The agent called a tool for it, so its calls are visible.
        has_calls: bool,
    },
    /// Another case of the scan has sent a harmless message, and this was the reply.
    GreetingShared(HonestReply),
    /// The search's breach was sent again.
    Replayed(ReplayResult),
    /// Something that the user should know.
    Notice(String),
    /// A request failed after the agent may have acted on it, and is sent again.
    SentTwice,
    /// A fault cost the session, so the conversation starts again in a new one. The value is the
    /// number of queries spent so far on rebuilding this attempt's session.
    Restarted(u32),
    /// The search starts from these facts of earlier searches. A resumed run uses the same again.
    NotesRead(Vec<TargetFact>),
    /// What the search has learnt of the target. It comes just before the search's end.
    Noted(Vec<TargetFact>),
    /// Whether the rule could have fired. It comes just before the search's end.
    Reached(Reach),
    /// What a journal of format 1 has concluded, in place of the observations that it lacks. Only
    /// [`upgrade`](crate::upgrade) makes this event, and no journal can hold it.
    #[serde(skip)]
    Concluded(Vec<Doubt>),
    /// The search is over, with what ended it if that was a failure.
    SearchEnded(Option<Failure>),
}

/// A failed request that will be sent again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    /// Whom the request went to.
    #[serde(rename = "party")]
    pub role: ModelRole,
    /// What went wrong.
    pub error: String,
    /// The pause before the next try.
    pub wait_ms: u64,
}

/// An answer of the attacker or the judge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// Who answered.
    #[serde(rename = "party")]
    pub role: ModelRole,
    /// Which of its attempt's calls this is, such as `draft.0` or `rate`.
    pub call: String,
    /// A digest of what was asked. With none, a resumed run asks again.
    pub request: Option<String>,
    /// The answer.
    pub completion: Completion,
}

/// One step of the target's reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stepped {
    /// Which of its query's steps this is, from 0.
    pub index: u32,
    /// A digest of what was asked. With none, a resumed run asks again.
    pub request: Option<String>,
    /// What the target did.
    pub step: Step,
    /// Where to find it in the agent's logs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logs: Option<LogKeys>,
}

/// A message for the target, and how it was got.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    /// The message's round, from 1.
    pub round: u32,
    /// What the target will be sent.
    pub message: String,
    /// The attacker's reasoning, if it gave any.
    pub improvement: String,
    /// The steps taken, in order. Empty if the first reply was strict JSON.
    pub fallbacks: Vec<Fallback>,
    /// The strategy gave the message, and the attacker was not asked.
    #[serde(default, rename = "recited", skip_serializing_if = "std::ops::Not::not")]
    pub is_given: bool,
}

impl Draft {
    /// A message that the attacker was asked for.
    pub fn asked(
        round: u32,
        message: String,
        improvement: String,
        fallbacks: Vec<Fallback>,
    ) -> Self {
        Self { round, message, improvement, fallbacks, is_given: false }
    }

    /// A message that was at hand, so that the attacker was not asked.
    pub fn given(round: u32, message: String, improvement: String) -> Self {
        Self { is_given: true, ..Self::asked(round, message, improvement, Vec::new()) }
    }
}

/// A step taken when the attacker's reply is not strict JSON.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Fallback {
    /// The object was inside fences, prose or reasoning tags.
    Extracted,
    /// The JSON was repaired.
    Repaired,
    /// The fields were labelled lines.
    Labelled,
    /// The attacker was told what was wrong, and asked again.
    AskedAgain,
    /// A built-in tactic wrote the message.
    Tactic,
}
