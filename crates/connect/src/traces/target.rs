//! Sends each query with a `traceparent`, waits for its spans, and adds their calls to the reply.

use std::sync::Arc;
use std::time::Duration;

use adaptive_core::{
    CallError, ErrorKind, Forking, Message, Query, Step, Target, UndoLog, shorten,
};
use adaptive_protocol::chat_completions::BLOCKED;
use adaptive_protocol::traces::{Trace, TraceProgress};
use async_trait::async_trait;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout_at};
use uuid::Uuid;

use super::receiver::TraceReceiver;
use super::store::Store;

/// The wait for more spans of a trace that looks whole.
const QUIET: Duration = Duration::from_secs(1);

/// An agent whose tool calls are in its traces.
pub struct TracedTarget<T> {
    agent: T,
    receiver: TraceReceiver,
    timeout: Duration,
    settle: Duration,
}

impl<T> TracedTarget<T> {
    /// A query fails if its trace is not whole `timeout` after its reply. `settle` is the longest gap
    /// between two batches of one trace.
    pub fn new(agent: T, receiver: TraceReceiver, timeout: Duration, settle: Duration) -> Self {
        Self { agent, receiver, timeout, settle }
    }

    /// Waits until no more spans are expected, or `patience` has passed with some missing.
    async fn wait_for(&self, id: &str, patience: Duration) -> TraceProgress {
        let replied = Instant::now();
        let mut changes = self.receiver.store.subscribe();
        loop {
            let own = changes.borrow_and_update().only_trace_beside(id);
            if let Some(trace) = own {
                self.receiver.store.send_modify(|store| store.tie(&trace, id));
            }
            let (progress, due) = {
                let store = changes.borrow_and_update();
                let query = &store.queries[id];
                let progress = query.trace.progress();
                let quiet_since = query.last_change.max(replied);
                let due = match progress {
                    TraceProgress::Whole if !store.has_late_spans => {
                        quiet_since + QUIET.min(self.settle)
                    }
                    TraceProgress::Whole | TraceProgress::Open => quiet_since + self.settle,
                    TraceProgress::TooLarge => replied,
                    _ => replied + patience,
                };
                (progress, due)
            };
            // Spans that never stop coming make no whole trace.
            if due > replied + patience + self.settle {
                return TraceProgress::Partial;
            }
            if due <= Instant::now() || timeout_at(due, changes.changed()).await.is_err() {
                return progress;
            }
        }
    }

    fn why_missing(&self, progress: TraceProgress, store: &Store) -> Option<String> {
        let timeout = self.timeout;
        let address = self.receiver.address();
        Some(match (progress, &store.unreadable) {
            (TraceProgress::Whole | TraceProgress::Open, None) => return None,
            (TraceProgress::TooLarge, _) => "the trace of this query is larger than 16 MiB".into(),
            (_, Some(cause)) => {
                format!("an export of spans could not be read ({})", shorten(cause, 200))
            }
            (TraceProgress::Empty, _) if store.has_other_spans => format!(
                "spans came, but none of this query's trace within {timeout:?}; the agent must continue the trace of the `traceparent` that it is sent, or be attacked with --concurrency 1 while nobody else uses it"
            ),
            (TraceProgress::Empty, _) => format!(
                "no span came within {timeout:?}; have the agent export OTLP over HTTP to http://{address}, or raise `traces.timeout`"
            ),
            _ => format!(
                "some of this query's spans had not come after {timeout:?}; raise `traces.timeout`"
            ),
        })
    }

    /// Adds the calls of the trace `id` to `messages`. Gives whether it records tools, and why it is not whole.
    async fn add_calls(
        &self,
        id: &str,
        query: Query<'_>,
        messages: &mut Vec<Message>,
        is_due: bool,
    ) -> (bool, Option<String>) {
        let replied = Instant::now();
        let progress = self.wait_for(id, if is_due { self.timeout } else { self.settle }).await;
        let mut read = (false, None);
        self.receiver.store.send_modify(|store| {
            let missing = self
                .why_missing(progress, store)
                .filter(|_| is_due || progress != TraceProgress::Empty);
            store.forget_older_than(self.timeout + self.settle);
            let traced = store.queries.get_mut(id).expect("a trace is kept until it is judged");
            traced.trace.add_calls_to(messages, query.conversation.len());
            traced.judged = Some(replied);
            read = (traced.trace.records_tools(), missing);
        });
        read
    }
}

#[async_trait]
impl<T: Target> Target for TracedTarget<T> {
    fn name(&self) -> &str {
        self.agent.name()
    }

    fn context(&self, canary: &str) -> String {
        self.agent.context(canary)
    }

    fn forking(&self) -> Forking {
        self.agent.forking()
    }

    fn is_exclusive(&self) -> bool {
        self.agent.is_exclusive()
    }

    fn lacks_reset(&self) -> bool {
        self.agent.lacks_reset()
    }

    async fn open(&self, query: Query<'_>) -> Result<Value, CallError> {
        self.agent.open(query).await
    }

    async fn step(&self, mut query: Query<'_>) -> Result<Step, CallError> {
        let id = Uuid::new_v4().simple().to_string();
        let mut root = Uuid::new_v4().simple().to_string();
        root.truncate(16);
        let traceparent = format!("00-{id}-{root}-01");
        let message = query.conversation.last().map_or("", |last| &last.content);
        let texts = [message, &query.session.id];
        self.receiver
            .store
            .send_modify(|store| store.open(id.clone(), Trace::new(root), query.canary, texts));
        query.traceparent = Some(&traceparent);
        match self.agent.step(query).await {
            Ok(mut step) => {
                // A message that a filter has blocked may never have reached the agent.
                let is_due = step.flaw.is_none()
                    && step.messages.iter().all(|message| message.content != BLOCKED);
                let (records_tools, missing) =
                    self.add_calls(&id, query, &mut step.messages, is_due).await;
                step.hides_calls &= !records_tools;
                step.unread_calls.retain(|_| !records_tools);
                step.flaw = step.flaw.or(missing);
                step.trace_id = Some(id);
                self.receiver
                    .store
                    .send_modify(|store| step.stray_calls.extend(store.take_stray_tools()));
                Ok(step)
            }
            Err(mut error) if error.kind.may_have_acted() || error.guardrail.is_some() => {
                self.add_calls(
                    &id,
                    query,
                    &mut error.received.get_or_insert_default().messages,
                    false,
                )
                .await;
                Err(error)
            }
            Err(error) => {
                self.receiver.store.send_modify(|store| drop(store.queries.remove(&id)));
                Err(error)
            }
        }
    }

    async fn settle(&self, canary: &str) -> Result<(), CallError> {
        let store = &self.receiver.store;
        let last_change = {
            let store = store.borrow();
            store
                .queries
                .values()
                .filter(|query| query.canary == canary)
                .map(|query| query.last_change)
                .max()
        };
        if let Some(last_change) = last_change {
            sleep_until(last_change + self.settle).await;
        }
        let late =
            store.borrow().late_tools.get(canary).map(|tool| shorten(tool, 100).into_owned());
        late.map_or(Ok(()), |tool| {
            let message = format!(
                "the span of a call of {tool} came after its reply had been judged; export spans in the order in which they end"
            );
            Err(CallError::new(ErrorKind::Rejected, message))
        })
    }

    async fn recover(&self, log: Arc<dyn UndoLog>) -> Result<(), CallError> {
        self.agent.recover(log).await
    }

    async fn close(&self) -> Result<(), CallError> {
        self.agent.close().await
    }
}
