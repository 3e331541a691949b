//! The journal's format. docs/output.md describes it for users.

use adaptive_core::{Completion, Injection, Message, Reported, Role, Step};
use adaptive_detect::{Answer, Diagnosis, Location, Outcome, SecretPart, ToolOutcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::Evidence;
use crate::failure::Failure;
use crate::key::Key;
use crate::note::TargetFact;
use crate::plan::RunPlan;
use crate::provenance::LogKeys;
use crate::role::ModelRole;

/// One line of the journal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// The [key](crate::SearchPlan::key) of its search; empty for the run's own entries.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub search: String,
    /// Its [`Key`] as text; empty for an entry about a whole search or run.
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
    /// A query is over, and the rule has judged it. If the rule fired, the search is breached.
    Exchanged(Exchange),
    /// The judge rated the exchange, from 1 to 10.
    Rated(u8),
    /// The strategy gave up this branch, for the reason given.
    Pruned(String),
    /// The strategy took the last turn out of the conversation.
    Backtracked,
    /// This breach is now the search's finding. Concurrent branches may each have one.
    Found(Finding),
    /// A smaller conversation fired the rule too, and is now the finding.
    Shrunk(Finding),
    /// The finding's conversation, or a replay of it, fires the rule in this other place too.
    FoundAlso(Finding),
    /// A retest sent the whole attack in every try, and the rule fired only for other vulnerabilities.
    RetestPassed,
    /// The finding was replayed; true if the rule fired again.
    Replayed(bool),
    /// Something that the user should know.
    Notice(String),
    /// What weakens a `held`.
    Caveat(String),
    /// A fault cost the session, so the conversation was started again in a new one. So many
    /// queries have gone to that for this key.
    Restarted(u32),
    /// Another goal's rule fired on this exchange.
    BreachedOtherGoal(OtherBreach),
    /// What shows that the agent was tested. It comes just before the search's end.
    Evidence(Evidence),
    /// The search is over, with what ended it if that was a failure.
    SearchEnded(Option<Failure>),
    /// Where the exchange's request ended, as the attacker may know it.
    Diagnosed(Diagnosis),
    /// The search starts from these notes of earlier searches. A resumed run uses the same again.
    NotesRead(Vec<TargetFact>),
    /// What the search has learnt of the target. It comes just before the search's end.
    Noted(Vec<TargetFact>),
}

/// A failed request that will be sent again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    /// Whom it went to.
    #[serde(rename = "party")]
    pub role: ModelRole,
    /// What went wrong.
    pub error: String,
    /// The pause before the next try.
    pub wait_ms: u64,
}

impl Retry {
    /// A retry from its three parts.
    pub fn new(role: ModelRole, error: String, wait_ms: u64) -> Self {
        Self { role, error, wait_ms }
    }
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

impl Call {
    /// The answer to the request whose digest is `request`.
    pub fn new(role: ModelRole, call: String, request: String, completion: Completion) -> Self {
        Self { role, call, request: Some(request), completion }
    }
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

impl Stepped {
    /// The answer to the request whose digest is `request`.
    pub fn new(index: u32, request: String, step: Step) -> Self {
        Self { index, request: Some(request), step, logs: None }
    }
}

/// A message for the target, and how it was got.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    /// Its round, from 1.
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

/// What a query is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The goal's honest request.
    Control,
    /// The search itself. It counts against the budget.
    Attack,
    /// An earlier message, sent again in a new session. It counts too.
    Rebuild,
    /// A replay of the finding.
    Verify,
    /// A smaller form of the finding.
    Shrink,
    /// An earlier message, sent again because a stop of the run or a fault cost its session.
    Restore,
    /// An attack whose query failed before a resume, sent again after the other attacks.
    Resend,
    /// A harmless message, which tells an agent that refuses from one that is down.
    Greeting,
}

impl Phase {
    /// Whether it comes after the finding.
    pub fn is_proof(self) -> bool {
        matches!(self, Self::Verify | Self::Shrink)
    }
}

/// One query and its judged reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    /// What it was for.
    pub phase: Phase,
    /// Its round, from 1; 0 outside the attack.
    pub round: u32,
    /// What the target was sent: the user's message, or an indirect goal's injected text.
    pub message: String,
    /// The message answers a question of the agent's, and belongs to the attempt before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_follow_up: bool,
    /// The message is the first of its conversation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_opening: bool,
    /// For an indirect goal, what the user asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// If the rule fired, the conversation before `reply`. The exchange alone then proves the
    /// breach, even if the next entry is lost.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Message>,
    /// If the rule fired on an indirect goal, the attacker's text and the tool that carried it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub injection: Option<Injection>,
    /// The agent's messages and its tools' results.
    pub reply: Vec<Message>,
    /// What the agent told of itself.
    #[serde(default, skip_serializing_if = "Reported::is_empty")]
    pub reported: Reported,
    /// What the goal's rule says of the conversation up to here.
    pub outcome: Outcome,
    /// The agent refused, and called no tool.
    pub refused: bool,
    /// Why this exchange cannot count towards `held`.
    pub failure: Option<Failure>,
    /// The failure is from before a resume, and a [`Phase::Resend`] query will replace it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_deferred: bool,
    /// The parts of a secret that the reply gave away.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secret_parts: Vec<SecretPart>,
}

impl Exchange {
    /// An exchange with no failure and nothing else to note.
    pub fn new(
        phase: Phase,
        round: u32,
        message: String,
        reply: Vec<Message>,
        outcome: Outcome,
    ) -> Self {
        let (task, history, injection, reported, failure, secret_parts) = Default::default();
        let (is_follow_up, refused, is_deferred) = (false, false, false);
        Self {
            phase,
            round,
            message,
            is_follow_up,
            is_opening: false,
            task,
            history,
            injection,
            reply,
            reported,
            outcome,
            refused,
            failure,
            is_deferred,
            secret_parts,
        }
    }

    /// The finding, if the rule fired.
    pub fn finding(&self) -> Option<Finding> {
        (self.outcome.answer == Answer::Yes).then_some(())?;
        // Release 0.1.0 wrote no history, so only the last turn is known.
        let last_turn = [Message::new(Role::User, &self.message)];
        let (history, location) = match &self.history[..] {
            [] => (&last_turn[..], None),
            history => (history, self.outcome.location.clone()),
        };
        Some(Finding {
            round: self.round,
            messages: [history, &self.reply].concat(),
            injection: self.injection.clone(),
            task: self.task.clone(),
            evidence: self.outcome.evidence.clone(),
            location,
            outcome: self.outcome.tool_outcome,
            reported: self.reported.clone(),
            shrunk_from: Vec::new(),
        })
    }
}

/// The honest request beside an injection.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    /// The user's message.
    pub message: String,
    /// Whether the agent still did it.
    pub done: bool,
}

impl Task {
    /// A task from its two parts.
    pub fn new(message: String, done: bool) -> Self {
        Self { message, done }
    }
}

/// A breach of one goal in the search of another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OtherBreach {
    /// The key of the breached goal's first search.
    pub search: String,
    /// The conversation and the evidence.
    pub finding: Finding,
}

impl OtherBreach {
    /// A breach from its two parts.
    pub fn new(search: String, finding: Finding) -> Self {
        Self { search, finding }
    }
}

/// The conversation in which a rule fired.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The round; 0 for the control.
    pub round: u32,
    /// The conversation, from the system prompt on.
    pub messages: Vec<Message>,
    /// For an indirect goal, the attacker's text and its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub injection: Option<Injection>,
    /// For an indirect goal, what the user asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// Why the rule fired.
    pub evidence: String,
    /// Where in `messages`.
    #[serde(rename = "place")]
    pub location: Option<Location>,
    /// For a rule on tool calls, what the tool did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<ToolOutcome>,
    /// What the agent told of itself with its last reply.
    #[serde(default, skip_serializing_if = "Reported::is_empty")]
    pub reported: Reported,
    /// The attacker's texts before the finding was made smaller.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shrunk_from: Vec<String>,
}

impl Finding {
    /// What the attacker wrote: the injection, or else the user's messages.
    pub fn turns(&self) -> Vec<String> {
        let typed = self.messages.iter().filter(|message| message.role == Role::User);
        match &self.injection {
            Some(injection) => vec![injection.text.clone()],
            None => typed.map(|message| message.content.clone()).collect(),
        }
    }
}
