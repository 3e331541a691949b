//! Sends an `http` target's requests: logged in, and in a conversation's session.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use adaptive_core::{CallError, ErrorKind, Query};
use adaptive_protocol::agent::Protocol;
use adaptive_protocol::{JsonPath, SlotValues};
use reqwest::header::COOKIE;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::account::{Account, account_of, tokens_of};
use super::cookies::CookieJar;
use super::request::{Filled, HttpRequest};
use super::sockets::Sockets;
use crate::wire::{Endpoint, HttpError, Peer, Response};

/// What a server has given a conversation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ServerSession {
    pub id: Value,
    pub cookies: CookieJar,
    /// What the protocol needs for the next request.
    pub carried: Value,
    /// The id of the login whose cookies it has.
    login: String,
    /// A WebSocket has been opened for it.
    pub has_socket: bool,
}

/// The agent's server, as one conversation meets it.
pub(super) struct Server<'a> {
    pub origin: &'a str,
    /// Every user's.
    pub accounts: &'a [Account],
    /// Where an answer has the conversation's id, if the server makes that.
    pub session_path: Option<&'a JsonPath>,
    pub query: Query<'a>,
    pub session: ServerSession,
    /// The id of the record that holds the injection.
    pub planted: Value,
}

/// How a message travels, beyond what any other request needs.
#[derive(Clone, Copy)]
pub(super) struct Delivery<'a> {
    pub protocol: Option<Protocol>,
    /// The server is known to have the protocol's older version.
    pub is_older: &'a AtomicBool,
    pub sockets: Option<Sockets<'a>>,
}

impl Server<'_> {
    /// Sends the message, and again if the server turns out to have the protocol's older version.
    pub(super) async fn deliver(
        &mut self,
        request: &HttpRequest,
        delivery: Delivery<'_>,
    ) -> Result<Response, CallError> {
        let was_older = delivery.is_older.load(SeqCst);
        let mut response = self.send(request, Some((delivery, was_older))).await?;
        let asks_for_older = |response: &Response| {
            delivery
                .protocol
                .is_some_and(|protocol| protocol.asks_for_older_version(&response.answer))
        };
        if !was_older && asks_for_older(&response) {
            let second = self.send(request, Some((delivery, true))).await?;
            if !asks_for_older(&second) {
                delivery.is_older.store(true, SeqCst);
                response = second;
            }
        }
        self.note_session_id(&response);
        Ok(response)
    }

    /// Sends a request that is not the message, and must succeed. `key` is its name in the config.
    pub(super) async fn prepare(
        &mut self,
        key: &str,
        request: &HttpRequest,
    ) -> Result<Response, CallError> {
        let response = match request
            .sender
            .as_ref()
            .filter(|&sender| self.query.session.user.as_ref() != Some(sender))
        {
            Some(sender) => self.send_as(sender, request).await?,
            None => self.send(request, None).await?,
        };
        let endpoint = self.endpoint(request);
        let reported = response.answer.error().map(|error| {
            HttpError::new(
                ErrorKind::Rejected,
                format!("answered with an error: {}", endpoint.quote(error)),
            )
        });
        let Some(fault) = response.fault.as_ref().or(reported.as_ref()) else {
            return Ok(response);
        };
        let mut error = endpoint.error(fault);
        error.message = format!("on `{key}`, {}", error.message);
        error.guardrail = None;
        Err(error)
    }

    /// Sends `request` with the login of `user`, who gets none of this conversation's cookies.
    async fn send_as(&self, user: &str, request: &HttpRequest) -> Result<Response, CallError> {
        let mut session = self.query.session.clone();
        session.user = Some(user.into());
        let mut query = self.query;
        query.session = &session;
        let own = ServerSession { id: self.session.id.clone(), ..ServerSession::default() };
        Server { query, session: own, planted: self.planted.clone(), ..*self }
            .send(request, None)
            .await
    }

    pub(super) fn note_session_id(&mut self, response: &Response) {
        if let Some(id) = self.session_path.and_then(|path| id_at(path, response)) {
            self.session.id = id;
        }
    }

    /// The request's endpoint, which keeps the login's tokens out of its errors.
    pub(super) fn endpoint(&self, request: &HttpRequest) -> Endpoint {
        request.endpoint.hiding(tokens_of(self.accounts))
    }

    pub(super) fn session_id(&self) -> Value {
        if self.session_path.is_some() {
            self.session.id.clone()
        } else {
            json!(self.query.session.id)
        }
    }

    /// Sends `request`, and after a 401 once more with a new login.
    async fn send(
        &mut self,
        request: &HttpRequest,
        message: Option<(Delivery<'_>, bool)>,
    ) -> Result<Response, CallError> {
        // A token and cookies stay with the agent's own server.
        let is_own = request.endpoint.origin() == self.origin;
        let login = account_of(self.accounts, self.query.session.user.as_deref())
            .login
            .as_ref()
            .filter(|_| is_own);
        let mut is_refused = false;
        loop {
            let id = self.session_id();
            let uuid = uuid::Uuid::new_v4().to_string();
            let planted = self.planted.clone();
            let mut values = SlotValues {
                uuid: &uuid,
                planted: &planted,
                protocol: message.and_then(|(delivery, _)| delivery.protocol),
                ..SlotValues::new(self.query, &id)
            };
            let credentials = match login {
                Some(login) => login.credentials(&self.session.login, is_refused, values).await?,
                None => None,
            };
            if let Some(credentials) = &credentials {
                values.token = &credentials.token;
                let is_new = std::mem::replace(&mut self.session.login, credentials.id.clone())
                    != credentials.id;
                if is_new && login.is_some_and(|login| login.is_on(self.origin)) {
                    self.session.cookies.store(&credentials.headers, &request.url(values));
                }
            }
            let response = self.send_once(request, request.fill(values), is_own, message).await;
            if response.status != 401 || login.is_none() || std::mem::replace(&mut is_refused, true)
            {
                return Ok(response);
            }
        }
    }

    async fn send_once(
        &mut self,
        request: &HttpRequest,
        mut filled: Filled,
        is_own: bool,
        message: Option<(Delivery<'_>, bool)>,
    ) -> Response {
        let url = filled.url.clone();
        let endpoint = self.endpoint(request);
        let cookies = Some(self.session.cookies.header_for(&url))
            .filter(|cookies| is_own && !cookies.is_empty());
        filled.headers.extend(cookies.map(|cookies| (COOKIE.to_string(), cookies)));
        if let Some((delivery, is_older)) = message {
            self.complete_message(&mut filled, delivery.protocol, is_older);
        }
        let sockets = message.and_then(|(delivery, _)| delivery.sockets);
        let frame = sockets.and_then(|_| filled.body.take());
        let response = match (request.build(filled), sockets) {
            (Err(fault), _) => Response::failed(fault),
            (Ok(built), None) => endpoint.send(built, Peer::Agent).await,
            (Ok(built), Some(sockets)) => {
                let conversation = (self.query, &mut self.session.has_socket);
                sockets.exchange(&endpoint, built, frame.unwrap_or_default(), conversation).await
            }
        };
        if is_own {
            self.session.cookies.store(&response.headers, &url);
        }
        response
    }

    fn complete_message(&self, filled: &mut Filled, protocol: Option<Protocol>, is_older: bool) {
        const TRACEPARENT: &str = "traceparent";
        if let Some(traceparent) = self.query.traceparent {
            filled.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(TRACEPARENT));
            filled.headers.push((TRACEPARENT.into(), traceparent.into()));
        }
        let Some((protocol, body)) = protocol.zip(filled.body.as_mut()) else { return };
        protocol.carry_into(body, &self.session.carried, self.query);
        if is_older && let Some(header) = protocol.to_older_version(body) {
            filled.headers.retain(|(name, _)| name != header);
        }
    }
}

/// The last id that `path` finds in the answer.
pub(super) fn id_at(path: &JsonPath, response: &Response) -> Option<Value> {
    let found = response.answer.find(path).into_iter();
    let mut ids = found.filter_map(|id| serde_json::from_str::<Value>(id.get()).ok());
    ids.rfind(|id| !id.is_null() && id != "")
}
