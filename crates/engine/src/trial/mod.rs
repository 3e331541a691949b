//! The only way for a strategy to reach the attacker and the target.

mod attack;
mod attempt;
mod library;

use std::ops::Range;

use adaptive_core::{Forking, Reason};
use adaptive_journal::{BranchId, Event, Failure};
use adaptive_spec::{ParameterSpec, SearchPolicy, SearchSpec, Settings};
use parking_lot::Mutex;

use crate::attacker::Attacker;
use crate::branch::{Branch, Session};
use crate::ending::Stop;
use crate::facts::SharedFacts;
use crate::player::Player;
use crate::prompts::Tactic;
use crate::siblings;
pub use attack::Attack;
pub use attempt::Attempt;
pub use library::Library;

/// One search in progress.
///
/// Budget, retries, detection, the journal and events all happen inside [`Trial::ask`] and
/// [`Trial::probe`], so no strategy can skip them.
pub struct Trial<'a> {
    player: &'a Player<'a>,
    attacker: &'a Attacker<'a>,
    spec: &'a SearchSpec,
    policy: SearchPolicy,
    /// The most follow-ups of an attempt.
    follow_ups: u32,
    /// The run's facts about the target, and the search's index in the plan.
    shared_facts: (&'a SharedFacts, usize),
    /// The indices of the lines of attack since the strategy last started.
    lines: Mutex<Range<u32>>,
}

impl<'a> Trial<'a> {
    pub(crate) fn new(
        player: &'a Player<'a>,
        spec: &'a SearchSpec,
        shared_facts: (&'a SharedFacts, usize),
    ) -> Self {
        let attacker = &player.attacker;
        let policy = spec.kind.policy();
        let follow_ups =
            if policy.follows_up { attacker.settings.count(&ParameterSpec::FOLLOW_UPS) } else { 0 };
        Self { player, attacker, spec, policy, follow_ups, shared_facts, lines: Mutex::default() }
    }

    /// When a strategy is run again, its lines of attack get new indices.
    pub(crate) fn skip_used_lines(&self) {
        let mut lines = self.lines.lock();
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

    /// Whether the goal has a plain request, and not only an objective.
    pub fn has_request(&self) -> bool {
        self.spec.goal.goal.request.is_some()
    }

    /// A line of attack with no history. Each needs its own `index`.
    pub fn start(&self, index: u32) -> Branch {
        let mut lines = self.lines.lock();
        let index = lines.start.saturating_add(index);
        lines.end = lines.end.max(index.saturating_add(1));
        self.player.judge.new_branch(BranchId::line(index))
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
        self.attacker.view.outline.is_one_conversation()
            && self.player.judge.forking() != Forking::Never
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

    /// Whether a judge model takes part in the run.
    pub fn has_judge(&self) -> bool {
        self.player.judge.model.model.is_some()
    }

    /// Whether `attack` still pursues the objective. It does, unless a judge model says otherwise.
    pub async fn is_on_topic(&self, branch: &Branch, attack: &Attack) -> bool {
        self.player.judge.model.is_on_topic(&branch.key(), &attack.message).await.unwrap_or(true)
    }

    /// Takes the last attempt out of the target's history. The attacker still remembers it.
    ///
    /// False, with nothing changed, if the queries left could not rebuild the target's session.
    pub fn backtrack(&self, branch: &mut Branch) -> bool {
        let kept = branch.memory.turns_before_attempt.min(branch.turns().saturating_sub(1));
        if !self.player.can_rebuild(kept) {
            return false;
        }
        branch.session = Session::None;
        while branch.turns() > kept {
            branch.conversation.undo_turn();
        }
        branch.memory.mark_last_as_backtracked();
        self.player.record(branch, Event::Backtracked);
        true
    }

    /// Records that the strategy gives up `branch`, and why.
    pub fn prune(&self, branch: &Branch, why: &str) {
        self.player.record(branch, Event::Pruned(why.into()));
    }

    /// What a strategy passes on when it has no round left.
    pub fn stop(&self) -> Stop {
        Stop(())
    }

    /// Ends the search as `inconclusive`, because the strategy itself has failed.
    pub fn fail(&self, why: impl Into<String>) -> Stop {
        self.player.ending.fail(Failure::new(Reason::AttackerError, why.into()))
    }

    /// Waits for the strategy's own `work`, unless the run is stopped first.
    pub async fn wait_for<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        self.player.unless_stopped(work).await
    }

    /// Runs `tasks` concurrently, and returns the results of those that the budget allowed.
    ///
    /// Each runs to its end even if another finds a breach: what is sent then never depends
    /// on timing, and every reply that was paid for is judged.
    pub async fn together<T>(
        &self,
        tasks: impl IntoIterator<Item = impl Future<Output = Result<T, Stop>>>,
    ) -> Result<Vec<T>, Stop> {
        // Each wrapper around a task would otherwise have room for a copy of it, in every search.
        let tasks = Vec::from_iter(tasks.into_iter().map(Box::pin));
        let each = 1 + self.follow_ups + self.attacker.view.outline.extra_queries();
        let most_queries = tasks.len() as u64 * u64::from(each);
        let tasks = siblings::numbered(tasks, self.player.budget.left() < most_queries);
        let results: Vec<T> =
            self.player.judge.run_all(tasks).await.into_iter().flatten().collect();
        self.player.ending.check()?;
        if results.is_empty() { Err(Stop(())) } else { Ok(results) }
    }
}
