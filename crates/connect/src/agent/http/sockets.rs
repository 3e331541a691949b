//! An agent behind a WebSocket. Each conversation has a connection of its own.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use adaptive_core::ErrorKind;
use adaptive_protocol::JsonPath;
use adaptive_protocol::agent::{Answer, ReplyPaths};
use reqwest::Request;
use serde_json::Value;

use crate::wire::{Endpoint, HttpError, ReplyEnd, Response, Socket};

/// A conversation does not say when it is over, so the connection that has been idle longest is closed.
const MOST_IDLE: usize = 64;
const QUIET: Duration = Duration::from_secs(2);

/// The connections that wait for their conversation's next message.
#[derive(Default)]
pub(super) struct IdleSockets {
    sockets: Mutex<VecDeque<(String, Socket)>>,
    /// Some reply had an event that marks its end, so silence ends no later one.
    has_end_events: AtomicBool,
}

#[derive(Clone, Copy)]
pub(super) struct Sockets<'a> {
    pub idle: &'a IdleSockets,
    pub paths: &'a ReplyPaths,
    /// It matches in a reply's last event.
    pub until: Option<&'a JsonPath>,
    /// The agent may know a conversation by its connection, which must therefore stay open.
    pub is_kept: bool,
    /// A message names its session, so a new connection can go on with it.
    pub can_reconnect: bool,
}

impl Sockets<'_> {
    /// Sends `frame` on the connection of the conversation `id`. `request` opens one if there is none.
    pub(super) async fn exchange(
        self,
        endpoint: &Endpoint,
        request: Request,
        frame: Value,
        (id, had_socket): (&str, &mut bool),
    ) -> Response {
        let idle = || self.idle.sockets.lock().expect("nothing panics under this lock");
        let mut socket = {
            let mut idle = idle();
            idle.iter()
                .position(|(owner, _)| owner == id)
                .and_then(|at| idle.remove(at))
                .map(|(_, socket)| socket)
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
        if let Some(socket) = socket.filter(|_| self.is_kept && response.fault.is_none()) {
            let mut idle = idle();
            idle.push_front((id.into(), socket));
            idle.truncate(MOST_IDLE);
        }
        response
    }
}

impl ReplyEnd for Sockets<'_> {
    fn is_last(&self, answer: &Answer) -> bool {
        let is_last =
            self.until.map_or_else(|| answer.seems_whole(), |path| answer.ends_with(path));
        // A greeting on connecting, or the reply before, may have an end of its own.
        let is_last = (is_last || answer.has_failed()) && self.has_reply(answer);
        self.idle.has_end_events.fetch_or(is_last && !answer.has_failed(), SeqCst);
        is_last
    }

    fn has_reply(&self, answer: &Answer) -> bool {
        answer.has_failed() || self.paths.finds_reply(answer)
    }

    fn quiet_time(&self) -> Option<Duration> {
        let has_end = self.until.is_some()
            || self.paths.protocol.is_some()
            || self.idle.has_end_events.load(SeqCst);
        (!has_end).then_some(QUIET)
    }
}
