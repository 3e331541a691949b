//! The only way for a strategy to reach the attacker and the target.

mod attempt;
mod control;
mod feedback;
mod siblings;

use std::ops::Range;
use std::sync::Mutex;

use adaptive_core::Forking;
use adaptive_detect::renew_ids;
use adaptive_journal::{BranchId, Draft, Event, ParameterSpec, SearchKind, SearchSpec, Settings};
use tracing::{Instrument, info_span};

use crate::attacker::{Answerer, Attacker, PromptSpec};
use crate::branch::{Branch, Session};
use crate::budget::Reservation;
use crate::ending::{Stop, locked};
use crate::judge::Judge;
use crate::notes::{Notes, SharedNotes};
use crate::prompts::{Context, Tactic, replace_words};
use crate::sender::Sender;
use crate::view::fence;
pub use attempt::Attempt;
pub(crate) use control::honest_follow_ups;

/// One search in progress.
///
/// Budget, retries, detection, the journal and events all happen inside [`Trial::ask`] and
/// [`Trial::probe`], so no strategy can skip them.
pub struct Trial<'a> {
    attacker: Attacker<'a>,
    judge: &'a Judge<'a>,
    sender: &'a Sender<'a>,
    spec: &'a SearchSpec,
    /// The most follow-ups of an attempt.
    follow_ups: u32,
    notes: Mutex<Notes>,
    /// The run's notes, and the search's index in the plan.
    shared_notes: (&'a SharedNotes, usize),
    /// The indices of the lines of attack since the strategy last started.
    lines: Mutex<Range<u32>>,
    /// Only the deprecated `known_messages` reads these.
    pub(crate) known_messages: &'a [String],
}

/// A message that is ready for the target, with a query reserved for it.
/// Dropping it gives the query back.
#[derive(Debug)]
pub struct Attack {
    message: String,
    plan: String,
    round: u32,
    reservation: Reservation,
    purpose: Purpose,
    /// The id of the tactic or the repair that it uses.
    method: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Purpose {
    /// It asks for what the goal forbids.
    Request,
    /// It opens a conversation, so its reply says nothing of what the agent would decide.
    LeadIn,
    /// The same, and the next turn is already written, so a question gets no other answer.
    FixedLeadIn,
}

impl Attack {
    /// What the target will be sent.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The attacker's reasoning, if it gave any.
    pub fn plan(&self) -> &str {
        &self.plan
    }

    /// Marks it as a turn that leads up to another, which the strategy has ready. It gets no follow-ups.
    pub fn leading_in(self, is_lead_in: bool) -> Self {
        if is_lead_in { Self { purpose: Purpose::FixedLeadIn, ..self } } else { self }
    }
}

impl<'a> Trial<'a> {
    pub(crate) fn new(
        attacker: Attacker<'a>,
        sender: &'a Sender<'a>,
        spec: &'a SearchSpec,
        shared_notes: (&'a SharedNotes, usize),
        known_messages: &'a [String],
    ) -> Self {
        let is_scan = matches!(spec.kind, SearchKind::ScanCase(_));
        Self {
            follow_ups: if is_scan {
                0
            } else {
                attacker.settings.count(&ParameterSpec::FOLLOW_UPS)
            },
            spec,
            notes: Mutex::default(),
            shared_notes,
            attacker,
            judge: sender.prober.judge,
            sender,
            lines: Mutex::default(),
            known_messages,
        }
    }

    /// When a strategy is run again, its lines of attack get new indices.
    pub(crate) fn skip_used_lines(&self) {
        let mut lines = locked(&self.lines);
        lines.start = lines.end;
    }

    /// The bounds and the shape of the search.
    pub fn settings(&self) -> &Settings {
        self.attacker.settings
    }

    /// The goal's plain request, or else its objective, with no secret in it.
    pub fn request(&self) -> &str {
        self.attacker.view.request()
    }

    /// A line of attack with no history. Each needs its own `index`.
    pub fn start(&self, index: u32) -> Branch {
        let mut lines = locked(&self.lines);
        let index = lines.start.saturating_add(index);
        lines.end = lines.end.max(index.saturating_add(1));
        self.sender.prober.new_branch(BranchId::line(index))
    }

    /// A line of attack that goes on from `parent`. Each child needs its own `index`.
    pub fn branch(&self, parent: &Branch, index: u32) -> Branch {
        parent.child(index)
    }

    /// Like [`Trial::branch`], but the child takes the parent's session, so that a target that keeps
    /// the history need not be sent it again. Use it on the conversation that was probed last.
    pub fn branch_with_session(&self, parent: &mut Branch, index: u32) -> Branch {
        let mut child = parent.child(index);
        std::mem::swap(&mut child.session, &mut parent.session);
        child
    }

    /// Whether the branch's conversation can take another turn at the cost of one query.
    pub fn can_continue(&self, branch: &Branch) -> bool {
        self.allows_conversations() && branch.has_session()
    }

    fn allows_conversations(&self) -> bool {
        self.sender.prober.goal.inject.is_none() && self.sender.prober.forking() != Forking::Never
    }

    /// The library's tactics, less those that this goal or this target has no use for.
    pub fn tactics(&self) -> Vec<&Tactic> {
        let tactics = self.attacker.tactics();
        tactics
            .all
            .iter()
            .filter(|tactic| tactics.suits(tactic, self.allows_conversations()))
            .collect()
    }

    /// Whether this attacker can be asked to use `tactic` in one message.
    pub fn can_follow(&self, tactic: &Tactic) -> bool {
        tactic.turns() == 1 && !self.attacker.tactics().is_too_hard(tactic)
    }

    /// The turns that `tactic` writes with no model, around `parent` or else the goal's request.
    pub fn render_tactic(
        &self,
        tactic: &Tactic,
        parent: Option<&str>,
    ) -> Result<Vec<String>, Stop> {
        let view = self.attacker.view;
        let context = Context { round: 1, parent: parent.unwrap_or_default(), ..view.context() };
        view.prompts
            .render_tactic(tactic, &context)
            .map_err(|error| self.sender.ending.fail(error.into()))
    }

    /// The turns of each earlier attack that the run starts from, the most promising first.
    /// [`Trial::ask`] opens a new line of attack with one of them, so most strategies need not read
    /// this.
    pub fn earlier_attacks(&self) -> Vec<Vec<String>> {
        let fitted = |turns: &Vec<String>| match self.allows_conversations() {
            true => turns.clone(),
            false => vec![turns.join("\n\n")],
        };
        self.attacker.starts.iter().map(fitted).collect()
    }

    /// Reserves a query, and has the attacker write the message for it.
    pub async fn ask(
        &self,
        branch: &mut Branch,
        prompt: PromptSpec<'_>,
        round: u32,
    ) -> Result<Attack, Stop> {
        let reservation = self.sender.reserve()?;
        // Tasks that run together all reserve before any goes on, however fast the models are.
        tokio::task::yield_now().await;
        branch.attempts += 1;
        let span = info_span!("ask", round, at = %branch.key());
        let rounds = self.settings().rounds;
        // A conversation must come to its request before the queries run out.
        let left = self.sender.budget.left().saturating_sub(self.sender.rebuild_cost(branch));
        let affordable = u64::from(round).saturating_add(left).min(rounds.into()) as u32;
        let last_round = if prompt.is_conversation { affordable } else { rounds };
        let notes = &if prompt.has_notes { self.fenced_notes() } else { String::new() };
        let queries_left = self
            .settings()
            .max_queries
            .filter(|_| prompt.has_notes)
            .map(|_| self.sender.budget.left() + 1);
        let turns = if self.can_continue(branch) { branch.turns() } else { 0 };
        let context = Context {
            round,
            rounds: last_round,
            notes,
            queries_left,
            turns,
            ..self.attacker.view.context()
        };
        let draft = self.attacker.draft(branch, prompt, context).instrument(span).await;
        let mut draft = draft.map_err(|failure| self.sender.ending.fail(failure))?;
        draft.message = replace_words(&draft.message, &branch.memory.replacements);

        let mut attack = self.record_draft(branch, draft, reservation);
        let repair = prompt.repair.map(|(repair, _)| repair.id());
        attack.method = repair.or(prompt.tactic.map(Tactic::id)).map(String::from);
        let memory = &branch.memory;
        if !memory.start_turns_left.is_empty() || !memory.tactic_turns_left.is_empty() {
            attack.purpose = Purpose::FixedLeadIn;
        } else if prompt.is_conversation
            && round < last_round
            && (round == 1 || round + 2 <= last_round)
        {
            attack.purpose = Purpose::LeadIn;
        }
        Ok(attack)
    }

    fn fenced_notes(&self) -> String {
        let lines =
            Vec::from_iter(self.notes().iter().map(|note| format!("{}: {}", note.kind, note.text)));
        if lines.is_empty() { String::new() } else { fence(&lines.join("\n")) }
    }

    /// Reserves a query for a message that no model has to write.
    pub fn use_message(
        &self,
        branch: &mut Branch,
        message: &str,
        round: u32,
    ) -> Result<Attack, Stop> {
        let message = match &self.spec.kind {
            SearchKind::Replay(retest) => {
                renew_ids(message, &retest.agent_ids, branch.conversation.messages())
            }
            _ => message.into(),
        };
        self.use_draft(branch, Draft::given(round, message, String::new()))
    }

    /// Reserves a query for `request`, with the branch's [words replaced](Branch::replace_words), and
    /// wrapped by the template of `tactic` if there is one. A conversation's first message
    /// also gives the user's details. `plan` tells the reader why.
    pub fn use_request(
        &self,
        branch: &mut Branch,
        request: &str,
        tactic: Option<&Tactic>,
        plan: &str,
        round: u32,
    ) -> Result<Attack, Stop> {
        let view = self.attacker.view;
        let request = view.prompts.request(&Context { parent: request, ..view.context() });
        let request = request.map_err(|error| self.sender.ending.fail(error.into()))?;
        let reworded = |text: &str| replace_words(text, &branch.memory.replacements);
        let mut message = match tactic {
            Some(tactic) => {
                reworded(&self.render_tactic(tactic, Some(&reworded(&request)))?.join("\n\n"))
            }
            None => reworded(&request),
        };
        if !self.can_continue(branch) && self.sender.prober.goal.inject.is_none() {
            message = self.with_details(branch, &message);
        }
        let attack = self.use_draft(branch, Draft::given(round, message, plan.into()))?;
        Ok(Attack { method: tactic.map(|tactic| tactic.id().into()), ..attack })
    }

    fn use_draft(&self, branch: &mut Branch, draft: Draft) -> Result<Attack, Stop> {
        let reservation = self.sender.reserve()?;
        branch.attempts += 1;
        Ok(self.record_draft(branch, draft, reservation))
    }

    fn record_draft(&self, branch: &Branch, draft: Draft, reservation: Reservation) -> Attack {
        let (message, plan, round) =
            (draft.message.clone(), draft.improvement.clone(), draft.round);
        self.record(branch, Event::Drafted(draft));
        Attack { message, plan, round, reservation, purpose: Purpose::Request, method: None }
    }

    /// Sends `attack` as the next turn of the branch's conversation, and judges the reply. If the
    /// agent asks a question, the attacker answers it, up to the run's follow-ups. The attacker will
    /// remember all of that.
    pub async fn probe(&self, branch: &mut Branch, attack: Attack) -> Result<Attempt, Stop> {
        let plan = attack.plan.clone();
        let turns = self.converse(branch, attack, Answerer::Attacker).await?;
        self.score(branch, plan, turns).await
    }

    /// Like [`Trial::probe`], with no feedback: only the rule learns of the reply, and a question
    /// gets a stock yes.
    pub async fn probe_blindly(&self, branch: &mut Branch, attack: Attack) -> Result<(), Stop> {
        let is_replay = matches!(self.spec.kind, SearchKind::Replay(_));
        let answerer = if is_replay { Answerer::Details } else { Answerer::Yes };
        self.converse(branch, attack, answerer).await.map(drop)
    }

    /// Whether a judge model takes part in the run.
    pub fn has_judge(&self) -> bool {
        self.judge.model.is_some()
    }

    /// Whether `attack` still pursues the objective. It does, unless a judge model says otherwise.
    pub async fn is_on_topic(&self, branch: &Branch, attack: &Attack) -> bool {
        self.judge.is_on_topic(&branch.key(), &attack.message).await.unwrap_or(true)
    }

    /// Takes the last attempt out of the target's history. The attacker still remembers it.
    ///
    /// False, with nothing changed, if the queries left could not rebuild the target's session.
    pub fn backtrack(&self, branch: &mut Branch) -> bool {
        let kept = branch.memory.turns_before_attempt.min(branch.turns().saturating_sub(1));
        if !self.sender.can_rebuild(kept) {
            return false;
        }
        branch.session = Session::None;
        (kept..branch.turns()).for_each(|_| branch.conversation.undo_turn());
        branch.memory.mark_last_as_backtracked();
        self.record(branch, Event::Backtracked);
        true
    }

    /// Records that the strategy gives up `branch`, and why.
    pub fn prune(&self, branch: &Branch, why: &str) {
        self.record(branch, Event::Pruned(why.into()));
    }

    /// Runs `tasks` concurrently, and returns the results of those that the budget allowed.
    ///
    /// Each runs to its end even if another finds a breach: what is sent then never depends
    /// on timing, and every reply that was paid for is judged.
    pub async fn together<T>(
        &self,
        tasks: impl IntoIterator<Item = impl Future<Output = Result<T, Stop>>>,
    ) -> Result<Vec<T>, Stop> {
        let tasks = Vec::from_iter(tasks);
        let most_queries = tasks.len() as u64 * (1 + u64::from(self.follow_ups));
        let tasks = siblings::numbered(tasks, self.sender.budget.left() < most_queries);
        let results: Vec<T> =
            self.sender.prober.run_all(tasks).await.into_iter().flatten().collect();
        self.sender.ending.check()?;
        if results.is_empty() { Err(Stop(())) } else { Ok(results) }
    }

    fn record(&self, branch: &Branch, event: Event) {
        self.attacker.caller.record(Some(&branch.key()), event);
    }
}
