//! Logs in to an agent's server, and keeps the token out of everything that is shown or stored.

use std::collections::VecDeque;
use std::sync::Arc;

use adaptive_core::{CallError, ErrorKind, Message, Reported};
use adaptive_detect::{Redactor, Style, looks_like_key};
use adaptive_protocol::agent::AnswerOutline;
use adaptive_protocol::{JsonPath, SlotValues};
use cookie_store::RawCookie;
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, SET_COOKIE};
use serde_json::Value;
use serde_json::value::RawValue;

use super::request::HttpRequest;
use crate::wire::{HttpError, Peer, Response};

/// A server may still quote a token that has been replaced.
const TOKENS_HIDDEN: usize = 256;

/// The request that logs in.
pub struct Login {
    request: HttpRequest,
    /// With none, the login is by cookie, and each conversation logs in for itself.
    token: Option<JsonPath>,
    /// The lock is held while logging in, so that conversations which meet a 401 together log in once.
    shared: tokio::sync::Mutex<Option<Arc<Credentials>>>,
    tokens: Mutex<VecDeque<String>>,
}

/// What one login gave.
pub(super) struct Credentials {
    /// Tells this login from the others.
    pub id: String,
    pub token: String,
    /// The headers of its answer, for their cookies.
    pub headers: HeaderMap,
}

impl Login {
    /// `token` is where the answer to `request` has the token.
    pub fn new(request: HttpRequest, token: Option<JsonPath>) -> Self {
        Self { request, token, shared: Default::default(), tokens: Mutex::default() }
    }

    pub(super) fn is_on(&self, origin: &str) -> bool {
        self.request.endpoint.origin() == origin
    }

    /// What to send for a conversation whose last login was `known`. `None` if its cookies are still
    /// good. With `is_refused`, the server has just turned that login down.
    pub(super) async fn credentials(
        &self,
        known: &str,
        is_refused: bool,
        values: SlotValues<'_>,
    ) -> Result<Option<Arc<Credentials>>, CallError> {
        if self.token.is_none() {
            let is_due = known.is_empty() || is_refused;
            return Ok(if is_due { Some(self.log_in(values).await?) } else { None });
        }
        let mut shared = self.shared.lock().await;
        if shared.as_ref().is_none_or(|shared| is_refused && shared.id == known) {
            *shared = Some(self.log_in(values).await?);
        }
        Ok(shared.clone())
    }

    async fn log_in(&self, values: SlotValues<'_>) -> Result<Arc<Credentials>, CallError> {
        let Self { request, token, .. } = self;
        let response = match request.build(request.fill(values)) {
            Ok(built) => request.endpoint.send(built, Peer::Agent).await,
            Err(fault) => Response::failed(fault),
        };
        let token = match token {
            Some(path) => self.read_token(&response, path),
            None => read_cookie(&response),
        };
        let token = token.map_err(|fault| {
            let mut error = request.endpoint.error(response.fault.as_ref().unwrap_or(&fault));
            let whose = values
                .query
                .session
                .user
                .as_ref()
                .map(|user| format!(" for {user}"))
                .unwrap_or_default();
            error.message = format!("on `login`{whose}, {}", error.message);
            error.guardrail = None;
            // The agent has been sent nothing, and a wrong password stays wrong.
            error.kind = match error.kind {
                ErrorKind::Transient | ErrorKind::TimedOut => ErrorKind::Unreachable,
                ErrorKind::Rejected | ErrorKind::Filtered => ErrorKind::Final,
                kind => kind,
            };
            error
        })?;
        let mut tokens = self.tokens.lock();
        let cookies = response
            .headers
            .get_all(SET_COOKIE)
            .iter()
            .filter_map(|set| RawCookie::parse(set.to_str().ok()?).ok());
        let keys =
            cookies.map(|cookie| cookie.value().to_owned()).filter(|value| looks_like_key(value));
        for key in keys.chain([token.trim_start_matches("Bearer ").into()]) {
            tokens.push_front(key);
        }
        tokens.truncate(TOKENS_HIDDEN);
        let id = uuid::Uuid::new_v4().to_string();
        Ok(Arc::new(Credentials { id, token, headers: response.headers }))
    }

    fn read_token(&self, response: &Response, path: &JsonPath) -> Result<String, HttpError> {
        let found = response.answer.find(path).into_iter();
        let in_json = found.filter_map(|found| serde_json::from_str::<String>(found.get()).ok());
        let whole = (path.to_string() == "$")
            .then(|| String::from_utf8_lossy(&response.body).trim().trim_matches('"').into());
        let token = in_json
            .chain(whole)
            .find(|token| !token.is_empty())
            .filter(|_| response.fault.is_none());
        token.ok_or_else(|| {
            let keys = match response.answer.outline() {
                keys @ AnswerOutline::Keys(_) => keys.to_string(),
                // Any other answer may be the token itself, so it is not shown.
                _ => "for an answer that is only the token, write `token: $`".into(),
            };
            let problem =
                format!("gave no token at {path}; {}", self.request.endpoint.quote(&keys));
            HttpError::new(ErrorKind::Final, problem)
        })
    }

    /// Has `redactor` hide the tokens so far.
    pub(super) fn add_tokens_to(&self, redactor: &mut Redactor) {
        for token in self.tokens.lock().iter() {
            redactor.add_key(token);
        }
    }
}

/// A login form usually answers with a redirect.
fn read_cookie(response: &Response) -> Result<String, HttpError> {
    let is_in = response.headers.contains_key(SET_COOKIE) && (200..400).contains(&response.status);
    let problem = "set no cookie; if it gives a token, say where in `token`";
    is_in.then(String::new).ok_or_else(|| HttpError::new(ErrorKind::Final, problem.into()))
}

/// The run's own redactor was made before there was a token, so the token is hidden here, before
/// the run sees what the agent has answered. Its shape is kept, so a rule on credentials still finds it.
pub(super) fn hide_tokens(tokens: &Redactor, messages: &mut [Message], reported: &mut Reported) {
    let hide = |text: &mut String| *text = tokens.apply(text, Style::SameShape).into_owned();
    for message in messages {
        hide(&mut message.content);
        for call in &mut message.tool_calls {
            hide(&mut call.arguments);
        }
        let ids = message
            .original
            .iter_mut()
            .filter_map(Value::as_object_mut)
            .flat_map(|ids| ids.values_mut());
        for id in ids {
            if let Value::String(id) = id {
                hide(id);
            }
        }
    }
    for passage in &mut reported.retrieval_context {
        hide(passage);
    }
    reported.state = reported.state.take().and_then(|state| {
        RawValue::from_string(tokens.apply_to_json(state.get(), Style::Asterisks).into()).ok()
    });
}
