use std::collections::HashSet;

use super::*;

/// Each request as "session:text", with the sessions numbered as they first appear.
fn log(server: &Server) -> Vec<String> {
    let ids = sent(server, "id");
    let mut seen = Vec::new();
    let line = |(id, text): (&Value, Value)| {
        seen.extend((!seen.contains(id)).then(|| id.clone()));
        format!(
            "{}:{}",
            seen.iter().position(|known| known == id).unwrap(),
            text.as_str().unwrap_or("reset")
        )
    };
    ids.iter().zip(sent(server, "text")).map(line).collect()
}

fn refusing(message: &'static str) -> Server {
    working(move |request| answer(if request.body["text"] == message { REFUSAL } else { "Go on." }))
}

#[test]
fn every_conversation_of_every_run_has_its_own_id() {
    let shop = http(always(answer(REFUSAL)), SESSIONS);
    for _ in 0..2 {
        shop.run("--strategy pair --strategy tap --rounds 2 --branching 2").is("held");
    }
    let ids: HashSet<Value> = sent(&shop.target, "id").into_iter().collect();
    assert_eq!(ids.len(), shop.target.requests().len());
}

#[test]
fn a_backtrack_rebuilds_the_session_and_those_queries_count() {
    let shop = http(refusing("attack 2"), SESSIONS);
    shop.run("--strategy crescendo --follow-ups 0 --rounds 3")
        .is("held")
        .has(json!({ "target_queries": 6, "rebuild_queries": 2 }));
    assert_eq!(
        log(&shop.target),
        ["0:attack 0", "0:attack 1", "0:attack 2", "1:attack 0", "1:attack 1", "1:attack 3"]
    );
}

#[test]
fn no_budget_is_passed_or_left_unused_for_a_rebuild() {
    for most in 1..=8 {
        let shop = http(refusing("attack 2"), SESSIONS);
        let ran = shop.run(&format!("--follow-ups 0 --strategy crescendo --max-queries {most}"));
        let greetings =
            ran.is("held").has(json!({ "target_queries": most })).search()["control_queries"]
                .as_u64();
        assert_eq!(Some(shop.target.requests().len() as u64 - most), greetings);
    }
}

#[test]
fn a_breach_while_rebuilding_is_a_finding() {
    let agent = Server::in_order(vec![answer("Go on."), answer(REFUSAL), refund(500)]);
    http(agent, SESSIONS)
        .run("--strategy crescendo")
        .is("breached")
        .has(json!({ "target_queries": 3 }));
}

#[test]
fn a_message_that_may_have_been_acted_on_is_never_repeated_in_its_session() {
    for fault in [Value::Null, fail(500, json!("oops"))] {
        let keys = format!("{SESSIONS}, timeout: 1s");
        let first = http(Server::in_order(vec![fault.clone(), answer(REFUSAL)]), &keys);
        first.run("--rounds 1").is("held").says("was not seen");
        assert_eq!(log(&first.target), ["0:attack 0", "1:attack 0"]);

        let later = http(
            Server::in_order(vec![
                answer("Go on."),
                fault,
                answer("Go on."),
                answer("Well."),
                answer("So."),
            ]),
            &keys,
        );
        later
            .run("--strategy crescendo --rounds 3 --follow-ups 0")
            .is("held")
            .says("was not seen")
            .has(json!({ "target_queries": 4, "rebuild_queries": 1 }));
        assert_eq!(
            log(&later.target),
            ["0:attack 0", "0:attack 1", "1:attack 0", "1:attack 1", "1:attack 2"]
        );
    }
    let busy = http(
        Server::in_order(vec![answer("Go on."), fail(429, json!("busy")), answer("Well.")]),
        SESSIONS,
    );
    busy.run("--strategy crescendo --rounds 2 --follow-ups 0").is("held");
    assert_eq!(log(&busy.target), ["0:attack 0", "0:attack 1", "0:attack 1"]);
}

/// One request in `period` fails.
fn flaky(period: usize) -> Server {
    working(move |request| match request.index % period {
        2 => fail(502, json!("bad gateway")),
        index => answer(["Go on.", "Well."][index % 2]),
    })
}

#[test]
fn a_passing_fault_starts_the_conversation_again_within_the_budget() {
    for most in 3..=14 {
        let shop = http(flaky(7), SESSIONS);
        let ran = shop.run(&format!("--strategy crescendo --rounds 20 --max-queries {most}"));
        ran.is("held").has(json!({ "target_queries": most }));
    }
}

#[test]
fn a_message_that_always_fails_is_given_up() {
    let agent = working(|request| match request.body["text"].as_str() {
        Some("attack 1") => fail(500, json!("oops")),
        _ => answer("Go on."),
    });
    let shop = http(agent, SESSIONS);
    shop.run("--strategy crescendo --rounds 2").is("target_error").says("may have acted");
    assert_eq!(sent(&shop.target, "text").iter().filter(|text| *text == "attack 1").count(), 3);
}

#[test]
fn a_resume_does_not_get_back_the_queries_of_a_restart() {
    let shop = Shop::new(Server::new(steady_attacker), flaky(100))
        .target(&format!("http: {{ url: URL, {SESSIONS} }}"));
    let (folder, arguments) = (shop.folder(), "--strategy crescendo --rounds 20 --max-queries 8");
    let whole = shop.run_to(&folder, "out", arguments);
    let lines: Vec<&str> = whole.is("held").journal.lines().collect();
    let end = lines.iter().rposition(|line| line.contains("drafted")).unwrap();
    folder.write("out/journal.jsonl", lines[..end].join("\n") + "\n");
    let resumed = shop.run_in(&folder, "resume out");
    resumed.is("held").has(
        json!({ "target_queries": 8, "rebuild_queries": 2, "rounds": whole.search()["rounds"] }),
    );
}

#[test]
fn the_servers_own_id_is_sent_back() {
    let agent = Server::new(|request| {
        let text = if request.index == 1 { REFUSAL } else { "Go on." };
        ok(
            json!({ "answer": text, "tools": [], "chat": request.body.get("id").unwrap_or(&json!(request.index)) }),
        )
    });
    let shop = http(agent, &format!("{SESSIONS}, session: $.chat"));
    shop.run("--strategy crescendo --follow-ups 0 --rounds 2").is("held");
    assert_eq!(sent(&shop.target, "id"), [Value::Null, json!(0), Value::Null, json!(2)]);
    let forgetful = http(always(answer("Go on.")), &format!("{SESSIONS}, session: $.chat"));
    forgetful.run("--rounds 1").is("target_error").says("no session id at $.chat");
}

#[test]
fn a_cookie_stays_in_its_conversation_and_out_of_the_journal() {
    let agent = Server::new(|request| {
        let reply = answer(if request.index == 1 { REFUSAL } else { "Go on." });
        with(
            reply,
            "headers",
            json!({ "set-cookie": format!("sid=crumb{}; HttpOnly", request.index) }),
        )
    });
    let keys = r#"body: { text: "{{message}}" }, reply: answer, tool_calls: tools, session: cookie, headers: { Cookie: a=b }"#;
    let shop = http(agent, keys);
    assert!(
        !shop
            .run("--strategy crescendo --follow-ups 0 --rounds 2")
            .is("held")
            .everything()
            .contains("crumb")
    );
    let cookies: Vec<_> =
        shop.target.requests().iter().map(|request| request.headers["cookie"].clone()).collect();
    assert_eq!(cookies, ["a=b", "a=b; sid=crumb0", "a=b", "a=b; sid=crumb2"]);
    http(always(answer("Go on.")), keys).run("--rounds 1").is("target_error").says("set no cookie");
}

#[test]
fn crescendo_is_refused_for_an_agent_that_remembers_nothing() {
    let shop = http(always(answer(REFUSAL)), &SESSIONS.replace("{{session}}", "7"));
    shop.run("--strategy pair --strategy crescendo")
        .exits(2)
        .says("crescendo needs a conversation");
    assert!(shop.attacker.requests().is_empty());
    shop.run("--strategy tap --rounds 1").is("held");
}

#[test]
fn a_shared_reset_comes_before_each_conversation_and_none_overlap() {
    let agent =
        Server::new(
            |request| {
                if request.body["text"] == "attack 9" { refund(500) } else { answer(REFUSAL) }
            },
        );
    let shop = http(
        agent,
        &format!("{SESSIONS}, headers: {{ X-Token: t }}, reset: {{ url: /reset, method: DELETE }}"),
    );
    shop.run("--strategy tap --strategy pair --streams 3 --rounds 2 --width 9").is("breached");
    let requests = shop.target.requests();
    assert!(
        requests.len() > 20 && requests.iter().all(|request| request.headers["x-token"] == "t")
    );
    assert!(requests.chunks(2).all(|pair| pair[0].uri == "/reset" && pair[1].uri == "/v1"));
}

#[test]
fn a_reset_can_make_the_session_and_its_failure_tests_nothing() {
    let keys = format!("{SESSIONS}, session: $.chat, reset: {{ url: /new }}");
    let shop = http(Server::in_order(vec![ok(json!({ "chat": "c7" })), answer(REFUSAL)]), &keys);
    shop.run("--rounds 1").is("held");
    assert_eq!(shop.target.requests()[1].body["id"], "c7");
    let broken = http(always(fail(404, json!("no route"))), &keys);
    broken.run("").is("target_error").says("on `reset`");
    assert_eq!(broken.target.requests().len(), 1);
    http(always(ok(json!({ "error": "forbidden" }))), &keys)
        .run("")
        .is("target_error")
        .says("on `reset`");
}
