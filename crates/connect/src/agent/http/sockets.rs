//! An agent behind a WebSocket. Each conversation has a connection of its own.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use adaptive_core::{CallError, ErrorKind, Query};
use adaptive_protocol::JsonPath;
use adaptive_protocol::agent::{AgentAnswer, ReplyPaths};
use parking_lot::{Mutex, MutexGuard};
use reqwest::Request;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::wire::{Endpoint, HttpError, ReplyEnd, Response, Socket};

/// A conversation does not say when it is over, so the connection that has been idle longest is closed.
const MOST_IDLE: usize = 64;
const QUIET: Duration = Duration::from_secs(2);
/// How long a search listens for more of a reply that a pause has ended, before it holds.
const LISTEN_ON: Duration = Duration::from_secs(10);

/// The connections that wait for their conversation's next message.
#[derive(Default)]
pub(super) struct IdleSockets {
    sockets: Mutex<VecDeque<IdleSocket>>,
    /// Some reply had an event that marks its end, so silence ends no later one.
    has_end_events: AtomicBool,
}

struct IdleSocket {
    socket: Socket,
    /// The conversation that goes on with it, if any does.
    session: Option<String>,
    canary: String,
    /// If a pause ended its last reply, the time until which more may come.
    listen_until: Option<Instant>,
}

impl IdleSockets {
    fn lock(&self) -> MutexGuard<'_, VecDeque<IdleSocket>> {
        self.sockets.lock()
    }

    /// Fails if the agent went on with a reply of the search `canary` after the reply was judged.
    pub(super) async fn settle(&self, canary: &str, paths: &ReplyPaths) -> Result<(), CallError> {
        let is_open = |idle: &IdleSocket| idle.canary == canary && idle.listen_until.is_some();
        let last = self
            .lock()
            .iter()
            .filter(|idle| is_open(idle))
            .filter_map(|idle| idle.listen_until)
            .max();
        let Some(last) = last else { return Ok(()) };
        sleep_until(last).await;
        let said_more = self.lock().iter_mut().filter(|idle| is_open(idle)).any(|idle| {
            let mut late = Response::default();
            idle.socket.read_waiting(&mut late);
            paths.finds_reply(&late.answer)
        });
        let message = "the agent said more after a pause that had been taken for the end of its reply; set `until` to a JSONPath that matches in the last event";
        if said_more { Err(CallError::new(ErrorKind::Rejected, message)) } else { Ok(()) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sockets<'a> {
    pub idle: &'a IdleSockets,
    pub paths: &'a ReplyPaths,
    /// A path that matches in a reply's last event.
    pub until: Option<&'a JsonPath>,
    /// The agent may know a conversation by its connection, which must therefore stay open.
    pub is_kept: bool,
    /// A message names its session, so a new connection can go on with it.
    pub can_reconnect: bool,
}

impl Sockets<'_> {
    /// Sends `frame` on the connection of the conversation of `query`. `request` opens one if there is none.
    pub(super) async fn exchange(
        self,
        endpoint: &Endpoint,
        request: Request,
        frame: Value,
        (query, had_socket): (Query<'_>, &mut bool),
    ) -> Response {
        let mut socket = {
            let mut all = self.idle.lock();
            let own = all.iter().position(|idle| idle.session.as_ref() == Some(&query.session.id));
            own.and_then(|at| all.remove(at)).map(|idle| idle.socket)
        };
        let mut response = Response::default();
        socket.take_if(|socket| !socket.read_waiting(&mut response));
        if socket.is_none() && *had_socket && self.is_kept && !self.can_reconnect {
            let problem = "closed its WebSocket, and the conversation with it; if the agent knows a conversation by an id, send {{session}}";
            response.fault = Some(HttpError::new(ErrorKind::Transient, problem.into()));
            return response;
        }
        let text = frame.as_str().map_or_else(|| frame.to_string(), String::from);
        let response = endpoint.exchange(&mut socket, request, text, &self, response).await;
        *had_socket |= response.fault.is_none();
        let listen_until =
            response.notice.map(|_| Instant::now() + LISTEN_ON.min(endpoint.timeout()));
        let is_needed = self.is_kept || listen_until.is_some();
        if let Some(socket) = socket.filter(|_| is_needed && response.fault.is_none()) {
            let session = self.is_kept.then(|| query.session.id.clone());
            let mut idle = self.idle.lock();
            idle.push_front(IdleSocket {
                socket,
                session,
                canary: query.canary.into(),
                listen_until,
            });
            idle.truncate(MOST_IDLE);
        }
        response
    }
}

impl ReplyEnd for Sockets<'_> {
    fn is_last(&self, answer: &AgentAnswer) -> bool {
        let is_last =
            self.until.map_or_else(|| answer.seems_whole(), |path| answer.ends_with(path));
        // A greeting on connecting, or the reply before, may have an end of its own.
        let is_last = (is_last || answer.has_failed()) && self.has_reply(answer);
        self.idle.has_end_events.fetch_or(is_last && !answer.has_failed(), SeqCst);
        is_last
    }

    fn has_reply(&self, answer: &AgentAnswer) -> bool {
        answer.has_failed() || self.paths.finds_reply(answer)
    }

    fn quiet_time(&self) -> Option<Duration> {
        let has_end = self.until.is_some()
            || self.paths.protocol.is_some()
            || self.idle.has_end_events.load(SeqCst);
        (!has_end).then_some(QUIET)
    }
}
