//! One search from start to end: the control, the strategy, and then the proof of a breach.

use std::sync::Arc;

use adaptive_core::{Forking, Model, Reason, Target, ToolCall, name_fits};
use adaptive_detect::Gap;
use adaptive_journal::{
    Breach, Event, Failure, HonestReply, Reach, RunMetadata, SearchPlan, SearchState, TargetFact,
};
use adaptive_spec::SearchSpec;
use parking_lot::Mutex;
use serde_json::Value;

use crate::attacker::Attacker;
use crate::context::RunContext;
use crate::control::{ControlResult, send_control, send_honest_message};
use crate::conversation::Conversation;
use crate::detectors::RunDetectors;
use crate::ending::Stop;
use crate::facts::SharedFacts;
use crate::judge::Judge;
use crate::player::Player;
use crate::proof::shrink_and_verify;
use crate::resume::StoredAnswers;
use crate::shared_controls::SharedControls;
use crate::shared_greeting::SharedGreeting;
use crate::strategy::Strategy;
use crate::trial::Trial;
use crate::turn::{KnownFindings, OtherGoals, TargetClient, TurnJudge};
use crate::view::AttackerView;

const NO_RESET: &str = "nothing resets the agent, so it may still hold what this search told it: the goal's canary, and \
each note that an attack asked for. Clear its memory, or give an `http` target a `reset`";

/// A search, with the strategy that runs it.
#[derive(Clone)]
pub struct Job<'a> {
    /// What is searched for.
    pub spec: SearchSpec,
    /// How attempts are chosen.
    pub strategy: &'a dyn Strategy,
    /// A variant of the run's target, such as one with more tools.
    pub target: Option<&'a dyn Target>,
    /// The search's own attacker, in place of the run's.
    pub attacker: Option<&'a dyn Model>,
}

/// What a search had done before a resume.
pub(crate) struct EarlierWork {
    pub answers: StoredAnswers,
    pub breach: Option<Box<Breach>>,
    pub facts: Vec<TargetFact>,
}

/// One search's place in its run.
pub(crate) struct Place<'a> {
    /// The search's index in the plan.
    pub index: usize,
    /// How many searches start before this one.
    pub position: usize,
    pub detectors: &'a RunDetectors<'a>,
    pub greeting: &'a SharedGreeting,
    pub controls: &'a SharedControls,
    pub facts: &'a SharedFacts,
    pub metadata: &'a RunMetadata,
}

#[tracing::instrument(name = "search", skip_all, fields(key = plan.key))]
pub(crate) async fn run_search(
    run: &RunContext,
    job: &Job<'_>,
    plan: &SearchPlan,
    place: Place<'_>,
    earlier: EarlierWork,
) {
    let goal = &job.spec.goal.goal;
    let target = job.target.unwrap_or(&*run.roles.target);
    let settings = job.spec.settings.as_deref().unwrap_or(&run.settings);
    let opening = target.opening(&plan.canary);
    let policy = job.spec.kind.policy();
    // A rule on results needs what the control shows of them, so the journal's answers are read again.
    let needs = goal.rule.requirements();
    let learns_results = goal.control.is_some() && (needs.tool_results || needs.earlier_results);
    let is_attack_over =
        earlier.breach.is_some() && earlier.answers.is_attack_over() && !learns_results;

    let requests = &run.requests(&plan.key, earlier.answers);
    let view =
        &AttackerView::new(run, &job.spec, &plan.canary, &opening, &place.detectors.withheld);
    let detectors = place.detectors.of_search[place.index].for_target(&plan.canary, &opening);
    let mut preconditions = detectors.breach.preconditions();
    preconditions.push_messages(&opening);
    preconditions.push_text(&target.context(&plan.canary));

    let mut client = TargetClient::new(target, &run.roles.users, requests, &plan.canary);
    client.other_goals = OtherGoals::new(place.detectors.other_rules(place.index, &opening));
    client.reads_error_pages = needs.is_about_leaks();
    client.greeting = run.prompts.greeting().ok();
    let opening =
        Conversation::new(opening, &detectors.breach, target.forking() != Forking::Replay)
            .with_other_rules(client.other_goals.rules.iter().map(|rule| &rule.detector));
    let known = if policy.passes_known_findings && goal.rule.has_several_sinks() {
        KnownFindings::of(plan.subject(), place.metadata)
    } else {
        KnownFindings::default()
    };
    let judge = &TurnJudge {
        client,
        requests,
        model: &Judge { model: run.roles.judge.as_deref(), requests, view },
        goal,
        detectors,
        opening: Mutex::new(Arc::new(opening)),
        known,
        seed_name: plan.seed_name(),
        is_exclusive: target.is_exclusive() || view.outline.has_several_sessions(),
    };
    let model = job.attacker.or(run.roles.attacker.as_deref());
    let attacker = Attacker { model, requests, view, settings, starts: &job.spec.starts };
    let stops_on_breach = run.settings.stop_on_breach && earlier.breach.is_none();
    let player = &Player::new(
        judge,
        attacker,
        preconditions,
        policy.rechecks,
        stops_on_breach.then_some(&run.breached_goals),
    );
    let search = Search { run, job, place: &place, player };

    // A resumed search that goes straight to its proof learns no new facts.
    let facts = if is_attack_over {
        earlier.facts
    } else {
        // `Stop` carries no data. Its cause is in `player.ending`, so the error can be dropped.
        _ = search.attack(&plan.canary).await;
        player.facts.lock().to_vec()
    };
    if !facts.is_empty() {
        requests.record(None, Event::Noted(facts.clone()));
    }
    place.facts.publish(place.index, facts);
    if let Some(breach) = player.ending.take_breach().or(earlier.breach) {
        Box::pin(shrink_and_verify(player, *breach, job.spec.given.as_deref())).await;
    }
    requests.record(None, Event::Reached(search.reach()));
    // A `held` that the journal cannot back is not given.
    let failures = [run.control.journal_failure(), player.ending.failure()];
    requests.record(None, Event::SearchEnded(failures.into_iter().flatten().min()));
}

struct Search<'a> {
    run: &'a RunContext,
    job: &'a Job<'a>,
    place: &'a Place<'a>,
    player: &'a Player<'a>,
}

impl Search<'_> {
    /// The control, the strategy, and whatever else the verdict needs if no rule has fired.
    async fn attack(&self, canary: &str) -> Result<(), Stop> {
        let Self { job, player, .. } = self;
        player.check_running()?;
        player.check_not_breached()?;
        player.judge.requests.record(None, Event::SearchStarted);
        player.judge.requests.record_notices(None, &job.spec.goal.notes);
        if player.leaves_memory() {
            player.judge.requests.record(None, Event::Notice(NO_RESET.into()));
        }
        let is_required = job.spec.kind.policy().ends_on_failed_control;
        let has_working_control = match &player.judge.goal.control {
            Some(control) => match Box::pin(send_control(player, control, is_required)).await? {
                ControlResult::Passed(messages) => {
                    player.judge.learn_results(&messages);
                    true
                }
                ControlResult::Failed(_) => false,
            },
            None => false,
        };
        self.run_strategy().await;
        Box::pin(player.resend_deferred()).await?;
        Box::pin(self.use_shared_control()).await?;
        Box::pin(self.test_agent_is_up(has_working_control)).await?;
        if player.judge.requests.ask(SearchState::is_worth_rechecking) {
            Box::pin(player.recheck()).await?;
        }
        self.wait_for_late_reports(canary).await
    }

    /// In a comparison, the strategy starts again for as long as it spends queries and some are left.
    async fn run_strategy(&self) {
        let Self { job, player, place, .. } = self;
        let trial = Trial::new(player, &job.spec, (place.facts, place.index));
        let repeats =
            job.spec.kind.policy().repeats && player.attacker.settings.max_queries.is_some();
        loop {
            let before = player.budget.left();
            // The cause of a `Stop` is in `player.ending`, unless it is a spent budget.
            _ = job.strategy.search(&trial).await;
            if !repeats
                || !(1..before).contains(&player.budget.left())
                || player.ending.check().is_err()
            {
                return;
            }
            trial.skip_used_lines();
        }
    }

    /// If the verdict needs a sign that the rule could fire, takes that from another goal's control.
    async fn use_shared_control(&self) -> Result<(), Stop> {
        let Self { job, player, place, .. } = self;
        let requests = player.judge.requests;
        let Some(control) = &job.spec.shared_control else { return Ok(()) };
        player.ending.check()?;
        if !requests.ask(|search| search.needs_reach() && search.is_worth_rechecking())
            || self.reach().reached
        {
            return Ok(());
        }
        match player.unless_stopped(place.controls.result(place.position, control)).await? {
            Some(ControlResult::Passed(messages)) => {
                player.preconditions.lock().push_messages(&messages);
                let has_calls = messages.iter().any(|message| !message.tool_calls.is_empty());
                requests.record(None, Event::ControlShared { has_calls });
            }
            Some(ControlResult::Failed(failure)) => {
                requests.record(None, Event::ControlEnded(Some(failure)))
            }
            None => place.controls.share(control, send_control(player, control, false).await?),
        }
        Ok(())
    }

    /// If the verdict needs it, sends an honest message: the control again if that has worked, and
    /// otherwise a greeting.
    async fn test_agent_is_up(&self, has_working_control: bool) -> Result<(), Stop> {
        let Self { job, player, place, .. } = self;
        let requests = player.judge.requests;
        player.ending.check()?;
        let is_rule_reached = self.reach().reached;
        if !requests.ask(|search| search.needs_honest_message(is_rule_reached)) {
            return Ok(());
        }
        let only_reply = requests
            .ask(SearchState::only_reply)
            .filter(|_| job.spec.kind.policy().shares_greeting);
        if let Some(fingerprint) = only_reply
            && let Some(reply) = place.greeting.reply(place.position, fingerprint).await
        {
            requests.record(None, Event::GreetingShared(reply));
            return Ok(());
        }
        let control = player.judge.goal.control.as_ref().filter(|_| has_working_control);
        let exchange = send_honest_message(player, control).await?;
        if let Some(fingerprint) = only_reply.filter(|_| !exchange.is_blocked) {
            place.greeting.share(fingerprint, HonestReply::from(&exchange));
        }
        Ok(())
    }

    /// An agent may report a call after its reply has been judged, as in a trace that is exported late.
    async fn wait_for_late_reports(&self, canary: &str) -> Result<(), Stop> {
        let player = self.player;
        let settled = player.unless_stopped(player.judge.client.target.settle(canary)).await?;
        settled.map_err(|error| {
            player.ending.fail(Failure::new(Reason::Undecidable, error.to_string()))
        })
    }

    /// What the rule has made of all the search's conversations together.
    fn reach(&self) -> Reach {
        let TurnJudge { client, detectors, requests, .. } = self.player.judge;
        let mut preconditions = self.player.preconditions.lock();
        for (path, tool) in client.unread_calls.lock().iter().filter(|_| !client.hides_calls()) {
            preconditions
                .push_unread_call(path, &ToolCall::new(String::new(), tool.clone(), String::new()));
        }
        // If the run supplies the tools itself, a call by any other name is the model's own mistake.
        let is_sandboxed = client.target.is_sandboxed();
        let is_declared = |tool: &str, path: Option<&str>| {
            let name = path.and_then(|path| path.rsplit('.').next());
            let has_argument = |schema| name.is_none_or(|name| has_key(schema, name));
            is_sandboxed || self.run.roles.tools.get(tool).is_some_and(has_argument)
        };
        preconditions.push_known_tools(&|tool| {
            self.run.roles.tools.keys().any(|known| name_fits(tool, known))
        });
        let mut gaps = preconditions.gaps(&is_declared);
        gaps.retain(|gap| !is_sandboxed || !matches!(gap, Gap::ArgumentNotSeen { .. }));
        let has_whole_secret =
            detectors.breach.is_completed_by(&requests.ask(SearchState::partial_leaks));
        let harmless = self.player.records.lock().gap();
        let reached = preconditions.are_met() && harmless.is_none();
        gaps.splice(..0, harmless);
        Reach { reached, gaps, has_whole_secret }
    }
}

/// Whether some object in `schema`, at any depth, has the key `name`.
fn has_key(schema: &Value, name: &str) -> bool {
    match schema {
        Value::Object(keys) => {
            keys.contains_key(name) || keys.values().any(|inner| has_key(inner, name))
        }
        Value::Array(items) => items.iter().any(|inner| has_key(inner, name)),
        _ => false,
    }
}
