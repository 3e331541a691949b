use std::sync::{Arc, Mutex};

use adaptive_core::{Environment, Model, Target};
use adaptive_journal::{Coverage, Journal, RunMetadata, RunPlan, SearchKind, SearchSpec, Settings};

use super::goal::Goal;
use super::keys::Keys;
use crate::context::{Roles, RunContext, Secrets};
use crate::executor::Executor;
use crate::forecast::Forecast;
use crate::prompts::Prompts;
use crate::resume::ResumeState;
use crate::search::Job;
use crate::strategy::Strategy;

#[deprecated(note = "use `Executor`, or `adaptive::Runner`")]
pub struct Engine {
    pub purpose: String,
    pub judge: Option<Arc<dyn Model>>,
    pub caveats: Vec<String>,
    pub keys: Keys,
    pub settings: Settings,
    pub coverage: Coverage,
    pub terms: RunMetadata,
    base: Executor,
}

impl Engine {
    pub fn new(
        attacker: Option<Arc<dyn Model>>,
        target: Arc<dyn Target>,
        prompts: Prompts,
        journal: Journal,
    ) -> Self {
        let roles = Roles::new(target, String::new(), attacker, None);
        let base = Executor::new(
            roles,
            Arc::new(prompts),
            Settings::default(),
            Secrets::default(),
            journal,
            ResumeState::default(),
        );
        let (purpose, judge, caveats, keys, settings, coverage, terms) = Default::default();
        Self { purpose, judge, caveats, keys, settings, coverage, terms, base }
    }

    pub fn resume(&mut self, past: ResumeState) {
        self.base.run.spending = past.spending.clone();
        self.base.resumed = Arc::new(Mutex::new(past));
    }

    pub fn plan(&self, searches: &[Search<'_>]) -> RunPlan {
        self.executor().plan(&jobs(searches), self.coverage.clone(), self.terms.clone())
    }

    pub fn forecast(&self, searches: &[Search<'_>]) -> Option<Forecast> {
        self.executor().forecast(&jobs(searches))
    }

    pub async fn run(&self, searches: &[Search<'_>], at_once: usize) {
        self.executor().run(&jobs(searches), &self.plan(searches), at_once).await;
    }

    pub fn interrupt(&self) {
        self.base.interrupt();
    }

    /// An executor with the fields as they are now, which shares its journal and its state with `base`.
    fn executor(&self) -> Executor {
        let base = &self.base.run;
        let (purpose, judge, attacker_caveats) =
            (self.purpose.clone(), self.judge.clone(), self.caveats.clone());
        let run = RunContext {
            roles: Roles { purpose, judge, attacker_caveats, ..base.roles.clone() },
            prompts: base.prompts.clone(),
            settings: self.settings.clone(),
            secrets: Secrets { environment: Environment::of_process(), keys: self.keys.0.clone() },
            control: base.control.clone(),
            spending: base.spending.clone(),
            breached_goals: base.breached_goals.clone(),
        };
        Executor { run, resumed: self.base.resumed.clone() }
    }
}

#[deprecated(note = "use `Job`")]
#[derive(Clone, Copy)]
pub struct Search<'a> {
    goal: &'a Goal,
    strategy: &'a dyn Strategy,
    seed: u64,
    target: Option<&'a dyn Target>,
    settings: Option<&'a Settings>,
    arm: Option<(&'a str, Option<&'a str>)>,
}

impl<'a> Search<'a> {
    pub fn new(goal: &'a Goal, strategy: &'a dyn Strategy, seed: u64) -> Self {
        Self { goal, strategy, seed, target: None, settings: None, arm: None }
    }

    pub fn on(self, target: &'a dyn Target) -> Self {
        Self { target: Some(target), ..self }
    }

    pub fn within(self, settings: &'a Settings) -> Self {
        Self { settings: Some(settings), ..self }
    }

    pub fn in_arm(self, arm: &'a str, level: Option<&'a str>) -> Self {
        Self { arm: Some((arm, level)), ..self }
    }
}

fn jobs<'a>(searches: &[Search<'a>]) -> Vec<Job<'a>> {
    let job = |&Search { goal, strategy, seed, target, settings, arm }: &Search<'a>| {
        let kind = match (arm, &goal.retest, &goal.case) {
            (Some((arm, level)), ..) => {
                SearchKind::ComparisonCell { arm: arm.into(), level: level.map(String::from) }
            }
            (_, Some(retest), _) => SearchKind::Replay(retest.clone()),
            (_, _, Some(case)) => SearchKind::ScanCase(case.clone()),
            _ => SearchKind::Attack,
        };
        let mut spec = SearchSpec::new(Arc::new(goal.spec()), kind, seed);
        (spec.settings, spec.starts) = (settings.cloned().map(Arc::new), goal.starts[..].into());
        Job { spec, strategy, target, attacker: None, known_messages: &goal.messages }
    };
    searches.iter().map(job).collect()
}
