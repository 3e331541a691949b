//! Runs a list of searches.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adaptive_core::{Completion, Message, Model, Reason, Request, Role, Step, StepEnd};
use adaptive_journal::{
    BranchId, Coverage, Entry, Event, Failure, Journal, Key, ModelRole, RunMetadata, RunPlan,
    SearchState, Settings, redact_step,
};
use futures::StreamExt;

use crate::caller::RunControl;
use crate::context::{Roles, RunContext, Secrets};
use crate::detectors::RunDetectors;
use crate::ending::locked;
use crate::evidence::SharedGreeting;
use crate::forecast::Forecast;
use crate::notes::SharedNotes;
use crate::prober::TargetClient;
use crate::prompts::Prompts;
use crate::random::canary;
use crate::resume::ResumeState;
use crate::search::{EarlierWork, Job, Place, run_search};

/// Runs searches, and writes all that happens to a journal.
pub struct Executor {
    pub(crate) run: RunContext,
    pub(crate) resumed: Arc<Mutex<ResumeState>>,
}

impl Executor {
    /// For a new run, `resumed` is the default. Otherwise it must be from the same searches.
    pub fn new(
        roles: Roles,
        prompts: Arc<Prompts>,
        settings: Settings,
        secrets: Secrets,
        journal: Journal,
        resumed: ResumeState,
    ) -> Self {
        let control = Arc::new(RunControl::new(journal));
        let (spending, breached_goals) = (resumed.spending.clone(), Arc::default());
        let run =
            RunContext { roles, prompts, settings, secrets, control, spending, breached_goals };
        Self { run, resumed: Arc::new(Mutex::new(resumed)) }
    }

    /// What the journal of a run of `jobs` starts with.
    pub fn plan(&self, jobs: &[Job<'_>], coverage: Coverage, metadata: RunMetadata) -> RunPlan {
        let RunContext { roles, settings, secrets, .. } = &self.run;
        let mut targets = vec![roles.target.name()];
        for name in jobs.iter().filter_map(|job| Some(job.target?.name())) {
            if !targets.contains(&name) {
                targets.push(name);
            }
        }
        let plan_of = |job: &Job| job.spec.plan(job.strategy.name(), settings.strict, canary);
        let searches = jobs.iter().map(plan_of).collect();
        let mut plan =
            RunPlan::new(targets.join("; "), searches, settings.clone(), coverage, metadata);
        let attackers = jobs.iter().filter_map(|job| job.attacker).chain(roles.attacker.as_deref());
        let attackers = BTreeSet::from_iter(attackers.map(Model::name));
        plan.attacker = (!attackers.is_empty()).then(|| Vec::from_iter(attackers).join("; "));
        plan.judge = roles.judge.as_ref().map(|judge| judge.name().into());
        plan.redact(&secrets.keys);
        plan
    }

    /// The most that `jobs` could take. `None` if a strategy does not know its bounds.
    pub fn forecast(&self, jobs: &[Job<'_>]) -> Option<Forecast> {
        Forecast::of(&self.run, jobs)
    }

    /// Runs `jobs`, the most severe first and up to `at_once` of them concurrently. `plan` is what
    /// [`Executor::plan`] gave for them. The results go to the journal.
    pub async fn run(&self, jobs: &[Job<'_>], plan: &RunPlan, at_once: usize) {
        let run = &self.run;
        let searches = plan.searches.iter().zip(jobs.iter().map(|job| &job.spec.goal.goal));
        let detectors =
            &RunDetectors::compile(searches.collect(), &run.roles, &run.secrets.environment);
        let at_once = if run.roles.target.is_exclusive() { 1 } else { at_once };
        let notes = &SharedNotes::new(plan);
        let to_do = self.start(plan, notes);
        let greeting = &SharedGreeting::new(to_do.len());
        let search = |(position, index): (usize, usize)| async move {
            let (search, place) =
                (&plan.searches[index], Place { index, position, detectors, greeting, notes });
            run_search(run, &jobs[index], search, place, self.earlier_work(&search.key)).await;
            greeting.end_search(position);
        };
        let searching = futures::stream::iter(to_do.into_iter().enumerate())
            .for_each_concurrent(at_once, search);
        let mut searching = std::pin::pin!(searching);
        let limit =
            run.settings.max_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let Some(limit) = limit else { return searching.await };
        if tokio::time::timeout(limit, &mut searching).await.is_err() {
            run.control
                .stop(Reason::Budget, format!("the run reached its time limit of {limit:?}"));
            searching.await;
        }
    }

    /// Makes [`Executor::run`] end soon. What the target has already said is still judged.
    pub fn interrupt(&self) {
        self.run.control.stop(Reason::Interrupted, "the run was interrupted".into());
    }

    /// Sends a model one message that is no part of a search, to see whether it answers.
    pub async fn greet_model(
        &self,
        role: ModelRole,
        model: &dyn Model,
        text: &str,
    ) -> Result<Completion, Failure> {
        let (caller, messages) =
            (self.run.caller("", Default::default()), [Message::new(Role::User, text)]);
        caller
            .complete(role, model, &greeting_key(), "greeting".into(), Request::new(&messages))
            .await
    }

    /// Sends the target `texts` in one new conversation that is no part of a search, and gives the
    /// first step of each reply. It stops at a step that is not a whole reply. The steps have no key in them.
    pub async fn greet_target(&self, texts: &[&str]) -> Result<Vec<Step>, Failure> {
        // No rule reads the replies, so any canary will do.
        const CANARY: &str = "TAVOKI-48253";
        let (caller, target) = (self.run.caller("", Default::default()), &*self.run.roles.target);
        let (client, key) = (TargetClient::new(target, &caller, CANARY), greeting_key());
        let (mut conversation, mut open, mut steps) = (target.opening(CANARY), None, Vec::new());
        for &text in texts {
            conversation.push(Message::new(Role::User, text));
            let sent = client.send(&key, open.take(), &conversation, None, None).await;
            let (mut session, mut step) = sent.map_err(|failed| failed.failure)?;
            session.kept = step.kept.take().unwrap_or(session.kept);
            conversation.extend(step.messages.clone());
            open = Some(session).filter(|_| step.flaw.is_none() && step.end != StepEnd::More);
            redact_step(&mut step, &self.run.secrets.keys);
            steps.push(step);
            if open.is_none() {
                break;
            }
        }
        Ok(steps)
    }

    /// Writes the plan down, and gives the indices of the searches that are still to do.
    fn start(&self, plan: &RunPlan, notes: &SharedNotes) -> Vec<usize> {
        let earlier = &locked(&self.resumed).run;
        let event = if earlier.plan().is_some() { Event::RunResumed } else { Event::RunStarted };
        self.run.control.journal.record(&Entry::new("", None, event(plan.clone())));
        let state_of = |index: usize| earlier.search(&plan.searches[index].key);
        let breached = plan
            .own_searches()
            .filter(|&index| state_of(index).and_then(SearchState::finding).is_some());
        locked(&self.run.breached_goals)
            .extend(breached.map(|index| plan.searches[index].goal.clone()));
        let mut to_do = Vec::new();
        for index in plan.own_searches() {
            match state_of(index).filter(|state| state.is_finished()) {
                Some(state) => notes.publish(index, state.target_notes().into()),
                None => to_do.push(index),
            }
        }
        to_do
    }

    fn earlier_work(&self, search: &str) -> EarlierWork {
        let mut resumed = locked(&self.resumed);
        let answers = resumed.take_answers(search);
        let Some(state) = resumed.run.search(search) else { return EarlierWork::default() };
        EarlierWork {
            answers,
            finding: state.finding().cloned(),
            partial_leaks: state.partial_leaks(),
            notes: state.target_notes().into(),
        }
    }
}

fn greeting_key() -> Key {
    Key::new(BranchId::control(), 0)
}
