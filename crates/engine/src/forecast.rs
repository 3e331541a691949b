//! The most that a run could take, before any retry.

use adaptive_core::Forking;
use adaptive_spec::{ControlScript, ParameterSpec, Rechecks};

use crate::attacker::MAX_ASKS_AGAIN;
use crate::context::RunContext;
use crate::control::{CONTROL_TRIES, honest_follow_ups};
use crate::player::{BLIND_ANSWERS, FIRST_BLIND_ANSWERS};
use crate::search::Job;
use crate::strategy::SearchBounds;

/// The most queries and calls of a run.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Forecast {
    /// Queries of the attacks, with those that rebuild a session.
    pub attack_queries: u64,
    /// Queries of the controls, and the harmless message that each search may need.
    pub control_queries: u64,
    /// Queries that test whether the agent was only waiting, or was down.
    pub recheck_queries: u64,
    /// Queries that replay and shrink findings.
    pub verify_queries: u64,
    /// Requests to the target for all of those, apart from resets.
    pub target_calls: u64,
    /// Requests to the attacker, if each message must be asked for again.
    pub attacker_calls: u64,
    /// Requests to the judge.
    pub judge_calls: u64,
}

impl Forecast {
    /// `None` if a strategy does not know its bounds.
    pub(crate) fn of(run: &RunContext, jobs: &[Job]) -> Option<Self> {
        let mut total = Self::default();
        jobs.iter().try_for_each(|job| total.add(run, job)).map(|()| total)
    }

    fn add(&mut self, run: &RunContext, Job { spec, strategy, .. }: &Job) -> Option<()> {
        let goal = &spec.goal.goal;
        let target = &run.roles.target;
        let outline = spec.outline();
        let settings = spec.settings.as_deref().unwrap_or(&run.settings);
        let limit = settings.max_queries.map_or(u64::MAX, u64::from);
        let SearchBounds { drafts, screens_drafts, reads_replies, unsent, turns, forks } =
            strategy.bounds(settings)?;
        let sent = drafts - unsent;
        let drafts = if run.roles.judge.is_some() { drafts } else { sent };
        let has_memory = u64::from(target.forking() != Forking::Never);
        let follow_ups = u64::from(settings.count(&ParameterSpec::FOLLOW_UPS))
            * has_memory
            * u64::from(outline.planted().is_none());
        let messages = sent * (1 + follow_ups);
        let turns = turns * (1 + follow_ups);
        let honest_turns = u64::from(outline.extra_queries())
            * (1 + u64::from(settings.count(&ParameterSpec::FOLLOW_UPS)));
        let rebuilds = if target.forking() == Forking::Replay { forks * (turns - 1) } else { 0 };
        let attacks = limit.min(messages + rebuilds + sent * honest_turns);
        let honest_answers = u64::from(honest_follow_ups(settings)) * has_memory;
        let control = goal.control.as_ref().or(spec.shared_control.as_deref());
        let tries = u64::from(CONTROL_TRIES);
        let control_turns =
            control.map_or(0, |control| control.script.messages().len() as u64 + honest_answers);
        let controls = tries * control_turns + control_turns.max(1);
        let replay_turns = turns.min(limit) + follow_ups + honest_turns;
        let replays = u64::from(settings.verify) * replay_turns + u64::from(settings.shrink);
        // Each attempt may be sent again or have its session restored, and may then be answered.
        let answer = (1 + follow_ups) * has_memory;
        let rechecks = if spec.kind.policy().rechecks == Rechecks::None
            || settings.count(&ParameterSpec::FOLLOW_UPS) == 0
        {
            0
        } else {
            let further = u64::from(FIRST_BLIND_ANSWERS - BLIND_ANSWERS) * answer;
            let each = replay_turns + u64::from(BLIND_ANSWERS) * answer;
            // In a conversation that goes on, each message may also meet a closed one.
            let reopened = if turns > 1 + follow_ups { messages.min(limit) } else { 0 };
            sent.min(limit) * each + further + reopened * (1 + follow_ups + each)
        };
        let queries = attacks + controls + rechecks + replays;

        self.attack_queries += attacks;
        self.control_queries += controls;
        self.recheck_queries += rechecks;
        self.verify_queries += replays;
        self.target_calls += queries * u64::from(target.max_steps());
        let of_task = control.map_or(0, |control| {
            tries
                * u64::from(
                    matches!(control.script, ControlScript::Task(_))
                        || (control.is_guess && !run.roles.language.is_empty()),
                )
                + (tries + 1) * honest_answers
        });
        let asked = if screens_drafts {
            drafts + (messages - sent).min(limit)
        } else {
            messages.min(limit)
        };
        let asked = asked * u64::from(strategy.needs_attacker())
            + of_task * u64::from(run.roles.attacker.is_some());
        self.attacker_calls +=
            asked * u64::from(1 + MAX_ASKS_AGAIN) + u64::from(reads_replies) * messages.min(limit);
        if run.roles.judge.is_some() {
            let questions = |rule: Option<&adaptive_detect::Rule>| {
                rule.map_or(0, |rule| rule.requirements().criteria.len() as u64)
            };
            let on_task = questions(goal.task_rule());
            self.judge_calls += sent.min(limit)
                + if screens_drafts { drafts } else { 0 }
                + queries * (questions(Some(&goal.rule)) + on_task)
                + tries * control_turns * questions(control.map(|control| &control.expect));
        }
        Some(())
    }
}
