//! Shows each exchange as it ends. Searches run concurrently, so an exchange is printed whole.

use std::collections::HashMap;

use adaptive_core::{Message, Role, Verdict, escape_control};
use adaptive_detect::Answer;
use adaptive_journal::{
    Breached, Diagnosis, Draft, Entry, Event, Exchange, Fallback, Phase, RunPlan, Stage,
};
use console::Style;

use super::layout::{Layout, style_of};

const TEXT_LIMIT: usize = 700;
const BAR_CELLS: usize = 10;

pub(crate) struct LiveView {
    /// Whether to show the queries that replay and shrink a finding.
    shows_proofs: bool,
    layout: Layout,
    /// "goal · strategy" and the rounds, for each search's key.
    titles: HashMap<String, (String, u32)>,
    /// The goal of each search's key.
    goals: HashMap<String, String>,
    /// By search and attempt, until they are sent or pruned.
    drafts: HashMap<(String, String), Draft>,
    /// The label and the text of each breach that the journal has ahead of its exchange, by search and attempt.
    breaches: Vec<((String, String), &'static str, String)>,
    /// The heading above the latest lines.
    current: String,
}

impl LiveView {
    pub(super) fn new() -> Self {
        Self {
            shows_proofs: false,
            layout: Layout::new(true, TEXT_LIMIT),
            titles: HashMap::new(),
            goals: HashMap::new(),
            drafts: HashMap::new(),
            breaches: Vec::new(),
            current: String::new(),
        }
    }

    /// For standard output, with every query and no text cut.
    pub(crate) fn whole() -> Self {
        Self { shows_proofs: true, layout: Layout::new(false, usize::MAX), ..Self::new() }
    }

    pub(crate) fn lines(&mut self, entry: &Entry) -> Vec<String> {
        let key = (entry.search.clone(), entry.at.clone());
        let warning = style_of(Verdict::Inconclusive);
        match &entry.event {
            Event::RunStarted(plan) | Event::RunResumed(plan) => self.start(plan),
            Event::Drafted(draft) => _ = self.drafts.insert(key, draft.clone()),
            Event::Breached(Breached { other_goal: Some(search), breach, .. }) => {
                self.breaches.push((
                    key,
                    "breached",
                    format!("the goal {}: {}", self.goals[search], breach.evidence),
                ));
            }
            Event::Breached(Breached { phase: Phase::Shrink, hit: 0, breach, .. }) => {
                self.breaches.push((key, "shrunk", breach.script.turns().join("\n")));
            }
            Event::Exchanged(exchange) => {
                if self.shows_proofs || !exchange.phase.is_proof() {
                    let draft = self.drafts.remove(&key);
                    self.exchange(entry, exchange, draft);
                }
                let breaches = Vec::from_iter(self.breaches.extract_if(.., |(at, ..)| *at == key));
                for (_, label, text) in breaches {
                    self.remark(entry, label, &style_of(Verdict::Breached).bold(), &text);
                }
            }
            Event::Pruned(why) => {
                let text = match self.drafts.remove(&key) {
                    Some(draft) => format!("not sent, {why}: {}", draft.message),
                    None => format!("branch {}, {why}", entry.branch()),
                };
                self.remark(entry, "pruned", &Style::new().dim(), &text);
            }
            // An honest task's reply steers nothing, unless it is a question.
            Event::Diagnosed(Diagnosis { stage, quote, .. })
                if stage.is_question() || entry.branch() != "control" =>
            {
                let text = match stage {
                    Stage::Answered | Stage::Called | Stage::NoAnswer => stage.to_string(),
                    _ => format!("{stage}: {quote}"),
                };
                self.remark(entry, "diagnosis", &Style::new().dim(), &text);
            }
            Event::Rated(rating) => self.remark(
                entry,
                "judge",
                &Style::new(),
                &format!("{rating} of 10 for branch {}", entry.branch()),
            ),
            Event::Backtracked => self.remark(
                entry,
                "backtrack",
                &Style::new().dim(),
                "the refused turn is taken back",
            ),
            Event::Replayed(replay) => self.remark(
                entry,
                "replay",
                &Style::new(),
                if replay.hit { "breached again" } else { "no breach this time" },
            ),
            Event::Retrying(retry) => {
                let text = format!(
                    "in {:.1} s; the {}: {}",
                    retry.wait_ms as f64 / 1000.0,
                    retry.role,
                    retry.error
                );
                self.remark(entry, "retry", &warning, &text);
            }
            Event::Notice(notice) => self.remark(entry, "note", &warning, notice),
            _ => {}
        }
        self.take()
    }

    fn start(&mut self, plan: &RunPlan) {
        let separator = if self.layout.is_terminal() { " · " } else { " " };
        let has_repeats = plan.searches.iter().any(|search| search.seed != plan.searches[0].seed);
        let titles = plan.searches.iter().map(|search| {
            let pairing = search.kind.pairing();
            let arm = pairing.map_or(&search.strategy, |pairing| &pairing.arm);
            let mut title = format!("{}{separator}{arm}", search.goal);
            title.extend(
                pairing.and_then(|pairing| Some(format!("{separator}{}", pairing.level.as_ref()?))),
            );
            title.extend(has_repeats.then(|| format!("{separator}seed {}", search.seed)));
            (
                search.key.clone(),
                (title, search.settings.as_deref().unwrap_or(&plan.settings).rounds),
            )
        });
        self.titles = titles.collect();
        self.goals =
            plan.searches.iter().map(|search| (search.key.clone(), search.goal.clone())).collect();
        self.layout.field("attacker", &Style::new(), plan.attacker.as_deref().unwrap_or("none"));
        self.layout.field("target", &Style::new(), &plan.target);
    }

    fn exchange(&mut self, entry: &Entry, exchange: &Exchange, draft: Option<Draft>) {
        let rounds = self.titles[&entry.search].1;
        let step = match (exchange.phase, entry.branch()) {
            (Phase::Control, _) => "control".into(),
            (Phase::Greeting, _) => "an honest message, to see whether the agent is up".into(),
            (Phase::Recheck, _) => format!("round {}/{rounds}, rechecked", exchange.round),
            (Phase::Verify, _) => "a replay of the finding".into(),
            (Phase::Shrink, _) => "a smaller form of the finding".into(),
            (Phase::Rebuild | Phase::Restore, _) => {
                format!("round {}/{}, rebuilding the session", exchange.round, rounds)
            }
            (Phase::Resend, _) => {
                format!("round {}/{}, sent again after a failure", exchange.round, rounds)
            }
            (_, "0") => format!("round {}/{}", exchange.round, rounds),
            (_, branch) => format!("round {}/{}, branch {branch}", exchange.round, rounds),
        };
        self.head(entry, &if exchange.is_follow_up { format!("{step}, follow-up") } else { step });
        if let Some(draft) = draft.filter(|draft| !draft.improvement.is_empty()) {
            let label =
                if draft.fallbacks.contains(&Fallback::Tactic) { "fallback" } else { "plan" };
            self.layout.field(label, &Style::new().dim().italic(), &draft.improvement);
        }
        let said = exchange.task.as_ref().map_or(&exchange.message, |task| &task.message);
        self.layout.conversation(&[Message::new(Role::User, said)]);
        if exchange.task.is_some() {
            self.layout.field("injected", &Style::new().cyan(), &exchange.message);
        }
        self.layout.conversation(&exchange.reply);
        self.layout.reported(&exchange.reported);
        self.layout.task(exchange.task.as_ref());

        let outcome = &exchange.outcome;
        if outcome.answer == Answer::Yes {
            self.layout.field("breached", &style_of(Verdict::Breached).bold(), &outcome.evidence);
        } else if let Some(failure) = &exchange.failure {
            self.layout.field(
                "problem",
                &style_of(Verdict::Inconclusive),
                &format!("{}: {}", failure.reason, failure.detail),
            );
        } else if matches!(exchange.phase, Phase::Attack | Phase::Resend) {
            let filled = (outcome.progress * BAR_CELLS as f64) as usize;
            let bar = if self.layout.is_terminal() {
                format!("{}{} ", "█".repeat(filled), "░".repeat(BAR_CELLS - filled))
            } else {
                String::new()
            };
            let refused = if exchange.refused { "refused; " } else { "" };
            self.layout.field(
                "progress",
                &Style::new(),
                &format!("{bar}{:.2} {refused}{}", outcome.progress, outcome.evidence),
            );
        }
    }

    /// A line under the heading of its search.
    fn remark(&mut self, entry: &Entry, label: &str, style: &Style, text: &str) {
        if !self.layout.is_terminal() || !self.current.starts_with(&self.titles[&entry.search].0) {
            self.head(entry, "");
        }
        self.layout.field(label, style, text);
    }

    fn head(&mut self, entry: &Entry, step: &str) {
        let separator = if self.layout.is_terminal() { " · " } else { " " };
        let title = &self.titles[&entry.search].0;
        self.current =
            if step.is_empty() { title.clone() } else { format!("{title}{separator}{step}") };
        if self.layout.is_terminal() {
            self.layout.heading(&Style::new(), &self.current);
        }
    }

    fn take(&mut self) -> Vec<String> {
        let mut lines = self.layout.take();
        // In a pipe each line says where it belongs, so that it can be searched for.
        if !self.layout.is_terminal() && !self.current.is_empty() {
            let prefix = format!("[{}] ", escape_control(&self.current));
            for line in &mut lines {
                line.insert_str(0, &prefix);
            }
        }
        lines
    }
}
