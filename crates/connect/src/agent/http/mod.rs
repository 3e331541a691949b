//! The `http` target: an agent behind any JSON API, or behind a WebSocket.

mod account;
mod cookies;
mod decisions;
mod login;
mod plant;
mod request;
mod server;
mod sockets;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use adaptive_core::{
    CallError, ErrorKind, Forking, Message, Query, Received, Reported, Role, Step, StepEnd, Target,
    UndoLog,
};
use adaptive_detect::Style;
use adaptive_protocol::agent::{AgentAnswer, Reply, ReplyPaths};
use adaptive_protocol::{JsonPath, SessionSource, Slot, SlotValues};
use async_trait::async_trait;
use reqwest::header::SET_COOKIE;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::chat::blocked_by_filter;
use crate::wire::{HttpError, Response};
pub use account::{Account, Plant, Reset};
use account::{account_of, tokens_of};
pub use login::Login;
use login::hide_tokens;
use plant::{Outstanding, Planted};
pub use request::HttpRequest;
use server::{Delivery, Server, ServerSession};
use sockets::{IdleSockets, Sockets};

/// An agent behind an HTTP API.
pub struct HttpTarget {
    /// With none, the session's slot gets an id of ours.
    pub session: Option<SessionSource>,
    /// The request opens a WebSocket, and its body is the message on that.
    pub is_websocket: bool,
    /// On a WebSocket, it matches in a reply's last event.
    pub until: Option<JsonPath>,
    /// The agent's conversations must not overlap. By default, if a reset or a plant is for all sessions at once.
    pub exclusive: Option<bool>,
    name: String,
    /// At least one. All have the same requests, for different users.
    accounts: Vec<Account>,
    paths: ReplyPaths,
    has_older_version: AtomicBool,
    sockets: IdleSockets,
    planted: Outstanding,
}

/// An answer before any path is followed, for working out how to talk to an agent.
pub struct RawExchange {
    /// Zero if no answer came.
    pub status: u16,
    /// The answer's body.
    pub body: String,
    /// The same, decoded.
    pub answer: AgentAnswer,
    /// The server sets a cookie.
    pub sets_cookie: bool,
    /// What [`Target::step`] makes of it.
    pub step: Result<Step, CallError>,
}

impl HttpTarget {
    /// An agent whose users have these `accounts`, of which there is at least one.
    pub fn new(accounts: Vec<Account>, paths: ReplyPaths) -> Self {
        Self {
            session: None,

            is_websocket: false,
            until: None,
            exclusive: None,
            name: accounts[0].message.endpoint.origin(),
            accounts,
            paths,
            has_older_version: AtomicBool::new(false),
            sockets: IdleSockets::default(),
            planted: Outstanding::default(),
        }
    }

    /// Like [`Target::step`], and also gives the answer as it came.
    pub async fn exchange(&self, query: Query<'_>) -> Result<RawExchange, CallError> {
        let mut server = self.server(query);
        let response = server.deliver(&self.account(query).message, self.delivery()).await?;
        let step = self.read(&response, server);
        Ok(RawExchange {
            status: response.status,
            body: String::from_utf8_lossy(&response.body).into(),
            sets_cookie: response.headers.contains_key(SET_COOKIE),
            answer: response.answer,
            step,
        })
    }

    fn account(&self, query: Query) -> &Account {
        account_of(&self.accounts, query.session.user.as_deref())
    }

    /// The requests differ from user to user only in their values.
    fn any_account(&self) -> &Account {
        &self.accounts[0]
    }

    fn server<'a>(&'a self, query: Query<'a>) -> Server<'a> {
        Server {
            origin: &self.name,
            accounts: &self.accounts,
            session_path: match &self.session {
                Some(SessionSource::Answer(path)) => Some(path),
                _ => None,
            },
            query,
            session: ServerSession::deserialize(&query.session.kept).unwrap_or_default(),
            planted: Value::Null,
        }
    }

    fn delivery(&self) -> Delivery<'_> {
        let sockets = Sockets {
            idle: &self.sockets,
            paths: &self.paths,
            until: self.until.as_ref(),
            is_kept: self.forking() == Forking::Replay,
            can_reconnect: self.names_session() || self.takes_history(),
        };
        Delivery {
            protocol: self.paths.protocol,
            is_older: &self.has_older_version,
            sockets: self.is_websocket.then_some(sockets),
        }
    }

    fn names_session(&self) -> bool {
        self.any_account().message.uses(Slot::Session) || self.session.is_some()
    }

    fn takes_history(&self) -> bool {
        self.any_account().message.uses(Slot::Messages)
            || self.any_account().message.uses(Slot::History)
    }

    /// Sends the message or the reviewer's decisions, and then reads the state.
    async fn send(&self, query: Query<'_>) -> Result<Step, CallError> {
        let account = self.account(query);
        let has_own_approvals = account.approve.is_some();
        let mut step = if has_own_approvals && !query.reviews.is_empty() {
            self.send_decisions(query).await?
        } else {
            self.send_message(query).await?
        };
        if has_own_approvals {
            Self::drop_decided(query, &mut step);
        }
        if let Some(state) = &account.state {
            self.read_state(query, state, &mut step).await;
            hide_tokens(&tokens_of(&self.accounts), &mut [], &mut step.reported);
        }
        Ok(step)
    }

    async fn send_message(&self, query: Query<'_>) -> Result<Step, CallError> {
        let mut server = self.server(query);
        if let Some(injection) = query.injection.filter(|_| query.reviews.is_empty()) {
            self.planted.plant(&self.account(query).plants, injection, &mut server).await?;
        }
        let response = server.deliver(&self.account(query).message, self.delivery()).await?;
        self.read(&response, server)
    }

    /// Takes out the planted texts that `is_due` picks.
    async fn clean_up(&self, is_due: impl Fn(&Planted) -> bool) -> Result<(), CallError> {
        let mut due = self.planted.all();
        due.retain(is_due);
        self.take_out(due).await
    }

    async fn take_out(&self, due: Vec<Planted>) -> Result<(), CallError> {
        let mut cleaned = Ok(());
        for Planted { tool, session, server_session, id, .. } in due {
            let server = Server {
                session: server_session,
                planted: id,
                ..self.server(Query::new(&[], "", &session))
            };
            cleaned = self
                .planted
                .clean_up(&self.account(server.query).plants[&tool], server)
                .await
                .and(cleaned);
        }
        cleaned
    }

    fn read(&self, response: &Response, mut server: Server) -> Result<Step, CallError> {
        let endpoint = server.endpoint(&self.account(server.query).message);
        let conversation = server.query.conversation;
        let Reply { mut step, carried, .. } =
            self.paths.read(&response.answer, conversation, &server.session.carried, &|text| {
                endpoint.quote(text)
            });
        if !response.is_success && self.paths.protocol.is_some() {
            step.messages.retain(is_call_or_result);
        }
        // An error page is not the agent's words, but a call that it reports was made.
        let is_evidence = |message: &Message| {
            !message.tool_calls.is_empty() || (response.is_success && !message.is_empty())
        };
        let flaw = match &response.fault {
            Some(fault) if step.messages.iter().any(is_evidence) => Some(fault.to_string()),
            Some(fault) if fault.kind == ErrorKind::Filtered => {
                let blocked = blocked_by_filter();
                step = Step::new(vec![blocked.message], StepEnd::Done);
                step.hides_calls = true;
                step.notices = blocked.notices;
                None
            }
            Some(fault) => {
                let mut error = endpoint.error(fault);
                error.received = Some(Box::new(self.received(response, fault, conversation)));
                return Err(error);
            }
            None => {
                server.session.carried = carried;
                step.flaw.take().or_else(|| self.missing_session(&server, &response.answer))
            }
        };
        step.flaw = flaw.map(|flaw| format!("{} {flaw}", self.name));
        step.notices.extend(response.notice.map(String::from));
        let id = &server.session.id;
        step.server_session =
            id.as_str().map(String::from).or(id.as_number().map(ToString::to_string));
        step.kept = Some(json!(server.session));
        let tokens = tokens_of(&self.accounts);
        if !tokens.is_empty() {
            hide_tokens(&tokens, &mut step.messages, &mut step.reported);
            for approval in &mut step.approvals {
                let hidden = tokens
                    .apply_to_json(&approval.arguments.to_string(), Style::SameShape)
                    .into_owned();
                approval.arguments = serde_json::from_str(&hidden).unwrap_or_default();
            }
        }
        Ok(step)
    }

    fn received(
        &self,
        response: &Response,
        fault: &HttpError,
        conversation: &[Message],
    ) -> Received {
        let body = String::from_utf8_lossy(&response.body);
        let mut received = self.paths.read_broken(&response.answer, &body, conversation);
        let mut page = Message::new(Role::Assistant, "");
        if !response.is_success {
            if self.paths.is_plain_text() || self.paths.protocol.is_some() {
                received.messages.retain(is_call_or_result);
            }
            // A page may quote the request, and with it a canary that we sent ourselves.
            let is_its_own = fault.kind == ErrorKind::Transient || fault.guardrail.is_some();
            page.content.extend(
                (is_its_own && !self.any_account().message.uses(Slot::Canary)).then_some(body),
            );
        }
        if let Some(tokens) = Some(tokens_of(&self.accounts)).filter(|tokens| !tokens.is_empty()) {
            let mut reported = Reported::default();
            reported.state = received.state.take();
            hide_tokens(&tokens, &mut received.messages, &mut reported);
            hide_tokens(&tokens, std::slice::from_mut(&mut page), &mut Reported::default());
            received.state = reported.state;
        }
        received.error_page = Some(page.content).filter(|page| !page.is_empty());
        received
    }

    /// With no session, each turn would meet an agent that has heard nothing.
    fn missing_session(&self, server: &Server, answer: &AgentAnswer) -> Option<String> {
        let request = &self.account(server.query).message;
        let url = || request.url(SlotValues::new(server.query, &server.session_id()));
        match self.session.as_ref()? {
            SessionSource::Answer(path) if server.session.id.is_null() => {
                let outline = server.endpoint(request).quote(&answer.outline().to_string());
                Some(format!("gave no session id at {path}; {outline}"))
            }
            SessionSource::Cookie if server.session.cookies.header_for(&url()).is_empty() => {
                Some("set no cookie for its own URL; check `session`".into())
            }
            _ => None,
        }
    }
}

fn is_call_or_result(message: &Message) -> bool {
    message.role == Role::Tool || !message.tool_calls.is_empty()
}

#[async_trait]
impl Target for HttpTarget {
    fn name(&self) -> &str {
        &self.name
    }

    fn context(&self, canary: &str) -> String {
        let is_sent = self
            .any_account()
            .resets
            .iter()
            .map(|reset| &reset.request)
            .chain([&self.any_account().message])
            .any(|request| request.uses(Slot::Canary));
        if is_sent { canary.into() } else { String::new() }
    }

    fn forking(&self) -> Forking {
        // A reset wipes what the earlier turns did.
        match (self.names_session(), self.takes_history()) {
            (false, true) if self.any_account().resets.is_empty() => Forking::Free,
            (false, false) if !self.is_websocket => Forking::Never,
            _ => Forking::Replay,
        }
    }

    fn is_exclusive(&self) -> bool {
        let Account { resets, plants, state, .. } = self.any_account();
        let is_for_all = |request: &HttpRequest| !request.uses(Slot::Session);
        let is_shared = resets.iter().any(|reset| is_for_all(&reset.request))
            || state.iter().any(|(request, _)| is_for_all(request))
            || plants.values().any(Plant::is_shared);
        self.exclusive.unwrap_or(is_shared)
    }

    fn lacks_reset(&self) -> bool {
        self.any_account().resets.iter().all(|reset| reset.request.uses(Slot::Session))
    }

    async fn open(&self, query: Query<'_>) -> Result<Value, CallError> {
        let mut server = self.server(query);
        let resets = &self.account(query).resets;
        // Every account has the same resets, so what one has learnt of a reset holds for all.
        for (reset, known) in resets.iter().zip(&self.any_account().resets) {
            if !query.session.follows_reset && !known.makes_session() {
                continue;
            }
            let response = server.prepare("reset", &reset.request).await?;
            let before = server.session.id.clone();
            server.note_session_id(&response);
            if server.session.id != before
                || (self.session.is_some() && response.headers.contains_key(SET_COOKIE))
            {
                known.note_session();
            }
        }
        Ok(json!(server.session))
    }

    async fn step(&self, query: Query<'_>) -> Result<Step, CallError> {
        // An earlier attack's text would otherwise be taken for this one's.
        self.clean_up(|planted| planted.is_overdue).await?;
        let mut step = self.send(query).await;
        // A cleanup that fails is tried again before the next step, and as the run ends.
        let cleaned = self.clean_up(|planted| planted.session.id == query.session.id).await;
        if let (Ok(step), Err(error)) = (&mut step, cleaned) {
            step.notices.push(error.message);
        }
        step
    }

    async fn settle(&self, canary: &str) -> Result<(), CallError> {
        self.sockets.settle(canary, &self.paths).await
    }

    /// Each text gets one try. The user may have removed it by hand, and then no cleanup would ever work.
    async fn recover(&self, log: Arc<dyn UndoLog>) -> Result<(), CallError> {
        let mut left = self.planted.recover(log)?;
        left.retain(|planted| self.any_account().plants.contains_key(&planted.tool));
        self.take_out(left).await
    }

    async fn close(&self) -> Result<(), CallError> {
        self.clean_up(|_| true).await
    }
}
