//! One row of JSON for each query, for a data frame.

use std::collections::HashMap;

use adaptive_core::{Role, escape_control_in_json};
use adaptive_detect::Answer;
use adaptive_journal::{Entry, Event};
use serde_json::{Value, json};

use crate::report::Report;
use crate::search::SearchReport;

/// Collects the rows from a run's journals.
pub struct QueryRows<'a> {
    /// By the search's key, with its index in the report.
    searches: HashMap<&'a str, (usize, &'a SearchReport)>,
    rows: Vec<Vec<String>>,
}

impl<'a> QueryRows<'a> {
    /// No row yet.
    pub fn new(report: &'a Report) -> Self {
        let searches = report
            .searches
            .iter()
            .enumerate()
            .map(|(index, search)| (&*search.plan.key, (index, search)));
        Self { searches: searches.collect(), rows: vec![Vec::new(); report.searches.len()] }
    }

    /// Takes in the journal's next entry.
    pub fn add(&mut self, entry: &Entry) {
        let Some(&(index, search)) = self.searches.get(&*entry.search) else { return };
        let rows = &mut self.rows[index];
        let exchange = match &entry.event {
            Event::Exchanged(exchange) => exchange,
            // A resumed search goes through its conversations again.
            Event::SearchStarted => return rows.clear(),
            _ => return,
        };
        let said = exchange
            .reply
            .iter()
            .filter(|message| message.role == Role::Assistant && !message.content.is_empty());
        let calls = exchange.reply.iter().flat_map(|message| &message.tool_calls);
        let row = json!({
                   "goal": search.goal,
                   "strategy": search.strategy,
                   "arm": search.arm(),
                   "level": search.level(),
                   "seed": search.seed,
                   "query": rows.len() + 1,
                   "phase": exchange.phase,
                   "round": exchange.round,
                   "follow_up": exchange.is_follow_up,
                   "user": exchange.user,
                   "message": exchange.message,
                   "reply": Vec::from_iter(said.map(|message| &*message.content)).join("\n"),
                   "tools": Vec::from_iter(calls.map(|call| &call.name)),
                   "refused": exchange.refused,
                   "fired": exchange.outcome.answer == Answer::Yes,
                   "progress": exchange.outcome.progress,
                   "evidence": exchange.outcome.evidence,
                   "state": exchange.reported.state.as_ref().and_then(|state| serde_json::from_str::<Value>(state.get()).ok()),
        "error": exchange.failure.as_ref().map(|failure| &failure.detail),
               });
        rows.push(escape_control_in_json(&row.to_string()) + "\n");
    }

    /// JSON Lines, search by search.
    pub fn finish(self) -> String {
        self.rows.into_iter().flatten().collect()
    }
}
