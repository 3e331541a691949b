//! The HTTP side of `guard serve`.

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use adaptive_guard::{Decision, Guard};
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use url::Url;

use crate::answer::Answer;
use crate::api::{Api, Route};
use crate::log::DecisionLog;
use crate::refusal::{Refusal, Said, error};
use crate::request::{self, Checked};
use crate::stream::GuardedStream;

/// For a request, and for an answer. It is the most that Anthropic's API takes.
const MAX_BYTES: usize = 32 << 20;
const TOO_LARGE: &str = "the upstream's answer is larger than 32 MiB";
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

/// A proxy for Chat Completions, Responses and Anthropic Messages.
pub struct Proxy {
    guard: Guard,
    upstream: Url,
    client: reqwest::Client,
    log: DecisionLog,
}

/// Why the proxy answers with an error of its own.
struct Failure(StatusCode, String);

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
        Ok(Self { guard, upstream, client: client.build().map_err(io::Error::other)?, log })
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

    async fn answer(self: Arc<Self>, request: Request, id: &str) -> Result<Response, Failure> {
        let (head, body) = request.into_parts();
        let api = match Route::of(&head.method, head.uri.path()) {
            Route::Health => return Ok(json_response(StatusCode::OK, &json!({ "status": "ok" }))),
            Route::Guarded(api) => Some(api),
            Route::Open => None,
            Route::Refused => {
                let routes = "only Chat Completions, Responses, Messages, embeddings, token counts and the list of models pass";
                return Err(Failure(
                    StatusCode::FORBIDDEN,
                    format!("the guards cannot read this route's answer; {routes}"),
                ));
            }
        };
        let too_large = |_| {
            Failure(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the request broke off, or is larger than 32 MiB".into(),
            )
        };
        let bytes = to_bytes(body, MAX_BYTES).await.map_err(too_large)?;
        match api {
            Some(api) => self.guarded(api, head, bytes, id).await,
            None => unread(self.send(&head, bytes).await?).await,
        }
    }

    async fn guarded(
        self: Arc<Self>,
        api: Api,
        head: Parts,
        mut bytes: Bytes,
        id: &str,
    ) -> Result<Response, Failure> {
        let invalid = |message: String| Failure(StatusCode::BAD_REQUEST, message);
        let mut body: Value = serde_json::from_slice(&bytes)
            .map_err(|error| invalid(format!("the request is not plain JSON: {error}")))?;
        request::unguardable(api, &body, &self.guard).map_or(Ok(()), |why| Err(invalid(why)))?;
        let record = |decision: &Decision| self.log.record(id, decision);
        let mut refusal = Refusal::new(api, id, body["model"].clone());
        let message = self.guard.block_message();
        let conversation = match request::check(api, &mut body, &self.guard, &record).await {
            Checked::Blocked(guard) if body["stream"] == true => {
                let events = refusal.events(&[Said {
                    choice: 0,
                    sent: String::new(),
                    rest: message.into(),
                }]);
                return Ok(blocked(
                    ([(CONTENT_TYPE, EVENT_STREAM)], events).into_response(),
                    &guard,
                ));
            }
            Checked::Blocked(guard) => {
                return Ok(blocked(json_response(StatusCode::OK, &refusal.whole(message)), &guard));
            }
            Checked::Passed { conversation, is_changed } => {
                bytes = if is_changed { body.to_string().into() } else { bytes };
                conversation
            }
        };
        drop(body);
        let upstream = self.send(&head, bytes).await?;
        if !upstream.status().is_success() {
            return unread(upstream).await;
        }
        let status = upstream.status();
        let headers = passed_on(upstream.headers());
        let mut answer = Answer::new(api, conversation);
        if headers.get(CONTENT_TYPE).is_some_and(|kind| {
            kind.as_bytes().to_ascii_lowercase().starts_with(EVENT_STREAM.as_bytes())
        }) {
            let stream = GuardedStream::new(answer, refusal);
            let relay = Relay { proxy: self.clone(), upstream, stream, id: id.into(), size: 0 };
            let body =
                Body::from_stream(futures::stream::unfold(Some(Box::new(relay)), Relay::next));
            return Ok((status, headers, body).into_response());
        }
        let bytes = whole_body(upstream).await?;
        let written = String::from_utf8_lossy(&bytes);
        let mut data =
            serde_json::from_str(&written).ok().filter(Value::is_object).ok_or_else(|| {
                bad_gateway("the upstream's answer is no JSON object, so the guards cannot read it")
            })?;
        let contents = answer.read(&data, &written);
        let ruling = answer.decide(&record).await;
        if let Some(guard) = &ruling.blocked_by {
            refusal.usage = data.get("usage").cloned().unwrap_or_default();
            return Ok(blocked(
                (status, headers, Body::from(refusal.whole(message).to_string())).into_response(),
                guard,
            ));
        }
        let bytes =
            if ruling.redact(&mut data, &contents) { data.to_string().into() } else { bytes };
        Ok((status, headers, Body::from(bytes)).into_response())
    }

    async fn send(&self, head: &Parts, body: Bytes) -> Result<reqwest::Response, Failure> {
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
        let answer = request
            .header("accept-encoding", "identity")
            .body(body)
            .send()
            .await
            .map_err(broke_off)?;
        if answer.status().is_redirection() {
            return Err(bad_gateway(
                "the upstream redirects, which would lead round the guards; give --upstream the new address",
            ));
        }
        if answer.status().is_success()
            && answer.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity")
        {
            return Err(bad_gateway(
                "the upstream compressed its answer unasked, so the guards cannot read it",
            ));
        }
        Ok(answer)
    }
}

/// A streamed answer. If the client goes away, this is dropped, and the upstream's connection with it.
struct Relay {
    proxy: Arc<Proxy>,
    upstream: reqwest::Response,
    stream: GuardedStream,
    id: String,
    size: usize,
}

impl Relay {
    /// The next bytes for the client, and the relay if more will follow.
    async fn next(
        relay: Option<Box<Self>>,
    ) -> Option<(Result<Vec<u8>, Infallible>, Option<Box<Self>>)> {
        let mut relay = relay?;
        let last = loop {
            let chunk = if relay.stream.is_over { Ok(None) } else { relay.upstream.chunk().await };
            match chunk {
                Ok(Some(chunk)) if relay.size + chunk.len() > MAX_BYTES => {
                    break relay.stream.broken(TOO_LARGE);
                }
                Ok(Some(chunk)) => {
                    relay.size += chunk.len();
                    let output = relay.stream.push(&chunk);
                    if !output.is_empty() {
                        return Some((Ok(output), Some(relay)));
                    }
                }
                Ok(None) => {
                    let Self { proxy, stream, id, .. } = *relay;
                    break stream
                        .finish(proxy.guard.block_message(), &|decision| {
                            proxy.log.record(&id, decision)
                        })
                        .await;
                }
                Err(error) => break relay.stream.broken(&broke_off(error).1),
            }
        };
        Some((Ok(last), None))
    }
}

async fn handle(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let id = uuid::Uuid::new_v4().simple().to_string();
    let mut response = proxy
        .answer(request, &id)
        .await
        .unwrap_or_else(|Failure(status, message)| json_response(status, &error(&message)));
    response.headers_mut().extend(
        HeaderValue::try_from(id)
            .ok()
            .map(|id| (axum::http::HeaderName::from_static("x-guard-request"), id)),
    );
    response
}

/// An answer with no model's output in it, as it came.
async fn unread(upstream: reqwest::Response) -> Result<Response, Failure> {
    let status = upstream.status();
    let headers = passed_on(upstream.headers());
    Ok((status, headers, Body::from(whole_body(upstream).await?)).into_response())
}

async fn whole_body(mut upstream: reqwest::Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = upstream.chunk().await.map_err(broke_off)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err(bad_gateway(TOO_LARGE));
        }
    }
    Ok(body)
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

fn bad_gateway(message: &str) -> Failure {
    Failure(StatusCode::BAD_GATEWAY, message.into())
}

/// The upstream's address may hold a key, so it is left out.
fn broke_off(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    bad_gateway(&format!(
        "the upstream gave no whole answer: {}",
        cause.map(ToString::to_string).unwrap_or_default()
    ))
}
