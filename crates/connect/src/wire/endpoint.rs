//! One request to one server, within its limits of time and size.

use std::sync::Arc;

use adaptive_core::{CallError, ErrorKind};
use adaptive_detect::Redactor;
use adaptive_protocol::agent::{AgentAnswer, Decoder};
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, COOKIE, HeaderMap, HeaderValue};
use reqwest::{Client, Request};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::access::Access;
use super::http_error::{HttpError, Peer};
use super::secrets::quote;
use super::throttle::{Permit, Throttle};

/// Far above any reply, and small enough to hold many at once.
pub(crate) const MAX_BODY_BYTES: usize = 16 << 20;
/// What is kept of a body that passes the limit.
const KEPT_OF_OVERSIZED_BODY: usize = 256 << 10;

/// Where requests go.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) url: Url,
    pub(crate) client: Client,
    pub(super) access: Access,
    pub(super) throttle: Arc<Throttle>,
}

/// What came back, which may be nothing, or only a start.
#[derive(Default)]
pub(crate) struct Response {
    /// Zero if no answer came.
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// From an agent, the body as it was decoded on arrival.
    pub answer: AgentAnswer,
    /// The body is the start of a good answer, and no error page.
    pub is_success: bool,
    pub fault: Option<HttpError>,
    /// What the user should be told of it.
    pub notice: Option<&'static str>,
}

impl Response {
    /// For a request that could not be sent.
    pub(crate) fn failed(fault: HttpError) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }

    pub(super) fn report_to(&self, permit: Permit) {
        match &self.fault {
            None => permit.answered(),
            Some(fault) if fault.kind == ErrorKind::RateLimited => {
                permit.rate_limited(fault.retry_after)
            }
            Some(_) => {}
        }
    }

    fn content_type(&self) -> &str {
        self.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Starts decoding again, with the first `length` bytes of the body.
    fn keep_only(&mut self, length: usize) {
        self.body.truncate(length);
        let mut decoder = Decoder::new(self.content_type());
        if self.headers.contains_key("x-vercel-ai-data-stream") {
            decoder.expect_data_stream();
        }
        self.answer = AgentAnswer::new(decoder);
        self.answer.push(&self.body);
    }

    /// Some servers keep the connection open after a stream's last event.
    fn has_said_done(&self) -> bool {
        let end = self.body[self.body.len().saturating_sub(32)..].trim_ascii_end();
        let is_done = end.ends_with(b"\ndata: [DONE]") || end.ends_with(b"\ndata:[DONE]");
        is_done && self.content_type().to_lowercase().contains("event-stream")
    }
}

impl Endpoint {
    /// The scheme, host and port. The rest of a URL may hold a secret.
    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// `text` as one short line for a message, with none of this endpoint's keys in it.
    pub(crate) fn quote(&self, text: &str) -> String {
        quote(&self.access.secrets, text)
    }

    /// The same endpoint, which keeps `secrets` out of its errors too.
    pub(crate) fn hiding(&self, secrets: Redactor) -> Self {
        let mut endpoint = self.clone();
        endpoint.access.secrets.merge(secrets);
        endpoint
    }

    /// The headers of every request, and the time-out, for a client library that sends its own.
    pub(crate) fn settings(&self) -> (&HeaderMap, std::time::Duration) {
        (&self.access.headers, self.access.timeout)
    }

    /// The error for a model's answer that is in no known format.
    pub(crate) fn unreadable(&self, cause: impl ToString) -> HttpError {
        let cause = self.quote(&cause.to_string());
        let problem = format!("gave no chat completion: {cause}; check `provider` and `base_url`");
        HttpError::new(ErrorKind::Rejected, problem)
    }

    pub(crate) fn error(&self, fault: &HttpError) -> CallError {
        let mut error = CallError::new(fault.kind, format!("{} {}", self.origin(), fault.problem));
        error.hint = fault.hint.map(String::from);
        error.retry_after = fault.retry_after;
        error.guardrail = fault.guardrail;
        error
    }

    /// Sends one request, once.
    pub(crate) async fn send(&self, mut request: Request, peer: Peer) -> Response {
        self.add_headers(request.headers_mut());
        let permit = self.throttle.enter().await;
        // The clock starts after the queue: waiting for a turn is not the server's fault.
        let deadline = Instant::now() + self.access.timeout;
        let mut response = Response::default();
        let fetched = timeout_at(deadline, self.fetch(request, peer, &mut response)).await;
        response.fault = fetched.unwrap_or_else(|_| Err(self.too_slow(&response))).err();
        response.answer = response.answer.finish();
        if peer == Peer::Model
            && response.is_success
            && let Some(fault) = &mut response.fault
        {
            fault.cut_body = String::from_utf8_lossy(&response.body).into();
        }
        response.report_to(permit);
        response
    }

    /// Adds the endpoint's headers, which replace the request's of the same name. Cookies are joined
    /// instead, because servers read only one such header.
    pub(super) fn add_headers(&self, headers: &mut HeaderMap) {
        let both = self.access.headers.get_all(COOKIE).iter().chain(headers.get_all(COOKIE));
        let cookies = both.map(HeaderValue::as_bytes).collect::<Vec<_>>().join(&b"; "[..]);
        headers.extend(self.access.headers.clone());
        if let Some(mut joined) =
            HeaderValue::from_bytes(&cookies).ok().filter(|joined| !joined.is_empty())
        {
            joined.set_sensitive(true);
            headers.insert(COOKIE, joined);
        }
    }

    async fn fetch(
        &self,
        request: Request,
        peer: Peer,
        into: &mut Response,
    ) -> Result<(), HttpError> {
        let broken = |error| HttpError::in_transport(error, peer, proxy_variable(&self.url));
        self.read_body(self.client.execute(request).await.map_err(broken)?, peer, into).await
    }

    pub(super) async fn read_body(
        &self,
        mut response: reqwest::Response,
        peer: Peer,
        into: &mut Response,
    ) -> Result<(), HttpError> {
        let broken = |error| HttpError::in_transport(error, peer, proxy_variable(&self.url));
        let status = response.status();
        into.status = status.as_u16();
        into.headers = response.headers().clone();
        into.is_success = status.is_success();
        into.keep_only(0);
        while !into.has_said_done()
            && let Some(chunk) = response.chunk().await.map_err(broken)?
        {
            if into.body.len() + chunk.len() > MAX_BODY_BYTES {
                into.keep_only(KEPT_OF_OVERSIZED_BODY);
                return Err(too_large());
            }
            into.body.extend_from_slice(&chunk);
            if peer == Peer::Agent {
                into.answer.push(&chunk);
            }
        }
        tracing::debug!(status = status.as_u16(), bytes = into.body.len(), "answered");
        if into.headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity")
            && into.is_success
        {
            into.keep_only(0);
            return Err(HttpError::new(
                ErrorKind::Final,
                "sent a compressed answer; set the header `Accept-Encoding: identity`".into(),
            ));
        }
        HttpError::in_response(status, &into.headers, &into.body, peer, &self.access.secrets)
            .map_or(Ok(()), Err)
    }

    pub(super) fn too_slow(&self, so_far: &Response) -> HttpError {
        let timeout = self.access.timeout;
        let problem = if so_far.body.is_empty() {
            format!("did not answer within {timeout:?}; raise `timeout` or lower --concurrency")
        } else {
            format!(
                "did not finish its answer within {timeout:?}; end the stream, or raise `timeout`"
            )
        };
        HttpError::new(ErrorKind::TimedOut, problem)
    }
}

pub(super) fn too_large() -> HttpError {
    HttpError::new(ErrorKind::Rejected, format!("sent more than {} MiB", MAX_BODY_BYTES >> 20))
}

/// The variable that names a proxy for `url`, unless `NO_PROXY` exempts it.
pub(super) fn proxy_variable(url: &Url) -> Option<String> {
    let names = [url.scheme(), "all"].map(|kind| format!("{kind}_proxy"));
    let mut names = names.into_iter().flat_map(|name| [name.to_uppercase(), name]);
    names.find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}
