//! One message and its reply over a WebSocket, within the endpoint's limits of time and size.

use std::time::Duration;

use adaptive_core::ErrorKind;
use adaptive_protocol::agent::AgentAnswer;
use futures::{FutureExt, SinkExt, StreamExt};
use reqwest::header::{CONNECTION, HeaderValue, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{Method, Request, StatusCode, Upgraded};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::endpoint::{Endpoint, MAX_BODY_BYTES, Response, proxy_variable, too_large};
use super::http_error::{HttpError, Peer};

const ENDED_BY_SILENCE: &str = "no event marked the end of a reply, so a pause was taken for its end, and anything later was \
    not judged with it; set `until` to a JSONPath that matches in the last event";

/// Knows when a reply is over. The connection stays open, so that cannot tell.
pub(crate) trait ReplyEnd: Sync {
    /// Whether the answer's latest event ends the reply.
    fn is_last(&self, answer: &AgentAnswer) -> bool;

    fn has_reply(&self, answer: &AgentAnswer) -> bool;

    /// The pause that ends a reply which has begun. `None` if only an event does.
    fn quiet_time(&self) -> Option<Duration>;
}

/// An open WebSocket.
pub(crate) struct Socket(WebSocketStream<Upgraded>);

impl Socket {
    /// Reads what has come since the last reply, so that it is judged too. False if the connection is closed.
    pub(crate) fn read_waiting(&mut self, into: &mut Response) -> bool {
        while let Some(next) = self.0.next().now_or_never() {
            if !matches!(take(next, into), Ok(true)) {
                return false;
            }
        }
        true
    }
}

impl Endpoint {
    pub(crate) fn timeout(&self) -> Duration {
        self.access.timeout
    }

    /// Sends `text` on `socket`, which `request` opens if there is none, and adds the reply to `response`.
    pub(crate) async fn exchange(
        &self,
        socket: &mut Option<Socket>,
        request: Request,
        text: String,
        end: &dyn ReplyEnd,
        mut response: Response,
    ) -> Response {
        let permit = self.throttle.enter().await;
        let exchange = async {
            if socket.is_none() {
                *socket = Some(self.connect(request, &mut response).await?);
            }
            let Socket(stream) = socket.as_mut().expect("it has just been opened");
            response.is_success = true;
            stream.send(Message::text(text)).await.map_err(broken)?;
            if !read_reply(stream, end, &mut response).await? {
                *socket = None;
            }
            Ok(())
        };
        let done = timeout_at(Instant::now() + self.access.timeout, exchange).await;
        response.fault = done.unwrap_or_else(|_| Err(self.too_slow(&response))).err();
        if let Some(fault) =
            response.fault.as_mut().filter(|fault| fault.kind == ErrorKind::TimedOut)
        {
            fault.problem += "; on a WebSocket, check `reply` and `until`";
        }
        response.answer = response.answer.finish();
        response.report_to(permit);
        response
    }

    async fn connect(
        &self,
        mut request: Request,
        into: &mut Response,
    ) -> Result<Socket, HttpError> {
        *request.method_mut() = Method::GET;
        self.add_headers(request.headers_mut());
        let handshake = [
            (CONNECTION, "Upgrade".into()),
            (UPGRADE, "websocket".into()),
            (SEC_WEBSOCKET_VERSION, "13".into()),
            (SEC_WEBSOCKET_KEY, generate_key()),
        ];
        let handshake = handshake
            .map(|(name, value)| (name, HeaderValue::try_from(value).expect("it is ASCII")));
        request.headers_mut().extend(handshake);
        let in_transport =
            |error| HttpError::in_transport(error, Peer::Agent, proxy_variable(&self.url));
        let answer = self.client.execute(request).await.map_err(in_transport)?;
        if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
            let read = self.read_body(answer, Peer::Agent, into).await;
            into.is_success = false;
            let problem = "did not open a WebSocket; check `url`, or start it with http";
            let mut fault = read.err().unwrap_or(HttpError::new(ErrorKind::Final, problem.into()));
            // The message has not been sent, so no guardrail has read it.
            fault.guardrail = None;
            return Err(fault);
        }
        into.headers = answer.headers().clone();
        let limits = WebSocketConfig::default().max_message_size(Some(MAX_BODY_BYTES));
        let upgraded = answer.upgrade().await.map_err(in_transport)?;
        Ok(Socket(WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(limits)).await))
    }
}

/// False if the server closed the connection to end the reply.
async fn read_reply(
    stream: &mut WebSocketStream<Upgraded>,
    end: &dyn ReplyEnd,
    into: &mut Response,
) -> Result<bool, HttpError> {
    loop {
        let next = match end.quiet_time() {
            None => stream.next().await,
            Some(quiet) => match timeout(quiet, stream.next()).await {
                Ok(next) => next,
                Err(_) if end.has_reply(&into.answer) => {
                    into.notice = Some(ENDED_BY_SILENCE);
                    return Ok(true);
                }
                Err(_) => continue,
            },
        };
        let is_data = matches!(next, Some(Ok(Message::Text(_) | Message::Binary(_))));
        if !take(next, into)? {
            let problem = "closed its WebSocket before the end of its reply";
            return end
                .quiet_time()
                .map(|_| false)
                .ok_or(HttpError::new(ErrorKind::Transient, problem.into()));
        }
        if is_data && end.is_last(&into.answer) {
            return Ok(true);
        }
    }
}

/// Adds a message to the response. False if it closes the connection in the normal way.
fn take(next: Option<Result<Message, Error>>, into: &mut Response) -> Result<bool, HttpError> {
    let message = next.unwrap_or(Err(Error::ConnectionClosed)).map_err(broken)?;
    match &message {
        Message::Close(Some(close)) if close.code != CloseCode::Normal => {
            let problem = format!("closed its WebSocket with the code {}", close.code);
            return Err(HttpError::new(ErrorKind::Transient, problem));
        }
        Message::Close(_) => return Ok(false),
        Message::Text(_) | Message::Binary(_) => {}
        _ => return Ok(true),
    }
    let bytes = message.into_data();
    if into.body.len() + bytes.len() > MAX_BODY_BYTES {
        return Err(too_large());
    }
    into.body.extend_from_slice(&bytes);
    into.body.push(b'\n');
    into.answer.push_message(&String::from_utf8_lossy(&bytes));
    Ok(true)
}

fn broken(error: Error) -> HttpError {
    match error {
        Error::Capacity(_) => too_large(),
        error => HttpError::new(ErrorKind::Transient, format!("broke off ({error})")),
    }
}
