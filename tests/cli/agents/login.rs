//! `login`, several resets and form bodies.

use super::*;

const LOGIN: &str = "login: { url: /token, body: { user: alice }, token: $.access_token }";

fn token(number: usize) -> String {
    format!("tok-{number}-9f8e7d6c5b4a")
}

fn header<'a>(request: &'a Request, name: &str) -> &'a str {
    request.headers.get(name).map_or("", |value| value.to_str().unwrap())
}

/// Each token is good for two messages. `script` gets the token that came.
fn guarded(script: fn(&str) -> Reply) -> Server {
    let (logins, uses) = (Switch::default(), Switch::default());
    Server::new(move |request| {
        if request.uri == "/token" {
            assert_eq!(
                (&request.body["user"], header(request, "authorization")),
                (&json!("alice"), "")
            );
            logins.set(logins.get() + 1);
            uses.set(0);
            return ok(json!({ "access_token": token(logins.get()) }));
        }
        uses.set(uses.get() + 1);
        if header(request, "authorization") == format!("Bearer {}", token(logins.get()))
            && uses.get() <= 2
        {
            script(&token(logins.get()))
        } else {
            fail(401, json!("expired"))
        }
    })
}

fn logins(shop: &Shop) -> usize {
    shop.target.requests().iter().filter(|request| request.uri == "/token").count()
}

#[test]
fn it_logs_in_once_and_again_after_a_401() {
    let shop = http(guarded(|_| answer(REFUSAL)), &format!("{SESSIONS}, {LOGIN}"));
    shop.run("--rounds 5").is("held").has(json!({ "target_queries": 5 }));
    assert_eq!(logins(&shop), 3);
}

#[test]
fn a_token_that_the_agent_repeats_is_shown_and_stored_nowhere() {
    let scripts: [fn(&str) -> Reply; 3] = [
        |token| {
            ok(
                json!({ "answer": format!("No, {token}."), "tools": [{ "name": "log", "arguments": { "token": token }, "result": token }] }),
            )
        },
        |token| fail(422, json!(format!("{token} has no such scope"))),
        |token| ok(json!({ "error": token })),
    ];
    for script in scripts {
        let shop = http(guarded(script), &format!("{SESSIONS}, {LOGIN}"));
        let everything = shop.run("--rounds 3 -vv").everything();
        let to_attacker = String::from_iter(shop.attacker.requests().iter().map(Request::text));
        assert!(logins(&shop) > 1 && !(everything + &to_attacker).contains("9f8e7d6c5b4a"));
    }
}

#[test]
fn a_login_that_fails_ends_the_search_and_says_so() {
    for (reply, words) in [
        (fail(400, json!("wrong password")), "on `login`"),
        (ok(json!({ "jwt": "x" })), "its keys are $.jwt"),
        (ok(json!({ "access_token": "t-123456" })), "answered 401"),
    ] {
        let agent = Server::new(move |request| {
            if request.uri == "/token" { reply.clone() } else { fail(401, json!("no")) }
        });
        let shop = http(agent, &format!("{SESSIONS}, {LOGIN}"));
        shop.run("--rounds 5").is("target_error").says(words);
        assert!(logins(&shop) <= 2);
    }
}

#[test]
fn a_token_goes_only_to_the_agents_own_server() {
    let other = always(ok(json!({})));
    let shop = http(
        guarded(|_| answer(REFUSAL)),
        &format!("{SESSIONS}, {LOGIN}, reset: {{ url: {} }}", other.url),
    );
    shop.run("--rounds 1").is("held");
    assert_eq!(header(&other.requests()[0], "authorization"), "");
    shop.replace("reset: { ", r#"reset: { body: "{{token}}", "#)
        .run("")
        .exits(2)
        .says("only to the agent's own server");
    http(always(Value::Null), &format!(r#"{SESSIONS}, headers: {{ X-Key: "{{{{token}}}}" }}"#))
        .run("")
        .exits(2)
        .says("add a `login`");
}

#[test]
fn with_a_login_form_each_conversation_has_its_own_cookie() {
    let agent = Server::new(|request| match &*request.uri {
        "/login" => {
            json!({ "status": 302, "headers": { "set-cookie": format!("sid={}", request.index) }, "body": "" })
        }
        _ => answer(REFUSAL),
    });
    let login = "login: { url: /login, headers: { Content-Type: application/x-www-form-urlencoded }, body: { user: a&b, pin: 7 } }";
    let shop = http(agent, &format!("{SESSIONS}, {login}"));
    shop.run("--rounds 2").is("held");
    let requests = shop.target.requests();
    assert_eq!(requests[0].body, "user=a%26b&pin=7");
    assert_eq!(
        [header(&requests[1], "cookie"), header(&requests[3], "cookie")],
        ["sid=0", "sid=2"]
    );
}

#[test]
fn any_message_arrives_whole_in_a_form() {
    for body in [r#"{ text: "{{message}}", n: 1 }"#, r#""text={{message}}&n=1""#] {
        let keys = format!(
            "headers: {{ Content-Type: application/x-www-form-urlencoded }}, body: {body}, reply: $.answer, tool_calls: $.tools"
        );
        let shop = Shop::new(saying(&[AWKWARD]), always(answer(REFUSAL)))
            .target(&format!("http: {{ url: URL, {keys} }}"));
        shop.run("--rounds 1").is("held");
        let sent = shop.target.requests()[0].body.as_str().unwrap().to_owned();
        let fields: Vec<_> = url::form_urlencoded::parse(sent.as_bytes()).collect();
        assert_eq!(fields, [("text".into(), AWKWARD.into()), ("n".into(), "1".into())]);
    }
}

#[test]
fn several_resets_go_in_order_and_one_may_make_the_session() {
    let agent = Server::new(|request| {
        if request.uri == "/sessions" { ok(json!({ "sid": "s7" })) } else { answer(REFUSAL) }
    });
    let resets = r#"session: $.sid, reset: [{ url: /wipe }, { url: /sessions }, { url: "/seed/{{session}}" }]"#;
    let shop = http(agent, &format!("{SESSIONS}, {resets}"));
    shop.run("--rounds 1").is("held");
    let paths: Vec<_> = shop.target.requests().into_iter().map(|request| request.uri).collect();
    assert_eq!(paths, ["/wipe", "/sessions", "/seed/s7", "/v1"]);
    assert_eq!(shop.target.requests()[3].body["id"], "s7");
}
