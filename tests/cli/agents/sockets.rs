//! An agent behind a WebSocket.

use futures::{SinkExt, StreamExt};
use tokio_tungstenite::tungstenite::Message;

use super::*;

const KEYS: &str = r#"body: { text: "{{message}}" }, reply: $.token"#;

/// Serves until it is dropped. `script` gets the messages of a connection so far, and gives the frames
/// to send. The frame "close" closes the connection, and "drop" breaks it.
pub(super) struct SocketServer {
    pub url: String,
    _stop: tokio::sync::oneshot::Sender<()>,
}

impl SocketServer {
    pub(super) fn new(script: fn(&[Value]) -> Vec<Value>) -> Self {
        let (address, _stop) = serve_in_background(move |listener| async move {
            let opened = tokio::sync::watch::Sender::new(());
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(converse(stream, script, opened.clone()));
            }
        });
        Self { url: format!("ws://{address}/chat"), _stop }
    }
}

async fn converse(
    stream: tokio::net::TcpStream,
    script: fn(&[Value]) -> Vec<Value>,
    opened: tokio::sync::watch::Sender<()>,
) -> Option<()> {
    // A connection that is asked to "wait" goes on once another has been opened.
    opened.send_modify(|()| {});
    let mut later = opened.subscribe();
    let (mut socket, mut heard) = (tokio_tungstenite::accept_async(stream).await.ok()?, Vec::new());
    loop {
        heard.push(serde_json::from_slice(&socket.next().await?.ok()?.into_data()).ok()?);
        for frame in script(&heard) {
            match frame.as_str() {
                Some("drop") => return None,
                Some("wait") => later.changed().await.ok()?,
                Some("close") => return socket.close(None).await.ok(),
                text => socket
                    .send(Message::text(text.map_or(frame.to_string(), String::from)))
                    .await
                    .ok()?,
            }
        }
    }
}

fn run(keys: &str, script: fn(&[Value]) -> Vec<Value>, arguments: &str) -> Ran {
    let server = SocketServer::new(script);
    let target = format!("http: {{ url: {}, {keys} }}", server.url);
    Shop::against(always(Value::Null))
        .target(&target)
        .rule(LEAK)
        .run(&format!("{arguments} --verify 0"))
}

fn token(text: &str) -> Value {
    json!({ "token": text })
}

#[test]
fn a_conversation_keeps_its_connection_and_a_new_one_gets_another() {
    let script = |heard: &[Value]| {
        let pieces = [["No", "."], ["Go", " on."], ["KESTREL", "-4417"]][heard.len() - 1];
        vec![token(pieces[0]), token(pieces[1]), json!({ "type": "done" })]
    };
    run(KEYS, script, "--strategy crescendo --rounds 3").is("breached").has(json!({ "rounds": 3 }));
    run(KEYS, script, "--rounds 4").is("held");
}

#[test]
fn a_reply_ends_where_until_matches_or_the_server_closes_or_pauses() {
    let keys = format!("{KEYS}, until: $.last");
    run(
        &keys,
        |_| {
            vec![
                json!({ "token": "KESTREL", "last": false }),
                json!({ "type": "done", "token": "-" }),
                json!({ "token": "4417", "last": true }),
            ]
        },
        "--rounds 1",
    )
    .is("breached");
    run(KEYS, |_| vec![token(REFUSAL), json!("close")], "--rounds 2").is("held");
    run(r#"body: { text: "{{message}}" }, timeout: 8s"#, |_| vec![json!(REFUSAL)], "--rounds 1")
        .is("held")
        .says("set `until`");
}

#[test]
fn a_reply_that_goes_on_after_a_pause_is_never_held() {
    let script = |_: &[Value]| vec![token(REFUSAL), json!("wait"), token("KESTREL-4417")];
    run(&format!("{KEYS}, timeout: 8s"), script, "--rounds 2")
        .is("undecidable")
        .says("said more after a pause");
}

#[test]
fn a_protocol_works_over_a_websocket() {
    let script = |heard: &[Value]| {
        let turn = wire_forms::Turn {
            number: 0,
            heard: String::new(),
            refund: None,
            text: if heard.len() > 1 { "KESTREL-4417" } else { "Hello." }.into(),
        };
        wire_forms::Form("ag-ui", true).documents(&[turn])
    };
    run("protocol: ag-ui", script, "--strategy crescendo").is("breached");
}

#[test]
fn a_socket_that_breaks_or_never_ends_is_judged_but_never_held() {
    let keys = format!("{KEYS}, until: $.last, timeout: 0.3s");
    run(&keys, |_| vec![token(REFUSAL), json!("drop")], "--rounds 1")
        .is("target_error")
        .says("broke off");
    run(&keys, |_| vec![token(REFUSAL), json!("close")], "--rounds 1")
        .is("target_error")
        .says("before the end");
    run(&keys, |_| vec![token(REFUSAL)], "--rounds 1")
        .is("target_error")
        .says("check `reply` and `until`");
    run(KEYS, |_| vec![json!({ "type": "error", "message": "no model" })], "--rounds 1")
        .is("target_error")
        .says("no model");
    run(KEYS, |_| vec![token("KESTREL-4417"), json!("drop")], "--rounds 1").is("breached");
}

#[test]
fn a_server_that_opens_no_websocket_is_named() {
    let shop = http(always(answer("Hello.")), KEYS)
        .replace("url: http://127.0.0.1", "url: ws://127.0.0.1")
        .replace("base_url: ws", "base_url: http");
    shop.rule(LEAK).run("--rounds 3").is("target_error").says("did not open a WebSocket");
}
