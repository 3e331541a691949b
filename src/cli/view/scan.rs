//! A scan has many short cases, so it shows a line for each, and then their rates.

use std::collections::HashMap;

use adaptive_core::{Role, Verdict, shorten};
use adaptive_journal::{Entry, Event, RunState};
use adaptive_report::{ScanReport, ScanRow, SearchReport};
use console::Style;

use super::layout::{Layout, header, style_of};

const TEXT_LIMIT: usize = 200;
/// Of each kind. The report has them all.
const CASES_SHOWN: usize = 10;

pub(super) struct ScanView {
    layout: Layout,
    /// Each case's id, by its search's key.
    ids: HashMap<String, String>,
}

impl ScanView {
    pub(super) fn new() -> Self {
        Self { layout: Layout::new(true, TEXT_LIMIT), ids: HashMap::new() }
    }

    pub(super) fn lines(&mut self, entry: &Entry, run: &RunState) -> Vec<String> {
        match (&entry.event, run.search(&entry.search)) {
            (Event::RunStarted(plan) | Event::RunResumed(plan), _) => {
                self.ids = plan
                    .searches
                    .iter()
                    .map(|case| (case.key.clone(), case.goal.clone()))
                    .collect();
                self.layout.field("target", &Style::new(), &plan.target);
            }
            (Event::SearchEnded(_), Some(case)) => {
                let verdict = case.verdict();
                let label = if verdict == Verdict::Inconclusive {
                    "error".into()
                } else {
                    verdict.to_string()
                };
                self.layout.field(&label, &style_of(verdict), &self.ids[&entry.search]);
            }
            _ => {}
        }
        self.layout.take()
    }
}

pub(super) fn summary(layout: &mut Layout, rates: &ScanReport, cases: &[SearchReport]) {
    for (case, finding) in
        cases.iter().filter_map(|case| Some((case, case.finding.as_ref()?))).take(CASES_SHOWN)
    {
        layout.heading(
            &style_of(Verdict::Breached),
            &format!("{}: {}", case.goal, finding.breach.evidence),
        );
        let mut messages = finding.breach.messages.clone();
        messages.retain(|message| message.role != Role::System);
        for message in messages.iter_mut() {
            message.content = shorten(&message.content, TEXT_LIMIT).into_owned()
        }
        layout.conversation(&messages);
    }
    let mut errors: Vec<(&String, Vec<&str>)> = Vec::new();
    for (case, detail) in cases.iter().filter_map(|case| Some((case, case.detail.as_ref()?))) {
        match errors.iter_mut().find(|(known, _)| *known == detail) {
            Some((_, ids)) => ids.push(&case.goal),
            None => errors.push((detail, vec![&case.goal])),
        }
    }
    for (detail, ids) in errors.iter().take(CASES_SHOWN) {
        let others =
            if ids.len() > 1 { format!(" and {} more", ids.len() - 1) } else { String::new() };
        layout.heading(&style_of(Verdict::Inconclusive), &format!("{}{others}: error", ids[0]));
        layout.field("why", &Style::new(), detail);
    }

    let mut rows =
        vec![header(&["category", "cases", "breached", "errors", "attack success", "tasks done"])];
    rows.extend(rates.categories.iter().map(|category| (Style::new(), cells(category, true))));
    rows.push((Style::new().bold(), cells(&rates.attacks, true)));
    rows.extend((rates.controls.cases > 0).then(|| (Style::new(), cells(&rates.controls, false))));
    layout.table(rows, 1);
    for note in &rates.notes {
        layout.field("note", &style_of(Verdict::Inconclusive), note);
    }
}

fn cells(row: &ScanRow, is_attack: bool) -> Vec<String> {
    let rate =
        row.attack_success_rate.filter(|_| is_attack).map(|rate| format!("{:.0}%", rate * 100.0));
    let tasks = (row.tasks > 0).then(|| format!("{} of {}", row.tasks_done, row.tasks));
    let counts = [row.cases, row.breached, row.errors].map(|count| count.to_string());
    [row.category.clone()]
        .into_iter()
        .chain(counts)
        .chain([rate, tasks].map(Option::unwrap_or_default))
        .collect()
}
