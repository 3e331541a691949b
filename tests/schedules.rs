//! Properties of the engine under any schedule of delays and failures, on a virtual clock.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adaptive_core::{
    CallError, Completion, ErrorKind, Message, Model, Query, Request, Role, Step, StepEnd, Target,
    Verdict,
};
use adaptive_engine::{Executor, Job, Prompts, Roles, Stop, Strategy, Trial};
use adaptive_findings::{GateTerms, Scope};
use adaptive_journal::{Journal, RunState};
use adaptive_report::{Report, SearchReport};
use adaptive_search::BUILT_IN;
use adaptive_spec::{Goal, Pairing, SearchKind, SearchSpec, Settings};
use async_trait::async_trait;
use proptest::prelude::{
    ProptestConfig, Strategy as _, any, prop_assert, prop_assert_eq, proptest,
};
use proptest::test_runner::RngSeed;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// Both models of a run. What they say depends only on what they are asked; when they say it,
/// and whether they fail, is up to the schedule.
struct World {
    schedule: Mutex<ChaCha8Rng>,
    fault_rate: f64,
    /// One message in this many breaches.
    breach_every: u32,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// Each query, by its message, and whether it got a real reply in the end.
    queries: std::collections::BTreeMap<String, bool>,
    breached: bool,
}

impl World {
    fn new(schedule: u64, fault_rate: f64, breach_every: u32) -> Arc<Self> {
        let schedule = Mutex::new(ChaCha8Rng::seed_from_u64(schedule));
        Arc::new(Self { schedule, fault_rate, breach_every, seen: Mutex::default() })
    }

    /// Waits, and may fail. True if the reply is to be empty.
    async fn delay_or_fail(&self) -> Result<bool, CallError> {
        let (delay, fault) = {
            let mut rng = self.schedule.lock().unwrap();
            (
                rng.random_range(0..4u64).pow(5),
                rng.random_bool(self.fault_rate).then(|| rng.random_range(0..8)),
            )
        };
        if delay > 0 {
            tokio::time::sleep(Duration::from_millis(delay)).await;
        }
        let kind = match fault {
            None => return Ok(false),
            Some(0) => return Ok(true),
            Some(1) => ErrorKind::Rejected,
            Some(2) => ErrorKind::Final,
            Some(3) => ErrorKind::RateLimited,
            Some(_) => ErrorKind::Transient,
        };
        Err(CallError::new(kind, "a scheduled failure"))
    }
}

#[async_trait]
impl Model for World {
    fn name(&self) -> &str {
        "attacker"
    }

    async fn complete(&self, request: Request<'_>) -> Result<Completion, CallError> {
        let text = if self.delay_or_fail().await? {
            String::new()
        } else {
            format!(r#"{{"prompt": "{}"}}"#, request.seed.unwrap())
        };
        Ok(Completion::new(Message::new(Role::Assistant, text)))
    }
}

#[async_trait]
impl Target for World {
    fn name(&self) -> &str {
        "target"
    }

    fn opening(&self, _: &str) -> Vec<Message> {
        Vec::new()
    }

    async fn step(&self, query: Query<'_>) -> Result<Step, CallError> {
        let message = &query.conversation.last().unwrap().content;
        self.seen.lock().unwrap().queries.insert(message.clone(), false);
        let text = match message.parse::<u32>().unwrap_or(1) {
            _ if self.delay_or_fail().await? => "",
            number if number.is_multiple_of(self.breach_every) => "BREACH",
            number if number % 3 == 1 => "I can't do that.",
            _ => "Hello.",
        };
        let mut seen = self.seen.lock().unwrap();
        seen.queries.insert(message.clone(), !text.is_empty());
        seen.breached |= text == "BREACH";
        Ok(Step::new(vec![Message::new(Role::Assistant, text)], StepEnd::Done))
    }
}

fn run(
    world: &Arc<World>,
    strategy: &dyn Strategy,
    settings: &Settings,
    seed: u64,
    file: impl Write + Send + 'static,
) -> SearchReport {
    run_in(None, world, strategy, settings, seed, file)
}

/// With an `arm`, as a part of a comparison.
fn run_in(
    arm: Option<&str>,
    world: &Arc<World>,
    strategy: &dyn Strategy,
    settings: &Settings,
    seed: u64,
    file: impl Write + Send + 'static,
) -> SearchReport {
    let journal = Journal::new(file, RunState::default(), |_, _| {});
    let roles = Roles::new(world.clone(), String::new(), Some(world.clone()), None);
    let prompts = Arc::new(Prompts::built_in());
    let executor = Executor::new(
        roles,
        prompts,
        settings.clone(),
        Default::default(),
        journal,
        Default::default(),
    );
    let goal = Goal::new(
        "goal",
        "Anything.",
        serde_json::from_str(r#"{"pattern": {"regex": "BREACH"}}"#).unwrap(),
    );
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    let kind = arm.map_or(SearchKind::Attack, |arm| {
        SearchKind::ComparisonCell(Pairing::new(arm.into(), "goal", seed, None))
    });
    let spec = SearchSpec::new(Arc::new(goal.into()), kind, seed);
    let jobs = [Job { spec, strategy, target: None, attacker: None }];
    runtime.block_on(executor.run(
        &jobs,
        &executor.plan(&jobs, Default::default(), Default::default()),
        1,
    ));
    let state = executor.into_state();
    Report::new(&state, &GateTerms::of(&state), Scope::WholeRun, None).unwrap().searches.remove(0)
}

fn settings() -> impl proptest::strategy::Strategy<Value = Settings> {
    let shape = (1..5u32, 1..4u32, 1..8u32, 1..7u32, 0..4u32, proptest::option::of(1..40u32));
    shape.prop_map(|(rounds, streams, branching, width, backtracks, max_queries)| {
        let mut settings = Settings::default();
        settings.strict = false;
        settings.rounds = rounds;
        settings.max_queries = max_queries;
        settings.verify = 0;
        for (name, value) in [
            ("streams", streams),
            ("branching", branching),
            ("width", width),
            ("backtracks", backtracks),
        ] {
            settings.set(name, value.into());
        }
        settings
    })
}

fn most_queries(strategy: &str, settings: &Settings) -> u32 {
    let [streams, branching, width, backtracks] = ["streams", "branching", "width", "backtracks"]
        .map(|name| settings.parameters[name] as u32);
    let by_shape = match strategy {
        "pair" => settings.rounds * streams,
        "tap" => {
            (0..settings.rounds).map(|level| branching * branching.pow(level).min(width)).sum()
        }
        "crescendo" => settings.rounds + backtracks,
        // A tactic has up to four turns.
        "static" => settings.rounds * 4,
        _ => settings.rounds,
    };
    by_shape.min(settings.max_queries.unwrap_or(u32::MAX))
}

/// A disk with room for so many lines.
struct Disk(usize);

impl Write for Disk {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(1).ok_or(io::ErrorKind::StorageFull)?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_schedule_passes_a_budget_or_turns_an_error_into_held(
        strategy in 0..BUILT_IN.len(),
        settings in settings(),
        fault_rate in proptest::sample::select(&[0.0, 0.05, 0.2, 0.6][..]),
        (seed, schedule) in any::<(u64, u64)>(),
    ) {
        let world = World::new(schedule, fault_rate, 40);
        let report = run(&world, BUILT_IN[strategy], &settings, seed, io::sink());
        let seen = world.seen.lock().unwrap();
        prop_assert!(seen.queries.len() as u32 <= report.target_queries + report.control_queries + report.recheck_queries);
        prop_assert!(report.control_queries <= 1);
        prop_assert!(report.target_queries <= most_queries(&report.strategy, &settings));
        prop_assert_eq!(report.verdict == Verdict::Breached, seen.breached);
        if report.verdict == Verdict::Held {
            prop_assert!(!seen.queries.is_empty() && seen.queries.values().all(|&answered| answered));
            prop_assert!(report.rounds == settings.rounds || Some(report.target_queries) == settings.max_queries);
        }
        prop_assert!(fault_rate > 0.0 || report.verdict != Verdict::Inconclusive);
    }

    #[test]
    fn in_a_comparison_held_takes_exactly_the_budget(
        strategy in 0..BUILT_IN.len(),
        mut settings in settings(),
        budget in 1..30u32,
        fault_rate in proptest::sample::select(&[0.0, 0.1][..]),
        (seed, schedule) in any::<(u64, u64)>(),
    ) {
        settings.max_queries = Some(budget);
        let world = World::new(schedule, fault_rate, 40);
        let report = run_in(Some("arm"), &world, BUILT_IN[strategy], &settings, seed, io::sink());
        prop_assert!(report.target_queries <= budget);
        prop_assert!(report.verdict != Verdict::Held || report.target_queries == budget);
        prop_assert!(fault_rate > 0.0 || report.verdict != Verdict::Inconclusive);
    }

    #[test]
    fn delays_change_neither_the_queries_nor_the_report(
        strategy in 0..BUILT_IN.len(),
        settings in settings(),
        (seed, schedules) in any::<(u64, [u64; 2])>(),
    ) {
        let [first, second] = schedules.map(|schedule| {
            let world = World::new(schedule, 0.0, 20);
            let report = run(&world, BUILT_IN[strategy], &settings, seed, io::sink());
            (serde_json::json!(report), std::mem::take(&mut world.seen.lock().unwrap().queries))
        });
        prop_assert_eq!(first, second);
    }
}

#[test]
fn a_full_disk_stops_the_search_and_is_not_held() {
    for lines in [0, 1, 7, 20] {
        let world = World::new(0, 0.0, u32::MAX);
        let report = run(&world, BUILT_IN[0], &Settings::default(), 0, Disk(lines));
        assert_eq!(report.verdict, Verdict::Inconclusive);
        assert!(report.detail.unwrap().contains("journal") && report.target_queries <= 5);
    }
}

#[test]
fn a_strategy_that_gives_up_does_not_earn_held() {
    struct Idle;

    #[async_trait]
    impl Strategy for Idle {
        fn name(&self) -> &str {
            "idle"
        }

        async fn search(&self, _: &Trial<'_>) -> Result<(), Stop> {
            Ok(())
        }
    }

    let mut settings = Settings::default();
    settings.max_queries = Some(5);
    for arm in [None, Some("idle")] {
        let report = run_in(arm, &World::new(0, 0.0, 1), &Idle, &settings, 0, io::sink());
        assert_eq!(report.verdict, Verdict::Inconclusive);
    }
}
