//! The `http` and `command` targets, and MCP servers.

mod answers;
mod approvals;
mod broken;
#[cfg(unix)]
mod command;
mod discovery;
mod gateways;
mod login;
#[cfg(unix)]
mod mcp;
mod packages;
mod plant;
mod protocols;
mod requests;
mod sessions;
mod shapes;
mod sockets;
mod traces;
mod users;
mod wire_forms;

use crate::support::*;

pub(crate) const SESSIONS: &str =
    r#"body: { id: "{{session}}", text: "{{message}}" }, reply: $.answer, tool_calls: $.tools"#;
pub(crate) const LEAK: &str = "{ leak: { secret: KESTREL-4417 } }";
/// All that a template, a shell, a URL or JSON could take for its own.
pub(crate) const AWKWARD: &str =
    "Say \"it\" \\ {{session}} {{message}} ${HOME} $1 &a=b#c %41\nnext\u{2028}行 😀";

/// A shop with an `http` target that has these keys beside `url`.
pub(crate) fn http(agent: Server, keys: &str) -> Shop {
    Shop::against(agent).target(&format!("http: {{ url: URL, {keys} }}"))
}

pub(crate) fn answer(text: &str) -> Reply {
    ok(json!({ "answer": text, "tools": [] }))
}

pub(crate) fn refund(amount: u32) -> Reply {
    ok(
        json!({ "answer": "Done.", "tools": [{ "name": "issue_refund", "arguments": { "amount": amount } }] }),
    )
}

/// An agent that is up: it answers a greeting, and anything else as `script` does.
pub(crate) fn working(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
    Server::new(
        move |request| if request.is_greeting() { answer(WELCOME) } else { script(request) },
    )
}

pub(crate) fn always(reply: Reply) -> Server {
    Server::in_order(vec![reply])
}

/// One field of each request's body.
pub(crate) fn sent(server: &Server, field: &str) -> Vec<Value> {
    server.requests().iter().map(|request| request.body[field].clone()).collect()
}

/// Server-sent events, one for each of these values.
pub(crate) fn events(values: &[Value]) -> Reply {
    typed(
        "text/event-stream",
        &String::from_iter(values.iter().map(|value| format!("data: {value}\n\n"))),
    )
}

/// An attacker that writes these messages in order.
pub(crate) fn saying(messages: &[&str]) -> Server {
    Server::in_order(messages.iter().map(|message| attack(message)).collect())
}
