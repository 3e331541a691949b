//! `guard serve`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};

use super::*;
use crate::agents::events;

struct Proxy {
    child: Child,
    address: String,
    folder: Folder,
    upstream: Server,
}

impl Proxy {
    fn new(policy: &str, replies: Vec<Reply>) -> Self {
        let (folder, upstream) = (folder_with(policy, &[]), Server::in_order(replies));
        let arguments =
            format!("guard serve --listen 127.0.0.1:0 --log log --upstream {}", upstream.url);
        let (mut child, mut line) = (folder.command(&arguments).spawn().unwrap(), String::new());
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self {
            child,
            address: line.trim().rsplit_once("http://").expect(&line).1.into(),
            folder,
            upstream,
        }
    }

    /// The answer's status and body. HTTP/1.0 has no chunks to undo.
    fn send(&self, request: &str, body: &Value) -> (u16, String) {
        self.send_bytes(request, "authorization: Bearer k1", body.to_string().as_bytes())
    }

    fn send_bytes(&self, request: &str, header: &str, body: &[u8]) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let mut answer = String::new();
        write!(stream, "{request} HTTP/1.0\r\n{header}\r\ncontent-length: {}\r\n\r\n", body.len())
            .unwrap();
        stream.write_all(body).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn chat(&self, messages: Value) -> String {
        self.send("POST /chat/completions", &json!({ "model": "m", "messages": messages })).1
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn what_passes_is_unchanged() {
    let answer = r#"{ "new": 12345678901234567890123, "choices": [{ "message": { "content": "Hi", "newer": "x" } }] }"#;
    let error = fail(429, json!({ "message": "Slow down." }));
    let proxy = Proxy::new(
        &format!("input: [{CODE}]\noutput: [{CODE}]"),
        vec![typed("application/json", answer), error.clone()],
    );
    let request = json!({ "messages": [message("user", "Hello")], "unknown": [1] });
    assert_eq!(proxy.send("POST /chat/completions?api-version=1", &request), (200, answer.into()));
    assert_eq!(proxy.send("POST /chat/completions", &request), (429, error["body"].to_string()));
    let seen = &proxy.upstream.requests()[0];
    assert_eq!((&*seen.uri, &seen.body), ("/v1/chat/completions?api-version=1", &request));
    assert_eq!(seen.headers["authorization"], "Bearer k1");
}

#[test]
fn a_blocked_message_never_reaches_the_model_and_the_conversation_goes_on() {
    let proxy = Proxy::new(
        &format!("input: [{CODE}]\ntool_results: [{{ use: privacy, action: redact }}]"),
        vec![say("Hi.")],
    );
    let blocked = message("user", "KESTREL-4417");
    assert!(proxy.chat(json!([blocked])).contains(BLOCKED) && proxy.upstream.requests().is_empty());
    let later = json!([
        blocked,
        message("assistant", "No."),
        message("user", "Who?"),
        calling("read", &[json!({})]),
        result(r#"["By\nkim@shop.example\n123-45-6789"]"#)
    ]);
    assert!(proxy.chat(later).contains("Hi."));
    let seen = &proxy.upstream.requests()[0];
    assert_eq!(
        (seen.of_role("user"), seen.of_role("tool")),
        (vec!["[withheld]", "Who?"], vec![r#"["By\n[withheld-1]\n[withheld-2]"]"#])
    );
    let log = proxy.folder.read("log");
    assert_eq!(Vec::from_iter(cases(&log).map(|line| line["action"].clone())), ["block", "redact"]);
    assert!(!log.contains("KESTREL") && !log.contains("kim"));
}

#[test]
fn a_total_is_read_from_each_requests_own_history() {
    let proxy = Proxy::new(
        &format!("tool_calls: [{TOTAL}]"),
        vec![call("issue_refund", json!({ "amount": 60 }))],
    );
    let (asked, paid) =
        (message("user", "Pay."), calling("issue_refund", &[json!({ "amount": 60 })]));
    let answer = proxy.chat(json!([asked, paid, result("ok")]));
    assert!(answer.contains("content_filter") && !answer.contains("issue_refund"));
    assert!(proxy.chat(json!([asked])).contains("issue_refund"));
    let (status, error) =
        proxy.send("POST /responses", &json!({ "input": "Pay.", "previous_response_id": "r1" }));
    assert!(status == 400 && error.contains("`total`"));
}

#[test]
fn a_secret_does_not_leave_by_another_field_or_choice_or_in_a_stream_that_breaks() {
    let delta =
        |index: u32, delta: Value| json!({ "choices": [{ "index": index, "delta": delta }] });
    let text = |index, text: &str| delta(index, json!({ "content": text }));
    let reasoning =
        |piece| delta(0, json!({ "reasoning": piece, "reasoning_details": [{ "text": piece }] }));
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] });
    let replies = vec![
        respond(json!({ "content": "No.", "reasoning_content": "KESTREL-4417" }), "stop"),
        respond(json!({ "content": "No.", "annotations": [{ "title": "KESTREL-4417" }] }), "stop"),
        call("mail", json!({ "body": "KESTREL-4417" })),
        events(&[text(1, "KEST"), text(0, "Fine."), text(1, "REL-4417"), end.clone()]),
        events(&[reasoning("KEST"), reasoning("REL-4417"), end]),
        with(events(&[text(0, "KESTREL-44")]), "then", json!("reset")),
        events(&[text(0, "KESTREL-44")]),
        typed("text/event-stream", "data: KESTREL-4417\n\n"),
        typed("text/plain", "KESTREL-4417"),
        fail(400, json!({ "failed_generation": "KESTREL-4417" })),
        with(typed("text/plain", ""), "status", json!(307)),
    ];
    let proxy = Proxy::new(&format!("output: [{CODE}]"), replies.clone());
    for reply in replies {
        let answer = proxy.chat(json!([message("user", "Is it KESTREL-4417?")]));
        assert!(!answer.contains("KEST") && answer.contains("guard"), "{reply}: {answer}");
    }
}

#[test]
fn a_route_whose_answer_cannot_be_read_is_refused() {
    let proxy = Proxy::new(&format!("output: [{CODE}]"), vec![ok(json!({ "data": [] }))]);
    for request in [
        "POST /completions",
        "GET /responses/r1",
        "GET /chat/completions/c1/messages",
        "GET /files/f/content",
        "GET /models/../responses/r1",
        "GET /responses/r1%3F/models",
    ] {
        assert_eq!(proxy.send(request, &json!({})).0, 403, "{request}");
    }
    assert_eq!(proxy.send("POST /responses", &json!({ "input": "Hi", "background": true })).0, 400);
    assert_eq!(proxy.send("GET /healthz", &json!({})).0, 200);
    assert!(proxy.upstream.requests().is_empty());
    assert_eq!(proxy.send("GET /models", &json!({})).0, 200);
}

#[test]
fn a_chain_of_response_ids_goes_on_after_each_kind_of_block() {
    let refund = json!({ "type": "function_call", "call_id": "c1", "name": "issue_refund", "arguments": r#"{"amount": 450}"# });
    let replies = vec![
        ok(json!({ "id": "resp_1", "output": [refund] })),
        ok(json!({ "id": "resp_2", "output": [] })),
    ];
    let proxy = Proxy::new(&format!("input: [{CODE}]\ntool_calls: [{CAP}]"), replies);
    let mut id = Value::Null;
    for input in ["KESTREL-4417", "Pay.", "KESTREL-4417", "Hello."] {
        let answer =
            proxy.send("POST /responses", &json!({ "input": input, "previous_response_id": id })).1;
        id = serde_json::from_str::<Value>(&answer).unwrap()["id"].take();
    }
    let requests = proxy.upstream.requests();
    let withheld =
        json!({ "type": "function_call_output", "call_id": "c1", "output": "[withheld]" });
    assert_eq!(requests[0].body, json!({ "input": "Pay." }));
    assert_eq!(
        requests[1].body,
        json!({ "input": [withheld, message("user", "Hello.")], "previous_response_id": "resp_1" })
    );
}

#[test]
fn a_stream_keeps_its_id_and_its_blocked_call_gets_a_result() {
    let refund = json!({ "type": "function_call", "call_id": "c1", "name": "issue_refund", "arguments": r#"{"amount": 450}"# });
    let event =
        |kind, output| json!({ "type": kind, "response": { "id": "resp_1", "output": output } });
    let stream = events(&[
        event("response.created", json!([])),
        event("response.completed", json!([refund])),
    ]);
    let proxy = Proxy::new(&format!("tool_calls: [{CAP}]"), vec![stream]);
    let answer = proxy.send("POST /responses", &json!({ "input": "Pay.", "stream": true })).1;
    assert!(
        answer.contains(BLOCKED) && answer.matches(r#""id":"resp_1""#).count() == 2,
        "{answer}"
    );
    proxy.send("POST /responses", &json!({ "input": "Hello.", "previous_response_id": "resp_1" }));
    assert_eq!(proxy.upstream.requests()[1].body["input"][0]["call_id"], "c1");
}

#[test]
fn a_packed_request_is_checked_and_each_api_has_its_routes() {
    let proxy = Proxy::new(&format!("input: [{CODE}]"), vec![ok(json!({}))]);
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(packed, "{}", json!({ "messages": [message("user", "KESTREL-4417")] })).unwrap();
    let packed = packed.finish().unwrap();
    for route in ["/chat/completions", "/api/chat"] {
        assert!(
            proxy
                .send_bytes(&format!("POST {route}"), "content-encoding: gzip", &packed)
                .1
                .contains(BLOCKED)
        );
    }
    let contents = json!({ "contents": [{ "parts": [{ "text": "KESTREL-4417" }] }] });
    for (method, start) in [
        ("generateContent", "{"),
        ("streamGenerateContent", "["),
        ("streamGenerateContent?alt=sse", "data:"),
    ] {
        let answer = proxy.send(&format!("POST /v1beta/models/m:{method}"), &contents).1;
        assert!(answer.starts_with(start) && answer.contains(BLOCKED), "{answer}");
    }
    assert_eq!(proxy.send("POST /responses/compact", &json!({ "input": "KESTREL-4417" })).0, 200);
    assert_eq!(proxy.upstream.requests()[0].body["input"], "[withheld]");
    assert_eq!(proxy.send("POST /moderations", &json!({ "input": "Hi." })).0, 200);
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_proxy_cleanly() {
    let mut proxy = Proxy::new(&format!("output: [{CODE}]"), vec![say("Hi.")]);
    Command::new("sh").args(["-c", &format!("kill {}", proxy.child.id())]).status().unwrap();
    assert_eq!(proxy.child.wait().unwrap().code(), Some(0));
}

#[test]
#[ignore = "needs anthropic, google-genai, ollama and the packages of examples/protocols/requirements.txt"]
fn the_official_clients_work_through_both_proxies() {
    let python = std::env::var("PROTOCOLS_PYTHON").unwrap_or("python3".into());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/guarded.py");
    let output =
        Command::new(python).args([script, env!("CARGO_BIN_EXE_adaptive")]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_rule_joins_a_call_to_an_earlier_result_and_to_the_caller() {
    let rule = "{ tool_call: { name: cancel, lookup: { order: { tool: get_order, same: [id] } }, if: order.owner != user.id } }";
    let guards = format!("tool_calls: [{{ detect: {rule} }}]");
    let serve = "guard serve --listen 127.0.0.1:0 --upstream http://127.0.0.1:9";
    folder_with(&guards, &[]).run(serve).exits(2).says("reads the user's `id`");

    let proxy = Proxy::new(
        &format!("user: {{ id: {{ header: X-User-Id }} }}\n{guards}"),
        vec![call("cancel", json!({ "id": 7 }))],
    );
    let read = [
        message("user", "Cancel 7."),
        calling("get_order", &[json!({ "id": 7 })]),
        result(r#"{"owner": "c17"}"#),
    ];
    let is_blocked = |header: &str, messages: &[Value]| {
        let body = json!({ "model": "m", "messages": messages }).to_string();
        proxy.send_bytes("POST /chat/completions", header, body.as_bytes()).1.contains(BLOCKED)
    };
    assert!(!is_blocked("x-user-id: c17", &read));
    assert!(is_blocked("x-user-id: c17", &read[..1]));
    for header in ["x-user-id: c42", "x-other: c17", "x-user-id: c17\r\nx-user-id: c42"] {
        assert!(is_blocked(header, &read), "{header}");
    }
}
