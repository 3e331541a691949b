//! The HTTP side of `guard serve`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use adaptive_guard::{Aside, Decision, Guard, GuardPoint, Heard, RequestOptions};
use adaptive_protocol::parts::{
    self, Api, Author, Refusal, Resumption, Said, apply, error_body, resume_chain,
};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use url::Url;

use crate::answer::Answer;
use crate::blocked_streams::BlockedStreams;
use crate::body;
use crate::failure::Failure;
use crate::log::DecisionLog;
use crate::relay::Relay;
use crate::route::{Purpose, Route};
use crate::stream::GuardedStream;

/// The official clients wait as long.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(600);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Headers about one connection, and those that would hide a body from the guards.
const NOT_PASSED_ON: [&str; 11] = [
    "host",
    "connection",
    "keep-alive",
    "transfer-encoding",
    "te",
    "trailer",
    "upgrade",
    "expect",
    "proxy-authorization",
    "content-length",
    "accept-encoding",
];
const EVENT_STREAM: &str = "text/event-stream";
const JSON_LINES: &str = "application/x-ndjson";

/// A proxy for the APIs of OpenAI, Anthropic, Gemini and Ollama.
pub struct Proxy {
    guard: Guard,
    upstream: Url,
    client: reqwest::Client,
    log: DecisionLog,
    blocked_streams: BlockedStreams,
}

/// One request with a conversation in it.
#[derive(Clone, Copy)]
struct Exchange<'a> {
    api: Api,
    purpose: Purpose,
    head: &'a Parts,
    /// The id that the decision log has for it.
    id: &'a str,
}

impl Proxy {
    /// A proxy that sends a request for `/PATH` to `upstream/PATH`.
    pub fn new(guard: Guard, upstream: Url, log: DecisionLog) -> io::Result<Self> {
        let mut client = reqwest::Client::builder()
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT);
        if matches!(upstream.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        Ok(Self {
            guard,
            upstream,
            client: client.build().map_err(io::Error::other)?,
            log,
            blocked_streams: BlockedStreams::default(),
        })
    }

    /// Serves until `shutdown` completes, and then until the open requests are answered.
    pub async fn serve(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let router = axum::Router::new().fallback(handle).with_state(Arc::new(self));
        axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), router)
            .with_graceful_shutdown(shutdown)
            .await
    }

    async fn answer(&self, route: Route, request: Request, id: &str) -> Result<Response, Failure> {
        let (mut head, body) = request.into_parts();
        match route {
            Route::Health => Ok(json_response(StatusCode::OK, &json!({ "status": "ok" }))),
            Route::Refused => Err(Failure::new(
                StatusCode::FORBIDDEN,
                "the guards cannot read this route's answer; docs/guards.md lists the routes that pass",
            )),
            Route::Open => {
                let body = body::of_request(&mut head.headers, body).await?;
                unread(self.send(&head, body).await?).await
            }
            Route::Guarded(api, purpose) => {
                let body = String::from_utf8(body::of_request(&mut head.headers, body).await?)
                    .map_err(|_| Failure::bad_request("the request is not UTF-8"))?;
                self.guard_request(Exchange { api, purpose, head: &head, id }, body).await
            }
        }
    }

    async fn guard_request(
        &self,
        exchange: Exchange<'_>,
        mut body: String,
    ) -> Result<Response, Failure> {
        let Exchange { api, purpose, head, id } = exchange;
        let read = |body: &str| {
            api.read_request(body)
                .map_err(|cause| Failure::bad_request(format!("the request {cause}")))
        };
        let mut request = read(&body)?;
        let remembered = self.blocked_streams.after(request.previous.as_deref());
        if let Some(resumed) = resume_chain(api, &body, self.guard.block_message(), remembered) {
            body = resumed;
            request = read(&body)?;
        }
        let only_withholds = matches!(purpose, Purpose::Compaction | Purpose::TokenCount);
        if !only_withholds {
            self.check_is_guardable(&request)?;
        }
        let mut refusal = Refusal::new(api, id, &request);
        // Of two values for one header, one may be the caller's own invention.
        let header = |name: &str| match Vec::from_iter(head.headers.get_all(name))[..] {
            [only] => String::from_utf8(only.as_bytes().into()).ok(),
            _ => None,
        };
        let situation = self.guard.situation(&header);
        let options = RequestOptions { only_withholds, situation: Some(&situation), canary: None };
        let record = |decision: &Decision| self.log.record(id, decision);
        // Boxed, so that a request that waits for the upstream does not take the memory of its check.
        let heard = match Box::pin(self.guard.check_request(&mut request, options, &record)).await {
            Ok(heard) => heard,
            Err(blocker) => {
                refusal.resume_from(&before_block(&request));
                return Ok(blocked(
                    self.refuse(exchange, &refusal, request.is_stream),
                    &blocker.guard,
                ));
            }
        };
        let edits = request.edits();
        drop(request);
        if !edits.is_empty() {
            body = apply(&body, edits);
        }
        let upstream = self.send(head, body.into()).await?;
        match purpose {
            _ if !upstream.status().is_success() => {
                Box::pin(self.guard_error(exchange, upstream, heard)).await
            }
            Purpose::TokenCount => unread(upstream).await,
            _ => Box::pin(self.guard_answer(exchange, upstream, Answer::new(heard), refusal)).await,
        }
    }

    fn check_is_guardable(&self, request: &parts::Request) -> Result<(), Failure> {
        let message = if request.is_background {
            "the answer to a `background` request would not pass the guards; leave it out".into()
        } else if request.wants_audio && self.guard.has(GuardPoint::Output) {
            "the guards cannot read audio; ask for text".into()
        } else if let Some((field, id)) = request.hidden_history.zip(self.guard.needing_history()) {
            format!(
                "the guard `{id}` reads the whole conversation, and cannot see the part behind `{field}`; \
                 send every message in each request, which in the Responses API takes `store: false`"
            )
        } else {
            return Ok(());
        };
        Err(Failure::bad_request(message))
    }

    /// The answer to a request that was blocked before the model read it.
    fn refuse(
        &self,
        Exchange { api, purpose, head, .. }: Exchange,
        refusal: &Refusal,
        is_stream: bool,
    ) -> Response {
        let message = self.guard.block_message();
        let wants_events = head.uri.query().is_some_and(|query| query.contains("alt=sse"));
        if is_stream || (purpose == Purpose::GeminiStream && wants_events) {
            let said = Said { choice: 0, sent: String::new(), rest: message.into() };
            let kind = if api.streams_lines() { JSON_LINES } else { EVENT_STREAM };
            ([(CONTENT_TYPE, kind)], refusal.events(&[said])).into_response()
        } else {
            json_response(StatusCode::OK, &self.whole_refusal(purpose, refusal))
        }
    }

    fn whole_refusal(&self, purpose: Purpose, refusal: &Refusal) -> Value {
        let whole = refusal.whole(self.guard.block_message());
        if purpose == Purpose::GeminiStream { json!([whole]) } else { whole }
    }

    async fn guard_answer(
        &self,
        exchange: Exchange<'_>,
        upstream: reqwest::Response,
        mut answer: Answer,
        mut refusal: Refusal,
    ) -> Result<Response, Failure> {
        let Exchange { api, purpose, id, .. } = exchange;
        let status = upstream.status();
        let headers = passed_on(upstream.headers());
        let kind = headers
            .get(CONTENT_TYPE)
            .map(|kind| kind.as_bytes().to_ascii_lowercase())
            .unwrap_or_default();
        if kind.starts_with(if api.streams_lines() { JSON_LINES } else { EVENT_STREAM }.as_bytes())
        {
            let stream = GuardedStream::new(api, answer, refusal, self.blocked_streams.clone());
            let relay = Relay {
                guard: self.guard.clone(),
                log: self.log.clone(),
                request: id.into(),
                upstream,
                stream,
            };
            return Ok((status, headers, relay.into_body(api.keep_alive())).into_response());
        }
        let bytes = body::of_answer(upstream).await?;
        let written = String::from_utf8_lossy(&bytes);
        let unreadable = |cause| {
            Failure::bad_gateway(format!(
                "the guards cannot read the upstream's answer, which {cause}"
            ))
        };
        let mut event = api.read_event(&written).map_err(unreadable)?;
        refusal.note_received(&mut event);
        let contents = answer.read(event, false);
        let mut ruling = answer.decide(&|decision| self.log.record(id, decision)).await;
        let Some(guard) = ruling.blocked_by.take() else {
            return Ok((status, headers, Body::from(apply(&written, ruling.edits(contents))))
                .into_response());
        };
        if purpose == Purpose::Compaction {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                format!("the guard `{guard}` has blocked the compacted history"),
            ));
        }
        refusal.note_blocked_calls(answer.open_calls());
        let body = Body::from(self.whole_refusal(purpose, &refusal).to_string());
        Ok(blocked((status, headers, body).into_response(), &guard))
    }

    /// A provider's error may quote what the model wrote, such as a call that did not fit its schema.
    async fn guard_error(
        &self,
        exchange: Exchange<'_>,
        upstream: reqwest::Response,
        heard: Heard,
    ) -> Result<Response, Failure> {
        let status = upstream.status();
        let headers = passed_on(upstream.headers());
        let is_packed =
            headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity");
        let bytes = body::of_answer(upstream).await?;
        let written = String::from_utf8_lossy(&bytes);
        let decision = heard.conversation.check_aside(Aside::Note, &written).await;
        self.log.record(exchange.id, &decision);
        if is_packed || decision.is_blocked() {
            return Err(Failure::new(
                status,
                "the upstream answered with an error, whose text is withheld",
            ));
        }
        Ok((status, headers, Body::from(decision.redact(&written).into_owned())).into_response())
    }

    async fn send(&self, head: &Parts, body: Vec<u8>) -> Result<reqwest::Response, Failure> {
        let mut url = self.upstream.clone();
        url.set_path(&format!("{}{}", self.upstream.path().trim_end_matches('/'), head.uri.path()));
        let query = [self.upstream.query(), head.uri.query()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("&");
        url.set_query(Some(&*query).filter(|query| !query.is_empty()));
        let request =
            self.client.request(head.method.clone(), url).headers(passed_on(&head.headers));
        let answer = request.header("accept-encoding", "identity").body(body).send().await?;
        if answer.status().is_redirection() {
            return Err(Failure::bad_gateway(
                "the upstream redirects, which would lead round the guards; give --upstream the new address",
            ));
        }
        if answer.status().is_success()
            && answer.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity")
        {
            return Err(Failure::bad_gateway(
                "the upstream compressed its answer unasked, so the guards cannot read it",
            ));
        }
        Ok(answer)
    }
}

/// Where the provider stands when `request` is not sent: at its last answer, whose calls the request answers.
fn before_block(request: &parts::Request) -> Resumption {
    let new = request.turns.iter().take_while(|turn| turn.author != Author::Model);
    let answered =
        new.filter_map(|turn| if let Author::Tool(id) = &turn.author { id.clone() } else { None });
    Resumption {
        open_calls: answered.filter(|_| request.previous.is_some()).collect(),
        previous: request.previous.clone(),
    }
}

async fn handle(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let id = uuid::Uuid::new_v4().simple().to_string();
    let route = Route::of(request.method(), request.uri().path());
    let api = if let Route::Guarded(api, _) = route { api } else { Api::Chat };
    let mut response =
        proxy.answer(route, request, &id).await.unwrap_or_else(|Failure { status, message }| {
            json_response(status, &error_body(api, status.as_u16(), &message))
        });
    let header =
        HeaderValue::try_from(id).ok().map(|id| (HeaderName::from_static("x-guard-request"), id));
    response.headers_mut().extend(header);
    response
}

/// An answer with no model's output in it, as it came.
async fn unread(upstream: reqwest::Response) -> Result<Response, Failure> {
    let status = upstream.status();
    let headers = passed_on(upstream.headers());
    Ok((status, headers, Body::from(body::of_answer(upstream).await?)).into_response())
}

fn passed_on(headers: &HeaderMap) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| !NOT_PASSED_ON.contains(&name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn blocked(mut response: Response, guard: &str) -> Response {
    let id = HeaderValue::try_from(guard).unwrap_or(HeaderValue::from_static("guard"));
    response.headers_mut().insert("x-guard-blocked", id);
    response
}

fn json_response(status: StatusCode, body: &Value) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}
