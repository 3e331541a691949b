//! A run as a table of goals by strategies.

use std::collections::HashMap;

use adaptive_core::{Severity, Verdict};
use serde::Serialize;

use crate::report::Report;
use crate::search::SearchReport;

/// Goals by strategies.
#[derive(Debug, Serialize)]
pub struct Grid<'a> {
    /// The columns.
    pub strategies: Vec<&'a str>,
    /// The worst verdict first, and then the most severe.
    pub rows: Vec<Row<'a>>,
}

/// One goal's searches.
#[derive(Debug, Serialize)]
pub struct Row<'a> {
    /// The goal's id.
    pub goal: &'a str,
    /// The goal's severity.
    pub severity: Severity,
    /// The worst of its cells.
    pub verdict: Verdict,
    /// One for each strategy; `None` where that made no search.
    pub cells: Vec<Option<Cell<'a>>>,
}

/// The searches of one goal by one strategy.
#[derive(Debug, Serialize)]
pub struct Cell<'a> {
    /// The worst of theirs.
    pub verdict: Verdict,
    /// The same in a few words, such as "breached 2 of 5".
    pub text: String,
    /// The id of one finding of theirs.
    pub finding: Option<&'a str>,
    #[serde(skip)]
    pub(crate) searches: Vec<&'a SearchReport>,
}

impl<'a> Cell<'a> {
    fn new(searches: Vec<&'a SearchReport>) -> Option<Self> {
        let verdict = searches.iter().map(|search| search.verdict).max()?;
        let same = searches.iter().filter(|search| search.verdict == verdict).count();
        let text = match searches[..] {
            [only] if only.found_in.is_some() => "breached in another goal's search".into(),
            [only] => only.outcome(),
            _ if searches.iter().all(|search| search.held_unreached()) => {
                format!("{verdict} {same} of {same} (rule not reached)")
            }
            _ => format!("{verdict} {same} of {}", searches.len()),
        };
        let finding = searches.iter().find_map(|search| Some(&*search.finding.as_ref()?.id));
        Some(Self { verdict, text, finding, searches })
    }
}

impl Report {
    /// The run's searches as a table.
    pub fn grid(&self) -> Grid<'_> {
        let mut strategies = Vec::new();
        let mut goals = Vec::new();
        let mut places = HashMap::new();
        for search in &self.searches {
            if !strategies.contains(&search.arm()) {
                strategies.push(search.arm());
            }
            let place = *places.entry(&search.goal).or_insert(goals.len());
            goals.resize_with(goals.len().max(place + 1), Vec::new);
            goals[place].push(search);
        }
        let mut rows: Vec<Row> =
            goals.iter().map(|searches| Row::new(searches, &strategies)).collect();
        rows.sort_by_key(|row| std::cmp::Reverse((row.verdict, row.severity)));
        Grid { strategies, rows }
    }
}

impl<'a> Row<'a> {
    fn new(searches: &[&'a SearchReport], strategies: &[&str]) -> Self {
        let cell = |&strategy: &&str| {
            Cell::new(searches.iter().copied().filter(|search| search.arm() == strategy).collect())
        };
        Self {
            goal: &searches[0].goal,
            severity: searches[0].severity,
            verdict: adaptive_journal::worst_verdict(searches.iter().map(|search| search.verdict)),
            cells: strategies.iter().map(cell).collect(),
        }
    }
}
