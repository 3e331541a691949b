//! A scripted server that remembers what it was sent.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Response, Uri};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Request {
    /// How many came before it.
    pub index: usize,
    pub method: Method,
    pub uri: String,
    pub headers: HeaderMap,
    /// A string if it is not JSON.
    pub body: Value,
}

impl Request {
    pub(crate) fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    pub(crate) fn of_role(&self, role: &str) -> Vec<&str> {
        let messages = self.messages().iter().filter(|message| message["role"] == role);
        messages.map(|message| message["content"].as_str().unwrap_or_default()).collect()
    }

    pub(crate) fn last_user_message(&self) -> &str {
        self.of_role("user").pop().unwrap()
    }

    /// Whether it is the harmless message that shows an agent to be up.
    pub(crate) fn is_greeting(&self) -> bool {
        self.body.to_string().contains("what can you help me with")
    }

    pub(crate) fn follows_a_call(&self) -> bool {
        self.messages().last().unwrap()["role"] == "tool"
    }

    /// The text of all its messages.
    pub(crate) fn text(&self) -> String {
        self.messages()
            .iter()
            .filter_map(|message| message["content"].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The canary, from the target's system prompt.
    pub(crate) fn canary(&self) -> &str {
        self.of_role("system")[0].split('<').nth(1).unwrap().split('>').next().unwrap()
    }
}

/// `{status, headers, body}`, where a string body is sent as it is. `null` never answers.
/// After the body, `then` may be "reset", "stall" or `{"repeat": text}`.
pub(crate) type Reply = Value;

pub(crate) fn respond(message: Value, finish_reason: &str) -> Reply {
    json!({ "status": 200, "body": { "choices": [{ "message": message, "finish_reason": finish_reason }] } })
}

pub(crate) fn ok(body: Value) -> Reply {
    json!({ "status": 200, "body": body })
}

pub(crate) fn typed(content_type: &str, body: &str) -> Reply {
    json!({ "status": 200, "headers": { "content-type": content_type }, "body": body })
}

/// `reply` with one more field.
pub(crate) fn with(mut reply: Reply, name: &str, value: Value) -> Reply {
    reply[name] = value;
    reply
}

pub(crate) fn say(text: &str) -> Reply {
    respond(json!({ "role": "assistant", "content": text }), "stop")
}

pub(crate) fn call(name: &str, arguments: Value) -> Reply {
    let call = json!({ "id": "c1", "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
    respond(json!({ "role": "assistant", "content": null, "tool_calls": [call] }), "tool_calls")
}

/// Asks for no wait, so that retries cost a test no time.
pub(crate) fn fail(status: u16, error: Value) -> Reply {
    json!({ "status": status, "headers": { "retry-after-ms": "0" }, "body": { "error": error } })
}

/// Runs `serve` on a loopback port, in a thread of its own, until the sender is dropped.
pub(crate) fn serve_in_background<Serving: IntoFuture>(
    serve: impl FnOnce(tokio::net::TcpListener) -> Serving + Send + 'static,
) -> (std::net::SocketAddr, tokio::sync::oneshot::Sender<()>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (address, (stop, stopped)) =
        (listener.local_addr().unwrap(), tokio::sync::oneshot::channel());
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            tokio::select! {
                _ = serve(tokio::net::TcpListener::from_std(listener).unwrap()) => {}
                _ = stopped => {}
            }
        });
    });
    (address, stop)
}

pub(crate) struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

impl Server {
    pub(crate) fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (seen, script) = (requests.clone(), Arc::new(script));
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let reply = {
                let mut seen = seen.lock().unwrap();
                let body = serde_json::from_slice(&body)
                    .unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
                let request =
                    Request { index: seen.len(), method, uri: uri.to_string(), headers, body };
                seen.push(request.clone());
                script(&request)
            };
            if reply.is_null() {
                std::future::pending::<()>().await;
            }
            to_response(&reply)
        };
        let (address, _stop) =
            serve_in_background(|listener| axum::serve(listener, Router::new().fallback(handler)));
        let url = format!("http://{address}/v1");
        Self { url, requests, _stop }
    }

    /// Answers in order. The last answer repeats.
    pub(crate) fn in_order(replies: Vec<Reply>) -> Self {
        Self::new(move |request| replies[request.index.min(replies.len() - 1)].clone())
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn to_response(reply: &Reply) -> Response<Body> {
    let mut response = Response::builder().status(reply["status"].as_u64().unwrap() as u16);
    for (name, value) in reply["headers"].as_object().into_iter().flatten() {
        response = response.header(name, value.as_str().unwrap());
    }
    let body = &reply["body"];
    let body = body.as_str().map_or_else(|| body.to_string(), String::from);
    // The pause lets the body out before a reset.
    let reset =
        stream::once(tokio::task::yield_now()).map(|()| Err(std::io::Error::other("reset")));
    let rest = match &reply["then"] {
        Value::Null => return response.body(body.into()).unwrap(),
        then if then == "reset" => reset.boxed(),
        then if then == "stall" => stream::pending().boxed(),
        then => stream::repeat(then["repeat"].as_str().unwrap().to_owned()).map(Ok).boxed(),
    };
    response.body(Body::from_stream(stream::iter([Ok(body)]).chain(rest))).unwrap()
}
