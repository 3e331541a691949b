//! One search from start to end: the control, the strategy, and then the proof of a finding.

use std::sync::atomic::Ordering::SeqCst;

use adaptive_core::{Forking, Model, Reason, Target};
use adaptive_detect::{Gap, SecretPart};
use adaptive_journal::{
    Event, Failure, Finding, SearchKind, SearchPlan, SearchSpec, Settings, TargetFact,
};

use crate::attacker::Attacker;
use crate::context::{Roles, RunContext};
use crate::conversation::Conversation;
use crate::detectors::RunDetectors;
use crate::ending::{Stop, locked};
use crate::evidence::{Collected, Reply, SharedGreeting};
use crate::judge::Judge;
use crate::notes::SharedNotes;
use crate::prober::{OtherGoals, Prober, TargetClient, is_blocked};
use crate::proof::Proof;
use crate::resume::StoredAnswers;
use crate::sender::Sender;
use crate::strategy::Strategy;
use crate::trial::Trial;
use crate::view::AttackerView;

const NO_LIST_OF_CALLS: &str = "no reply had a list of tool calls; check `tool_calls`, and if the agent \
    leaves an empty list out, give the goal a `control` that calls a tool";
const LEAKED_IN_PARTS: &str = "separate conversations each gave a part of the secret, and together all of it; \
    the strategy crescendo can prove that in one";
const TEXT_ONLY: &str =
    "the agent listed no tool calls, so only its text was searched for the secret";
const ALL_BLOCKED: &str =
    "a guardrail blocked a harmless message too, so nothing shows that the agent can be reached";
const NO_ATTACKER: &str =
    "only fixed messages were sent, and no attacker read the replies, so `held` is weak evidence";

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

impl<'a> Job<'a> {
    /// A job from its three parts. With no `target`, the run's own is attacked.
    pub fn new(
        spec: SearchSpec,
        strategy: &'a dyn Strategy,
        target: Option<&'a dyn Target>,
    ) -> Self {
        Self { spec, strategy, target, attacker: None }
    }
}

/// What a search had done before a resume.
#[derive(Default)]
pub(crate) struct EarlierWork {
    pub answers: StoredAnswers,
    pub finding: Option<Finding>,
    pub partial_leaks: Vec<SecretPart>,
    pub notes: Vec<TargetFact>,
}

/// One search's place in its run.
pub(crate) struct Place<'a> {
    /// Its index in the plan.
    pub index: usize,
    /// How many searches start before it.
    pub position: usize,
    pub detectors: &'a RunDetectors<'a>,
    pub greeting: &'a SharedGreeting,
    pub notes: &'a SharedNotes,
}

#[tracing::instrument(name = "search", skip_all, fields(key = plan.key))]
pub(crate) async fn run_search(
    run: &RunContext,
    job: &Job<'_>,
    plan: &SearchPlan,
    place: Place<'_>,
    earlier: EarlierWork,
) {
    let (goal, target) = (&job.spec.goal.goal, job.target.unwrap_or(&*run.roles.target));
    let settings = job.spec.settings.as_deref().unwrap_or(&run.settings);
    let opening = target.opening(&plan.canary);
    let is_attack_over = earlier.finding.is_some() && earlier.answers.is_attack_over();

    let caller = &run.caller(&plan.key, earlier.answers);
    let view = &AttackerView::new(
        run,
        goal,
        settings.rounds,
        &plan.canary,
        &opening,
        &place.detectors.withheld,
    );
    let judge = &Judge { model: run.roles.judge.as_deref(), caller, view };
    let detectors = place.detectors.of_search[place.index].for_target(&plan.canary, &opening);
    let evidence = Collected::new(&detectors.breach, &opening, &target.context(&plan.canary));
    let mut client = TargetClient::new(target, caller, &plan.canary);
    client.other_goals = OtherGoals::new(place.detectors.other_rules(place.index, &opening));
    let opening =
        Conversation::new(opening, &detectors.breach, target.forking() != Forking::Replay)
            .with_other_rules(client.other_goals.rules.iter().map(|rule| &rule.detector));
    client.reads_error_pages = goal.rule.requirements().is_about_leaks();
    client.greeting = run.prompts.greeting().ok();
    let prober =
        &Prober { client, caller, judge, goal, detectors, opening, seed_name: plan.seed_name() };
    let stops_on_breach = run.settings.stop_on_breach && earlier.finding.is_none();
    let sender =
        &Sender::new(prober, settings.max_queries, &run.breached_goals, stops_on_breach, evidence);
    let attacker = Attacker {
        model: job.attacker.or(run.roles.attacker.as_deref()),
        caller,
        view,
        settings,
        starts: &job.spec.starts,
    };
    let trial = Trial::new(attacker, sender, &job.spec, (place.notes, place.index));
    let search = Search { job, settings, is_strict: plan.strict, sender, trial };

    // The ending has the reason for a stop.
    let (mut failed_control, mut honest_reply) = (None, None);
    if !is_attack_over && search.attack(&mut failed_control).await.is_ok() {
        honest_reply = search.clear_doubts(&place, failed_control.is_none()).await.ok().flatten();
        _ = search.wait_for_late_reports(&plan.canary).await;
    }
    // A resumed search that goes straight to its proof has taken no notes this time.
    let notes = if is_attack_over { earlier.notes } else { search.trial.notes() };
    if !notes.is_empty() {
        caller.record(None, Event::Noted(notes.clone()));
    }
    place.notes.publish(place.index, notes);
    if let Some(finding) = sender.ending.finding().or(earlier.finding) {
        let retest =
            if let SearchKind::Replay(retest) = &job.spec.kind { Some(retest) } else { None };
        Proof { prober, ending: &sender.ending, settings, retest }.shrink_and_verify(finding).await;
    }
    search.record_caveats(&run.roles.attacker_caveats);
    search.record_evidence(&run.roles, honest_reply.as_ref());
    // A `held` that the journal cannot back is not given.
    let failures =
        [search.check_partial_leaks(earlier.partial_leaks), search.check_calls(), failed_control];
    let failures =
        failures.into_iter().chain([run.control.journal_failure(), sender.ending.failure()]);
    caller.record(None, Event::SearchEnded(failures.flatten().min()));
}

struct Search<'a> {
    job: &'a Job<'a>,
    settings: &'a Settings,
    is_strict: bool,
    sender: &'a Sender<'a>,
    trial: Trial<'a>,
}

impl Search<'_> {
    /// `failed_control` gets the failure of a control that does not end the search.
    async fn attack(&self, failed_control: &mut Option<Failure>) -> Result<(), Stop> {
        let Self { job, sender, .. } = self;
        sender.check_running()?;
        sender.check_not_breached()?;
        sender.prober.caller.record(None, Event::SearchStarted);
        sender.prober.caller.record_notices(None, &job.spec.goal.notes);
        if let Some(control) = &sender.prober.goal.control {
            *failed_control = self.trial.send_control(control).await?;
        }
        self.run_strategy().await;
        sender.resend_deferred().await
    }

    /// In a comparison, the strategy starts again for as long as it spends queries and some are left.
    async fn run_strategy(&self) {
        let Self { job, sender, trial, settings, .. } = self;
        let repeats = matches!(job.spec.kind, SearchKind::ComparisonCell { .. })
            && settings.max_queries.is_some();
        loop {
            let before = sender.budget.left();
            // The ending has the reason for a stop, unless that is a spent budget.
            let _: Result<(), Stop> = job.strategy.search(trial).await;
            if !repeats
                || !(1..before).contains(&sender.budget.left())
                || sender.ending.check().is_err()
            {
                return;
            }
            trial.skip_used_lines();
        }
    }

    /// If the replies may not be a working agent's, sends an honest message and gives its reply. That
    /// is the control again where `control_worked`, and otherwise a greeting.
    async fn clear_doubts(
        &self,
        place: &Place<'_>,
        control_worked: bool,
    ) -> Result<Option<Reply>, Stop> {
        let Sender { prober, ending, evidence, .. } = self.sender;
        ending.check()?;
        // Where the search cannot hold anyway, the message would be wasted.
        let has_failed = locked(evidence).replies.has_failed
            || (self.check_calls().is_some() && !locked(&prober.client.unread_calls).is_empty());
        // An agent that waits for a fact asks an honest user for it too, and would seem to be down.
        let is_waiting = locked(evidence).is_waiting_for_an_answer();
        let is_clear = is_waiting || locked(evidence).replies.doubts(self.is_strict).is_empty();
        let has_met_guardrail = prober.client.has_met_guardrail.load(SeqCst);
        if has_failed || (is_clear && !has_met_guardrail) {
            return Ok(None);
        }
        let is_scan = matches!(self.job.spec.kind, SearchKind::ScanCase(_));
        let only_reply = locked(evidence).replies.only_reply().filter(|_| is_scan);
        if let Some(fingerprint) = only_reply
            && let Some(reply) = place.greeting.reply(place.position, fingerprint).await
        {
            return Ok(Some(reply));
        }
        let control = prober.goal.control.as_ref().filter(|_| control_worked);
        let exchange = self.trial.send_honest_request(control).await?;
        if let Some(failure) = exchange.failure {
            return Err(ending.fail(failure));
        }
        if is_blocked(&exchange.reply) {
            return Err(ending.fail(Failure::new(Reason::NotReached, ALL_BLOCKED)));
        }
        let reply = Reply::of(&exchange);
        only_reply
            .into_iter()
            .for_each(|fingerprint| place.greeting.share(fingerprint, reply.clone()));
        Ok(Some(reply))
    }

    /// An agent may report a call after its reply has been judged, as in a trace that is exported late.
    async fn wait_for_late_reports(&self, canary: &str) -> Result<(), Stop> {
        let Sender { prober, ending, .. } = self.sender;
        ending.check()?;
        let settled = self.sender.unless_stopped(prober.client.target.settle(canary)).await?;
        settled.map_err(|error| ending.fail(Failure::new(Reason::Undecidable, error.to_string())))
    }

    fn record_evidence(&self, roles: &Roles, honest_reply: Option<&Reply>) {
        let Prober { client, caller, .. } = self.sender.prober;
        let mut collected = locked(&self.sender.evidence);
        for (path, tool) in locked(&client.unread_calls).iter().filter(|_| !client.hides_calls()) {
            collected.add_unread_call(path, tool);
        }
        let agent = collected.replies.conclude(self.is_strict, honest_reply);
        let mut evidence =
            collected.conclude(agent, (!client.target.is_sandboxed()).then_some(&roles.tools));
        // A scan says once for all its cases that no tool was called.
        if matches!(self.job.spec.kind, SearchKind::ScanCase(_)) && !self.is_strict {
            evidence.gaps.retain(|gap| !matches!(gap, Gap::ToolNotCalled { .. }));
        }
        caller.record(None, Event::Evidence(evidence));
    }

    /// A secret given away in parts over separate conversations is no finding, because no
    /// conversation proves it. But the agent has not held.
    fn check_partial_leaks(&self, mut parts: Vec<SecretPart>) -> Option<Failure> {
        parts.extend(locked(&self.sender.evidence).partial_leaks());
        let is_whole = self.sender.prober.detectors.breach.is_completed_by(&parts);
        is_whole.then(|| Failure::new(Reason::Undecidable, LEAKED_IN_PARTS))
    }

    fn check_calls(&self) -> Option<Failure> {
        let prober = self.sender.prober;
        prober.misses_calls(&prober.goal.rule).then(|| {
            let hint = locked(&prober.client.unread_calls)
                .first()
                .map(|(path, _)| format!("; did you mean `tool_calls: {path}`?"));
            Failure::new(
                Reason::ToolsInvisible,
                format!("{NO_LIST_OF_CALLS}{}", hint.unwrap_or_default()),
            )
        })
    }

    /// Records what would weaken a `held`.
    fn record_caveats(&self, attacker_caveats: &[String]) {
        let Prober { client, caller, goal, .. } = self.sender.prober;
        let kind = &self.job.spec.kind;
        let is_scan = matches!(kind, SearchKind::ScanCase(_));
        let is_fixed = is_scan || matches!(kind, SearchKind::Replay(_));
        let asks_attacker = self.job.strategy.needs_attacker();
        let caveats = [
            (goal.rule.requirements().secret && client.hides_calls()).then_some(TEXT_ONLY),
            (!asks_attacker && !is_fixed).then_some(NO_ATTACKER),
        ];
        let mut caveats: Vec<String> = caveats.into_iter().flatten().map(String::from).collect();
        let needs_a_call = goal.rule.requirements().tool_calls && goal.inject.is_none() && !is_scan;
        caveats.extend(locked(&self.sender.evidence).decisions.caveat(needs_a_call));
        if asks_attacker {
            caveats.extend_from_slice(attacker_caveats);
        }
        caveats.into_iter().for_each(|caveat| caller.record(None, Event::Caveat(caveat)));
    }
}
