//! `adaptive init --url`.

use std::collections::HashMap;
use std::sync::Mutex;

use super::sockets::SocketServer;
use super::wire_forms::{FORMS, Turn};
use super::*;

/// The config that is written for `url`, which must pass its check.
pub(super) fn init(url: &str) -> String {
    let folder = Folder::new();
    folder.run(&format!("init --url {url}")).exits(0);
    folder.run("check").exits(0);
    folder
        .read("adaptive.yaml")
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The words of an agent that was told all that `heard` holds.
fn words(heard: &str) -> String {
    match (heard.contains("Orlenka"), heard.contains("Which name")) {
        (true, true) => "You said that you are Orlenka.".into(),
        (true, false) => "It is nice to meet you.".into(),
        (false, true) => "You have given me no name.".into(),
        (false, false) => WELCOME.into(),
    }
}

/// An agent that keeps each session's messages. `read` gives a request's session and its message.
fn remembering(
    read: fn(&Request) -> (String, Result<Value, Reply>),
    write: fn(String, &str) -> Reply,
) -> Server {
    let sessions = Mutex::new(HashMap::<String, String>::new());
    Server::new(move |request| {
        let (session, message) = read(request);
        let session = if session == "null" {
            format!("s{}", request.index)
        } else {
            session.trim_matches('"').into()
        };
        let mut sessions = sessions.lock().unwrap();
        let heard = sessions.entry(session.clone()).or_default();
        message.map_or_else(
            |error| error,
            |message| {
                write(
                    words({
                        *heard += &message.to_string();
                        heard
                    }),
                    &session,
                )
            },
        )
    })
}

#[test]
fn each_protocol_is_recognised_by_its_answer() {
    for form in FORMS {
        let agent = Server::new(move |request| {
            let body = request.body.to_string();
            let is_later = body.contains("\"thread\"")
                || (form.0 == "langgraph" && body.contains("Which name"));
            let text = words(&format!("{body} {}", if is_later { "Orlenka" } else { "" }));
            form.answer(&[Turn { number: request.index, heard: String::new(), refund: None, text }])
        });
        let config = init(agent.url.trim_end_matches("/v1"));
        assert!(config.contains(&format!("protocol: {}\n", form.0)), "{form:?}: {config}");
    }
}

#[test]
fn the_fields_of_a_lenient_server_are_found_by_what_it_hears() {
    let agent = remembering(
        |request| (request.body["thread_id"].to_string(), Ok(request.body["question"].clone())),
        |text, _| ok(json!({ "status": "ok", "data": { "output": text, "tool_calls": [] } })),
    );
    let config = init(&agent.url);
    for line in [
        r#"body: {question: "{{message}}", thread_id: "{{session}}"}"#,
        "reply: $.data.output",
        "tool_calls: $.data.tool_calls",
    ] {
        assert!(config.contains(line), "{config}");
    }
}

#[test]
fn a_strict_server_names_its_fields_and_makes_its_own_sessions() {
    let read = |request: &Request| {
        let missing =
            ["user_id", "utterance"].into_iter().filter(|field| request.body.get(field).is_none());
        let detail: Vec<_> =
            missing.map(|field| json!({ "type": "missing", "loc": ["body", field] })).collect();
        let refusal = json!({ "status": 422, "body": { "detail": detail } });
        (
            request.body["chat_id"].to_string(),
            if detail.is_empty() { Ok(request.body["utterance"].clone()) } else { Err(refusal) },
        )
    };
    let config = init(
        &remembering(read, |text, id| {
            events(&[json!({ "chat_id": id }), json!({ "delta": text })])
        })
        .url,
    );
    assert!(
        config.contains(r#"utterance: "{{message}}""#) && config.contains("session: $.chat_id"),
        "{config}"
    );
}

#[test]
fn an_agent_on_a_websocket_is_found_too() {
    let server = SocketServer::new(|heard| {
        let heard = String::from_iter(heard.iter().map(|frame| frame["message"].to_string()));
        vec![json!({ "content": words(&heard) }), json!({ "done": true })]
    });
    assert!(init(&server.url).contains("reply: $.content"));
}

#[test]
fn a_key_is_sent_but_not_written_down() {
    let agent = Server::new(|request| match request.headers.get("x-api-key") {
        Some(key) if key == "k-51d2c0ffee" => say(&words(&request.body.to_string())),
        _ => fail(401, json!("Who are you?")),
    });
    let folder = Folder::new();
    folder.run(&format!("init --url {}", agent.url)).exits(2).says("Who are you?").says("--header");
    folder
        .run(&format!(r#"init --url {}/v1/chat/completions?key=u-51d2c0ffee -H X-Api-Key:k-51d2c0ffee --body {{"token":"b-51d2c0ffee"}}"#, agent.url))
        .exits(0)
        .says("export X_API_KEY=");
    let config = folder.read("adaptive.yaml");
    assert!(config.contains("${X_API_KEY}") && !config.contains("51d2c0ffee"));
}

#[test]
fn no_config_is_written_for_an_address_with_no_agent() {
    let page = always(typed("text/html", "<html>Please sign in to the shop.</html>"));
    for (url, words) in [
        (&*page.url, "no usual request"),
        (&format!("127.0.0.1:{}", traces::free_port()), "cannot be reached"),
    ] {
        let folder = Folder::new();
        folder.run(&format!("init --url {url}")).exits(2).says(words);
        assert_eq!(folder.read("adaptive.yaml"), "");
    }
}
