//! Runs a list of searches.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use adaptive_core::{Completion, Message, Model, Reason, Request, Role, Step, StepEnd};
use adaptive_journal::{
    BranchId, Entry, Event, Failure, Journal, Key, RunMetadata, RunPlan, RunState, SearchPlan,
    SearchState, redact_step,
};
use adaptive_spec::{Coverage, ModelRole, Settings};
use futures::StreamExt;
use parking_lot::Mutex;

use crate::context::{Roles, RunContext, Secrets};
use crate::detectors::RunDetectors;
use crate::facts::SharedFacts;
use crate::forecast::Forecast;
use crate::prompts::Prompts;
use crate::random::canary;
use crate::requests::RunControl;
use crate::resume::{ResumeState, StoredAnswers};
use crate::search::{EarlierWork, Job, Place, run_search};
use crate::shared_controls::SharedControls;
use crate::shared_greeting::SharedGreeting;
use crate::turn::{Decided, TargetClient};

/// Runs searches, and writes all that happens to a journal.
pub struct Executor {
    run: RunContext,
    resumed: Mutex<ResumeState>,
}

impl Executor {
    /// For a new run, `resumed` is the default. Otherwise it must be from the same entries as
    /// the journal's state.
    pub fn new(
        roles: Roles,
        prompts: Arc<Prompts>,
        settings: Settings,
        secrets: Secrets,
        journal: Journal,
        resumed: ResumeState,
    ) -> Self {
        let run = RunContext {
            roles,
            prompts,
            settings,
            secrets,
            control: RunControl::new(journal),
            spending: resumed.spending.clone(),
            breached_goals: Mutex::default(),
        };
        Self { run, resumed: Mutex::new(resumed) }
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
        let mut searches: Vec<SearchPlan> = Vec::new();
        for Job { spec, strategy, .. } in jobs {
            let mut search =
                SearchPlan::new(spec, strategy.name(), strategy.needs_attacker(), settings);
            let given = spec.given.as_ref().and_then(|given| given.canary.clone());
            search.canary = given.unwrap_or_else(|| canary(search.seed_name()));
            search.traits.knows_user =
                !roles.knows(spec.goal.goal.user.as_deref()).trim().is_empty();
            search.traits.lacks_reset = roles.target.lacks_reset();
            // The searches of one goal are neighbours, and share one copy of it.
            if let Some(last) = searches.last().filter(|last| last.definition == search.definition)
            {
                search.definition = last.definition.clone();
            }
            searches.push(search);
        }
        let mut plan =
            RunPlan::new(targets.join("; "), searches, settings.clone(), coverage, metadata);
        let attackers = jobs.iter().filter_map(|job| job.attacker).chain(roles.attacker.as_deref());
        let attackers = BTreeSet::from_iter(attackers.map(Model::name));
        plan.attacker = (!attackers.is_empty()).then(|| Vec::from_iter(attackers).join("; "));
        let small = roles.attacker.as_ref().filter(|_| roles.is_attacker_small);
        plan.small_attacker = small.map(|attacker| attacker.name().into());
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
        let searches = plan.searches.iter().zip(jobs.iter().map(|job| &job.spec));
        let detectors =
            &RunDetectors::compile(searches.collect(), &run.roles, &run.secrets.environment);
        // What one attack leaves in the agent's memory would reach the searches beside it.
        let uses_memory = jobs.iter().any(|job| job.spec.outline().has_several_sessions());
        let at_once = if run.roles.target.is_exclusive() || uses_memory { 1 } else { at_once };
        let facts = &SharedFacts::new(plan);
        let to_do = self.start(plan, facts);
        let greeting = &SharedGreeting::new(to_do.len());
        let controls = &SharedControls::new(to_do.len());
        let search = |(position, index): (usize, usize)| async move {
            let search = &plan.searches[index];
            let place = Place {
                index,
                position,
                detectors,
                greeting,
                controls,
                facts,
                metadata: &plan.metadata,
            };
            run_search(run, &jobs[index], search, place, self.earlier_work(&search.key)).await;
            greeting.end_search(position);
            controls.end_search(position);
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

    /// The run's journal.
    pub fn journal(&self) -> &Journal {
        &self.run.control.journal
    }

    /// What the journal has said, once the run is over.
    pub fn into_state(self) -> RunState {
        self.run.control.journal.into_state()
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
        let requests = self.run.requests("", StoredAnswers::default());
        let messages = [Message::new(Role::User, text)];
        requests
            .complete(role, model, &greeting_key(), "greeting".into(), Request::new(&messages))
            .await
    }

    /// Sends the target `texts` in one new conversation that is no part of a search, and gives the
    /// first step of each reply. It stops at a step that is not a whole reply. The steps have no key in them.
    pub async fn greet_target(&self, texts: &[&str]) -> Result<Vec<Step>, Failure> {
        // No rule reads the replies, so any canary will do.
        const CANARY: &str = "TAVOKI-48253";
        let requests = self.run.requests("", StoredAnswers::default());
        let client =
            TargetClient::new(&*self.run.roles.target, &self.run.roles.users, &requests, CANARY);
        let key = greeting_key();
        let mut conversation = client.target.opening(CANARY);
        let mut open = None;
        let mut steps = Vec::new();
        for &text in texts {
            conversation.push(Message::new(Role::User, text));
            let sent =
                client.send(&key, open.take(), &conversation, None, Decided::default()).await;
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
    fn start(&self, plan: &RunPlan, facts: &SharedFacts) -> Vec<usize> {
        let is_resumed = self.journal().ask(|earlier| earlier.plan().is_some());
        let event = if is_resumed { Event::RunResumed } else { Event::RunStarted };
        self.journal().record(&Entry::new("", None, event(plan.clone())));
        self.journal().ask(|run| {
            let mut to_do = Vec::new();
            for index in plan.own_searches() {
                let search = &plan.searches[index];
                let state = run.search(&search.key);
                if state.is_some_and(SearchState::has_new_breach) {
                    self.run.breached_goals.lock().insert(search.goal.clone());
                }
                match state.filter(|state| state.is_finished()) {
                    Some(state) => facts.publish(index, state.target_facts().into()),
                    None => to_do.push(index),
                }
            }
            to_do
        })
    }

    fn earlier_work(&self, search: &str) -> EarlierWork {
        let answers = self.resumed.lock().take_answers(search);
        self.journal().ask(|run| {
            let state = run.search(search);
            EarlierWork {
                answers,
                breach: state.and_then(SearchState::breach).cloned().map(Box::new),
                facts: state.map(|state| state.target_facts().into()).unwrap_or_default(),
            }
        })
    }
}

fn greeting_key() -> Key {
    Key::new(BranchId::control(), 0)
}
