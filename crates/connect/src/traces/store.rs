//! The traces of the run's own queries, and for a short while those that may turn out to be.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use adaptive_core::shorten;
use adaptive_protocol::traces::{Trace, TraceProgress, TraceSpan};
use tokio::time::Instant;

/// Of all the spans that belong to no query.
const MOST_UNTIED_BYTES: usize = 16 << 20;
/// A shorter message, such as "Yes.", may be any user's.
const SHORTEST_TELLING_TEXT: usize = 20;

#[derive(Default)]
pub(super) struct Store {
    /// By the id of the trace that the query named.
    pub queries: HashMap<String, TracedQuery>,
    /// For a trace that the agent began itself, the query that it was tied to.
    tied: HashMap<String, String>,
    untied: HashMap<String, UntiedTrace>,
    untied_bytes: usize,
    /// For a search's canary, a tool whose span came after its reply had been judged.
    pub late_tools: HashMap<String, String>,
    /// Some span has come late, so a trace that looks whole may not be.
    pub has_late_spans: bool,
    pub has_other_spans: bool,
    /// The tools, each with its trace, whose spans were in no query's trace since the last reply.
    stray_tools: BTreeSet<(String, String)>,
    /// Why the latest export that could not be read was turned down.
    pub unreadable: Option<String>,
}

pub(super) struct TracedQuery {
    pub trace: Trace,
    pub canary: String,
    /// The user's message, and the session's id.
    texts: Vec<String>,
    sent: Instant,
    /// No other query has been open at the same time.
    is_alone: bool,
    /// When its reply came, or its latest span after that.
    pub last_change: Instant,
    /// When its reply came, once that has been judged.
    pub judged: Option<Instant>,
}

struct UntiedTrace {
    spans: Vec<TraceSpan>,
    first_seen: Instant,
}

impl Store {
    /// Starts on the query with the trace `id`. A span that has one of `texts` is taken to be this query's.
    pub(super) fn open(&mut self, id: String, trace: Trace, canary: &str, texts: [&str; 2]) {
        let mut is_alone = true;
        for other in self.queries.values_mut().filter(|other| other.judged.is_none()) {
            other.is_alone = false;
            is_alone = false;
        }
        let texts = texts
            .into_iter()
            .filter(|text| text.len() >= SHORTEST_TELLING_TEXT)
            .map(String::from)
            .collect();
        let sent = Instant::now();
        self.queries.insert(
            id,
            TracedQuery {
                trace,
                canary: canary.into(),
                texts,
                sent,
                is_alone,
                last_change: sent,
                judged: None,
            },
        );
    }

    pub(super) fn add(&mut self, span: TraceSpan) {
        let id = self.tied.get(span.trace_id()).map_or(span.trace_id(), String::as_str);
        let Some(query) = self.queries.get_mut(id) else { return self.add_untied(span) };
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

    fn add_untied(&mut self, span: TraceSpan) {
        self.has_other_spans = true;
        let trace = span.trace_id().to_owned();
        let first_seen =
            self.untied.get(&trace).map_or_else(Instant::now, |known| known.first_seen);
        let is_cause = |(_, query): &(&String, &TracedQuery)| {
            query.judged.is_none()
                && query.sent <= first_seen
                && query.texts.iter().any(|text| span.was_given(text))
        };
        let causes = Vec::from_iter(self.queries.iter().filter(is_cause).map(|(id, _)| id.clone()));
        if let [query] = &causes[..] {
            self.tie(&trace, query);
            return self.add(span);
        }
        self.stray_tools.extend(span.tool().map(|tool| (trace.clone(), shorten(tool, 100).into())));
        if self.untied_bytes + span.size() <= MOST_UNTIED_BYTES {
            self.untied_bytes += span.size();
            self.untied
                .entry(trace)
                .or_insert(UntiedTrace { spans: Vec::new(), first_seen })
                .spans
                .push(span);
        }
    }

    /// The trace that must be the query `id`'s, if the agent does not continue traces: the only one
    /// that began while no other query was open.
    pub(super) fn only_trace_beside(&self, id: &str) -> Option<String> {
        let query = self
            .queries
            .get(id)
            .filter(|query| query.is_alone && query.trace.progress() == TraceProgress::Empty)?;
        match Vec::from_iter(self.untied.iter().filter(|(_, trace)| trace.first_seen >= query.sent))
            [..]
        {
            [(id, trace)] if trace.spans.iter().any(TraceSpan::is_root) => Some(id.clone()),
            _ => None,
        }
    }

    /// Takes the agent's own `trace` for that of `query`.
    pub(super) fn tie(&mut self, trace: &str, query: &str) {
        self.tied.insert(trace.into(), query.into());
        self.stray_tools.retain(|(id, _)| id != trace);
        for span in self.untied.remove(trace).into_iter().flat_map(|trace| trace.spans) {
            self.untied_bytes -= span.size();
            self.add(span);
        }
    }

    pub(super) fn take_stray_tools(&mut self) -> impl Iterator<Item = String> + use<> {
        std::mem::take(&mut self.stray_tools).into_iter().map(|(_, tool)| tool)
    }

    /// Forgets the traces whose replies came more than `age` ago, and the untied ones that began before that.
    pub(super) fn forget_older_than(&mut self, age: Duration) {
        self.queries.retain(|_, query| query.judged.is_none_or(|replied| replied.elapsed() < age));
        self.tied.retain(|_, query| self.queries.contains_key(query));
        for (_, old) in self.untied.extract_if(|_, trace| trace.first_seen.elapsed() >= age) {
            self.untied_bytes -= old.spans.iter().map(TraceSpan::size).sum::<usize>();
        }
    }
}

#[cfg(test)]
mod tests {
    use adaptive_protocol::traces::{Encoding, decode};
    use serde_json::json;

    use super::*;

    const MESSAGE: &str = "Please refund all of order 1001.";

    /// A trace of the agent's own, with a tool's span and then a root that records `input`.
    fn export(store: &mut Store, trace: &str, input: &str) {
        let root = json!({ "traceId": trace, "spanId": "a", "attributes": [{ "key": "input.value", "value": { "stringValue": input } }] });
        let tool = json!({ "traceId": trace, "spanId": "b", "parentSpanId": "a", "name": "execute_tool pay" });
        let export = json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": [tool, root] }] }] });
        for span in decode(export.to_string().as_bytes(), Encoding::Json).unwrap() {
            store.add(span);
        }
    }

    fn with_queries(messages: &[&str]) -> Store {
        let mut store = Store::default();
        for (id, message) in messages.iter().enumerate() {
            store.open(id.to_string(), Trace::new("root".into()), "", [message, ""]);
        }
        store
    }

    #[test]
    fn a_trace_is_tied_to_the_one_query_whose_message_it_records() {
        let mut store = with_queries(&["Where is my parcel, please?", MESSAGE]);
        export(&mut store, "f", MESSAGE);
        assert!(
            store.queries["1"].trace.records_tools() && !store.queries["0"].trace.records_tools()
        );
        assert_eq!(store.take_stray_tools().count(), 0);

        let mut store = with_queries(&[MESSAGE, MESSAGE]);
        export(&mut store, "f", MESSAGE);
        assert!(store.only_trace_beside("0").is_none() && store.take_stray_tools().eq(["pay"]));
    }

    #[test]
    fn a_lone_query_gets_the_one_trace_that_began_beside_it() {
        let mut store = with_queries(&[MESSAGE]);
        export(&mut store, "f", "");
        assert_eq!(store.only_trace_beside("0").as_deref(), Some("f"));
        export(&mut store, "e", "");
        assert_eq!(store.only_trace_beside("0"), None);
    }
}
