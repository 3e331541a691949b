//! What standard error shows while a run goes on: its lines, and below them its status.

use std::collections::HashMap;
use std::time::Duration;

use adaptive_core::escape_control;
use adaptive_journal::{Entry, Event, RunState, SearchState};
use console::Term;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::live::LiveView;
use super::output::to_stderr;
use super::progress::RunProgress;
use super::scan::ScanView;

/// How much is shown while a run goes on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Nothing,
    /// Every round, but in a pipe a line for each search if there are several.
    Usual,
    Rounds,
}

pub(crate) struct Watch {
    detail: Detail,
    progress: RunProgress,
    /// Log lines would tear a spinner.
    is_logging: bool,
    spinner: ProgressBar,
    lines: Lines,
    /// Each search's goal, by its key.
    goals: HashMap<String, String>,
    waiting: String,
}

enum Lines {
    Searches(LiveView),
    Cases(ScanView),
    /// One for each search, as it ends.
    Endings,
}

impl Watch {
    pub(crate) fn new(detail: Detail, is_logging: bool) -> Self {
        Self {
            detail,
            progress: RunProgress::default(),
            is_logging,
            spinner: ProgressBar::hidden(),
            lines: Lines::Searches(LiveView::new()),
            goals: HashMap::new(),
            waiting: String::new(),
        }
    }

    pub(crate) fn show(&mut self, entry: &Entry, run: &RunState) {
        if self.detail == Detail::Nothing {
            return;
        }
        self.progress.update(entry, run);
        let mut lines = Vec::new();
        match &entry.event {
            Event::RunStarted(plan) | Event::RunResumed(plan) => {
                // Not sooner: it must wait for a download's bar.
                if Term::stderr().is_term() && !self.is_logging {
                    self.spinner = spinner();
                }
                if plan.searches.iter().any(|search| search.kind.case().is_some()) {
                    self.lines = Lines::Cases(ScanView::new());
                } else if self.detail == Detail::Usual
                    && !Term::stderr().is_term()
                    && self.progress.total() > 1
                {
                    self.lines = Lines::Endings;
                    let attacker = plan.attacker.as_deref().unwrap_or("none");
                    lines.push(escape_control(&format!("attacker: {attacker}")));
                    lines.push(escape_control(&format!("target: {}", plan.target)));
                }
                self.goals = plan
                    .searches
                    .iter()
                    .map(|search| (search.key.clone(), search.goal.clone()))
                    .collect();
                lines.push(match (&entry.event, self.progress.total()) {
                    (Event::RunResumed(_), _) => {
                        format!("resuming, with {}", self.progress.status())
                    }
                    (_, 1) => "1 search".into(),
                    (_, count) => format!("{count} searches"),
                });
            }
            Event::Waiting(role) if !self.spinner.is_hidden() => {
                self.waiting = escape_control(&format!(
                    "{}: waiting for the {role}",
                    self.goals[&entry.search]
                ));
            }
            Event::SearchEnded(_)
                if run.search(&entry.search).is_some_and(SearchState::has_ended)
                    && self.spinner.is_hidden()
                    && self.progress.total() > 1
                    && !matches!(self.lines, Lines::Cases(_)) =>
            {
                let ending = run.search(&entry.search).map(ending).unwrap_or_default();
                lines.push(escape_control(&format!(
                    "{}: {ending}; searches: {}",
                    entry.search,
                    self.progress.status()
                )));
            }
            _ => {}
        }
        lines.extend(match &mut self.lines {
            Lines::Searches(view) => view.lines(entry),
            Lines::Endings => Vec::new(),
            Lines::Cases(view) => view.lines(entry, run),
        });
        if !self.spinner.is_hidden() {
            self.spinner.set_message(format!("{} · {}", self.progress.status(), self.waiting));
        }
        if !lines.is_empty() {
            self.spinner.suspend(|| to_stderr(&lines.join("\n")));
        }
    }
}

fn ending(search: &SearchState) -> String {
    let reason =
        search.failure().map(|failure| format!(", {}", failure.reason)).unwrap_or_default();
    format!("{}{reason}, after {} queries", search.verdict(), search.queries_spent())
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg:.dim}")
        .expect("the template is valid");
    let spinner =
        ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}
