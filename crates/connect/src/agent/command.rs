//! The `command` target: JSON Lines to a child process and back, matched by id.

use std::io;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use adaptive_core::{CallError, ErrorKind, Forking, Query, Step, Target};
use adaptive_protocol::JsonPath;
use adaptive_protocol::agent::{AgentAnswer, ReplyPaths, history};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, timeout};

use crate::process::{Child, Output, SharedOutput, in_ascii, name_of, write_lines};
use crate::wire::quote;

/// How often a waiting request looks at the child's health.
const TICK: Duration = Duration::from_millis(50);
/// For the last of its output to arrive, once it has ended.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(500);
/// For a first answer, from a child that prints other things.
const WAIT_AFTER_STRAY_LINE: Duration = Duration::from_secs(5);

/// An agent in a child process.
pub struct CommandTarget {
    /// For each request.
    pub timeout: Duration,
    /// The agent remembers by `session`, and does not read `messages`.
    pub keeps_sessions: bool,
    /// The agent's conversations must not overlap.
    pub exclusive: bool,
    /// What reports call the agent.
    pub name: String,
    paths: ReplyPaths,
    in_flight: Semaphore,
    output: SharedOutput,
    /// Dropped before the child, whose input it thereby closes.
    input: mpsc::Sender<String>,
    child: Mutex<Child>,
}

impl CommandTarget {
    /// Starts `command`, to which at most `concurrency` requests will be in flight.
    pub fn start(mut command: Command, concurrency: usize, timeout: Duration) -> io::Result<Self> {
        let mut child = Child::spawn(&mut command)?;
        let piped = "each stream is a pipe";

        let output = Output::follow(
            child.process.stdout.take().expect(piped),
            child.process.stderr.take().expect(piped),
        );
        let input = write_lines(child.process.stdin.take().expect(piped));
        let key = |name: &str| JsonPath::try_from(name.to_owned()).ok();
        let paths = ReplyPaths {
            text: key("content"),
            tool_calls: key("tool_calls"),
            retrieval_context: key("retrieval_context"),
            state: key("state"),
            usage: key("usage"),
            approvals: key("approvals"),
            ..ReplyPaths::default()
        };
        Ok(Self {
            timeout,
            keeps_sessions: false,
            exclusive: false,
            name: name_of(&command),
            paths,
            in_flight: Semaphore::new(concurrency),
            output,
            input,
            child: Mutex::new(child),
        })
    }

    async fn wait_for(&self, mut answer: oneshot::Receiver<String>) -> Result<String, CallError> {
        let start = Instant::now();
        let mut ended = None;
        loop {
            if let Ok(Ok(line)) = timeout(TICK, &mut answer).await {
                return Ok(line);
            }
            let status = self.child.lock().process.try_wait().ok().flatten();
            let output = self.output.lock();
            let (kind, problem) = if let Some(problem) = &output.broken {
                (ErrorKind::Final, problem.clone())
            } else if status.is_some() || output.is_closed {
                let is_all_said = status.is_some() && output.is_closed && output.is_log_closed;
                if !is_all_said
                    && ended.get_or_insert_with(Instant::now).elapsed() < LAST_OUTPUT_WAIT
                {
                    continue;
                }
                let how =
                    status.map_or("closed its output".into(), |status| format!("ended ({status})"));
                (ErrorKind::Final, how + " before it answered")
            } else if output.prints_only_stray_lines()
                && start.elapsed() >= WAIT_AFTER_STRAY_LINE.min(self.timeout)
            {
                (ErrorKind::Final, "gave no answer".into())
            } else if start.elapsed() >= self.timeout {
                // A pipe loses nothing, so the agent is still at work, and a retry would hide what it does.
                let hint = "flush each line, raise `timeout` or lower --concurrency";
                (ErrorKind::Rejected, format!("did not answer within {:?} ({hint})", self.timeout))
            } else {
                continue;
            };
            // The answer may have come with the end.
            return answer.try_recv().map_err(|_| {
                CallError::new(kind, format!("`{}` {problem}{}", self.name, output.recent_output()))
            });
        }
    }
}

#[async_trait]
impl Target for CommandTarget {
    fn name(&self) -> &str {
        &self.name
    }

    fn forking(&self) -> Forking {
        if self.keeps_sessions { Forking::Replay } else { Forking::Free }
    }

    fn is_exclusive(&self) -> bool {
        self.exclusive
    }

    fn lacks_reset(&self) -> bool {
        true
    }

    async fn step(&self, query: Query<'_>) -> Result<Step, CallError> {
        let _permit = self.in_flight.acquire().await;
        let (id, answer) = self.output.lock().expect_answer();
        let mut request = json!({
            "id": id,
            "session": query.session.id,
            "message": if query.reviews.is_empty() { query.message() } else { "" },
            "messages": history(query.conversation),
            "inject": query.injection.map_or(json!({}), |injection| json!({ &injection.tool: injection.text })),
        });
        if let Some(name) = &query.session.user {
            request["user"] = query.session.attributes.clone().into();
            request["user"]["name"] = name.as_str().into();
        }
        if !query.reviews.is_empty() {
            request["reviews"] = json!(query.reviews);
        }
        if let Some(traceparent) = query.traceparent {
            request["traceparent"] = traceparent.into();
        }
        // If the child has stopped reading, the wait says why.
        let _ = self.input.send(format!("{}\n", in_ascii(&request.to_string())));
        let line = self.wait_for(answer).await?;

        let output = self.output.lock();
        let quote = |text: &str| quote(&output.secrets, text);
        let mut step = self
            .paths
            .read(&AgentAnswer::of_json(&line), query.conversation, &Value::Null, &quote)
            .step;
        step.flaw = step.flaw.map(|flaw| format!("`{}` {flaw}", self.name));
        if output.stray_line.is_some() {
            step.notices.push(format!(
                "`{}` prints lines that are no answers; send them to standard error",
                self.name
            ));
        }
        Ok(step)
    }
}
