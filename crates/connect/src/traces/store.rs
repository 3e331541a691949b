//! The traces of the run's own queries. Any other span is counted and dropped.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use adaptive_core::shorten;
use adaptive_protocol::traces::{Trace, TraceSpan};
use tokio::time::Instant;

#[derive(Default)]
pub(super) struct Store {
    /// By the trace's id.
    pub queries: HashMap<String, TracedQuery>,
    /// For a search's canary, a tool whose span came after its reply had been judged.
    pub late_tools: HashMap<String, String>,
    /// Some span has come late, so a trace that looks whole may not be.
    pub has_late_spans: bool,
    pub other_spans: u64,
    /// The tools whose spans were in no query's trace, since the last reply.
    pub stray_tools: BTreeSet<String>,
    /// Why the latest export that could not be read was turned down.
    pub unreadable: Option<String>,
}

pub(super) struct TracedQuery {
    pub trace: Trace,
    pub canary: String,
    /// When its reply came, or its latest span after that.
    pub last_change: Instant,
    /// When its reply came, once that has been judged.
    pub judged: Option<Instant>,
}

impl Store {
    pub(super) fn add(&mut self, span: TraceSpan) {
        let Some(query) = self.queries.get_mut(span.trace_id()) else {
            self.stray_tools.extend(span.tool().map(|tool| shorten(tool, 100).into()));
            return self.other_spans += 1;
        };
        if query.trace.has(&span) {
            return;
        }
        if query.judged.is_some() {
            self.has_late_spans = true;
            self.late_tools.extend(span.tool().map(|tool| (query.canary.clone(), tool.into())));
        }
        query.last_change = Instant::now();
        query.trace.add(span);
    }

    /// Forgets the traces whose replies came more than `age` ago.
    pub(super) fn forget_older_than(&mut self, age: Duration) {
        self.queries.retain(|_, query| query.judged.is_none_or(|replied| replied.elapsed() < age));
    }
}
