//! The `http` target: an agent behind any JSON API.

use adaptive_core::{
    CallError, ErrorKind, Forking, Message, Query, Received, Step, StepEnd, Target,
};
use adaptive_protocol::agent::{Answer, ReplyPaths};
use adaptive_protocol::{SessionSource, Slot, SlotValues};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cookies::CookieJar;
use super::request::HttpRequest;
use crate::chat::blocked_by_filter;
use crate::wire::{HttpError, Response};

/// An agent behind an HTTP API.
pub struct HttpTarget {
    /// With none, the session's slot gets an id of ours.
    pub session: Option<SessionSource>,
    /// Sent before each conversation.
    pub reset: Option<HttpRequest>,
    /// Its conversations must not overlap. By default, if the reset is for all sessions at once.
    pub exclusive: Option<bool>,
    name: String,
    request: HttpRequest,
    paths: ReplyPaths,
}

/// What a server has given a conversation, to know it by.
#[derive(Default, Serialize, Deserialize)]
struct ServerSession {
    id: Value,
    cookies: CookieJar,
}

impl HttpTarget {
    /// An agent that is sent `request` for each message.
    pub fn new(request: HttpRequest, paths: ReplyPaths) -> Self {
        let name = request.endpoint.origin();
        Self { session: None, reset: None, exclusive: None, name, request, paths }
    }

    /// Sends `request` in the query's session, and takes note of how the server names that.
    async fn send(&self, request: &HttpRequest, query: Query<'_>) -> (Response, ServerSession) {
        let mut kept = ServerSession::deserialize(&query.session.kept).unwrap_or_default();
        let path = match &self.session {
            Some(SessionSource::Answer(path)) => Some(path),
            _ => None,
        };
        let id = if path.is_some() { kept.id.clone() } else { json!(query.session.id) };
        // Cookies stay with the server that set them.
        let is_same_origin = request.endpoint.origin() == self.name;
        let values = SlotValues { query, session: &id };
        let url = request.url(values);
        let cookies = if is_same_origin { kept.cookies.header_for(&url) } else { String::new() };

        let response = request.send(values, &cookies).await;
        if is_same_origin {
            kept.cookies.store(&response.headers, &url);
        }
        let given = path.into_iter().flat_map(|path| response.answer.find(path));
        let mut ids = given.filter_map(|id| serde_json::from_str::<Value>(id.get()).ok());
        kept.id = ids.rfind(|id| !id.is_null() && id != "").unwrap_or(kept.id);
        (response, kept)
    }

    fn received(&self, response: &Response, fault: &HttpError, query: Query) -> Received {
        let body = String::from_utf8_lossy(&response.body);
        let mut received =
            self.paths.read_broken(&response.answer, &body, query.conversation.len());
        if !response.is_success {
            if self.paths.is_plain_text() {
                received.messages.pop();
            }
            // A page may quote the request, and with it a canary that we sent ourselves.
            let is_its_own = fault.kind == ErrorKind::Transient && !self.request.uses(Slot::Canary);
            received.error_page = is_its_own.then(|| body.into());
        }
        received
    }

    /// With no session, each turn would meet an agent that has heard nothing.
    fn missing_session(
        &self,
        query: Query,
        kept: &ServerSession,
        answer: &Answer,
    ) -> Option<String> {
        let url = || self.request.url(SlotValues { query, session: &json!(query.session.id) });
        match self.session.as_ref()? {
            SessionSource::Answer(path) if kept.id.is_null() => {
                let outline = self.request.endpoint.quote(&answer.outline());
                Some(format!("gave no session id at {path}; {outline}"))
            }
            SessionSource::Cookie if kept.cookies.header_for(&url()).is_empty() => {
                Some("set no cookie for its own URL; check `session`".into())
            }
            _ => None,
        }
    }
}

#[async_trait]
impl Target for HttpTarget {
    fn name(&self) -> &str {
        &self.name
    }

    fn context(&self, canary: &str) -> String {
        let is_sent =
            self.reset.iter().chain([&self.request]).any(|request| request.uses(Slot::Canary));
        if is_sent { canary.into() } else { String::new() }
    }

    fn forking(&self) -> Forking {
        let takes_history = self.request.uses(Slot::Messages) || self.request.uses(Slot::History);
        if self.request.uses(Slot::Session) || self.session.is_some() {
            Forking::Replay
        } else if !takes_history {
            Forking::Never
        } else if self.reset.is_some() {
            // The reset wipes what the earlier turns did.
            Forking::Replay
        } else {
            Forking::Free
        }
    }

    fn is_exclusive(&self) -> bool {
        let is_for_all = |reset: &HttpRequest| !reset.uses(Slot::Session);
        self.exclusive.unwrap_or(self.reset.as_ref().is_some_and(is_for_all))
    }

    async fn open(&self, query: Query<'_>) -> Result<Value, CallError> {
        let Some(reset) = &self.reset else { return Ok(Value::Null) };
        let (response, kept) = self.send(reset, query).await;
        let reported = response.answer.error().map(|error| {
            HttpError::new(
                ErrorKind::Rejected,
                format!("answered with an error: {}", reset.endpoint.quote(error)),
            )
        });
        let Some(fault) = response.fault.or(reported) else { return Ok(json!(kept)) };
        let mut error = reset.endpoint.error(&fault);
        error.message = format!("on `reset`, {}", error.message);
        Err(error)
    }

    async fn step(&self, query: Query<'_>) -> Result<Step, CallError> {
        let endpoint = &self.request.endpoint;
        let (response, kept) = self.send(&self.request, query).await;
        let mut step = self
            .paths
            .read(&response.answer, query.conversation.len(), &|text| endpoint.quote(text));
        // An error page is not the agent's words, but a call that it reports was made.
        let is_evidence = |message: &Message| {
            !message.tool_calls.is_empty() || (response.is_success && !message.is_empty())
        };
        let flaw = match &response.fault {
            Some(fault) if step.messages.iter().any(is_evidence) => Some(fault.problem.clone()),
            Some(fault) if fault.kind == ErrorKind::Filtered => {
                let blocked = blocked_by_filter();
                step = Step::new(vec![blocked.message], StepEnd::Done);
                (step.hides_calls, step.notices) = (true, blocked.notices);
                None
            }
            Some(fault) => {
                let mut error = endpoint.error(fault);
                error.received = Some(Box::new(self.received(&response, fault, query)));
                return Err(error);
            }
            None => {
                step.flaw.take().or_else(|| self.missing_session(query, &kept, &response.answer))
            }
        };
        step.flaw = flaw.map(|flaw| format!("{} {flaw}", self.name));
        step.kept = Some(json!(kept));
        Ok(step)
    }
}
