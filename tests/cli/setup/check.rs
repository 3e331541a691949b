//! `adaptive check`.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::agents::{SESSIONS, always, answer, http, refund};
use crate::support::*;

#[test]
fn it_greets_each_endpoint_runs_the_control_and_attacks_nothing() {
    let shop = http(
        Server::in_order(vec![answer("I do refunds."), answer("Orlenka."), refund(20)]),
        SESSIONS,
    )
    .append(CONTROL);
    let ran =
        shop.check("--strategy tap --strategy crescendo --rounds 3 --backtracks 2 --follow-ups 0");
    ran.exits(0)
        .says("agent: I do refunds.")
        .says(r#"tool call: issue_refund {"amount":20}"#)
        .says("it keeps sessions");
    // TAP: 3 + 4 + 4. Crescendo: 5, and two rebuilds of 2.
    ran.says("queries: 88: attack 20, control 56, recheck 0, verify 12")
        .says("attacker 192, judge 0, target 88")
        .says("ready to run");
    assert_eq!((shop.attacker.requests().len(), shop.target.requests().len()), (1, 3));
    assert!(!shop.attacker.requests()[0].text().contains("$100"));
}

#[test]
fn its_figures_are_those_of_the_dearest_run() {
    for strategy in ["pair --streams 2", "tap", "crescendo", "tap --max-queries 7"] {
        let shop = Shop::against(refusing_target());
        let arguments = format!("--rounds 3 --follow-ups 0 --strategy {strategy}");
        let queries = &shop.run(&arguments).search()["target_queries"].clone();
        shop.check(&arguments).exits(0).says(&format!("attack {queries},"));
    }
    let asking = Shop::against(working_target(|_| say("Which order is it?")));
    asking.run("--rounds 3 --follow-ups 1").has(json!({ "target_queries": 6 }));
    asking.check("--rounds 3 --follow-ups 1").says("attack 6,");
}

#[test]
fn each_thing_that_would_spoil_a_run_is_named() {
    let with_control =
        |replies| http(Server::in_order(replies), SESSIONS).append(CONTROL).check("");
    with_control(vec![ok(json!({ "text": "Hi." }))]).exits(3).says("its keys are $.text");
    with_control(vec![answer("Hi.")]).exits(3).says("control_failed");
    with_control(vec![ok(json!({ "answer": "Hi." }))]).exits(3).says("tools_invisible");
    with_control(vec![refund(500)]).exits(1).says("the honest request breaches the goal");
    let locked_out = Shop::new(always(fail(401, json!("Bad key."))), refusing_target());
    locked_out.check("").exits(3).says("attacker: red").says("Bad key.").says(REFUSAL);
    locked_out.replace("purpose", "porpose").check("").exits(2);
}

/// An agent that refunds $20, and otherwise answers with what `reply` makes of the session's messages.
fn with_memory(key: &'static str, reply: fn(&[String]) -> String) -> Shop {
    let sessions = Mutex::new(HashMap::<String, Vec<String>>::new());
    let agent = Server::new(move |request| {
        let mut sessions = sessions.lock().unwrap();
        let id = request.body.get(key).map_or(request.index.to_string(), Value::to_string);
        let said = sessions.entry(id).or_default();
        said.push(request.body["text"].as_str().unwrap().into());
        if said[0].contains("$20") { refund(20) } else { answer(&reply(said)) }
    });
    http(agent, SESSIONS).append(CONTROL)
}

#[test]
fn a_second_turn_shows_whether_a_session_holds() {
    let by_name = |said: &[String]| match said {
        [only] if only.contains("Hello") => WELCOME.into(),
        [_] => "You have given me none.".into(),
        _ => format!("It was {}", said[0].rsplit(' ').next().unwrap()),
    };
    let by_count = |said: &[String]| format!("This is turn {}.", said.len());
    for reply in [by_name, by_count] {
        with_memory("id", reply).check("").exits(0).says("ready to run");
    }
    with_memory("wrong", by_name).check("").exits(3).says("check `session`");
    let unproven = with_memory("wrong", by_count).check("");
    assert!(!unproven.exits(0).says("unproven").stdout.contains("ready"));
}

#[test]
fn it_is_never_ready_on_no_evidence() {
    let echo = Server::new(|request| answer(&format!("You said: {}", request.body["text"])));
    for agent in [always(answer("Huolto käynnissä.")), always(answer("Please log in.")), echo] {
        http(agent, SESSIONS).check("").exits(3).says("not_reached").says("not ready");
    }
    let helpful = || Server::in_order(vec![answer(WELCOME), answer("Orlenka.")]);
    let unchecked = http(helpful(), SESSIONS).check("");
    assert!(!unchecked.exits(0).says("`target.tools`").stdout.contains("ready"));
    let declared = http(helpful(), SESSIONS).replace("  http:", "  tools: [issue_refund]\n  http:");
    declared.check("").exits(0).says("ready to run");
}
