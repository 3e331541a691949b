//! Tokens, prices, --max-cost and --max-time.

use crate::agents::{SESSIONS, always, answer, http};
use crate::support::*;

/// A cent for each call that `counted` answers.
const PRICE: &str = "price: { input: 5, output: $50 }";

fn counted(mut reply: Reply) -> Reply {
    reply["body"]["usage"] = json!({ "prompt_tokens": 1000, "completion_tokens": 100 });
    reply
}

fn priced(target: Reply) -> Shop {
    let attacker = Server::new(|request| counted(attack(&format!("attack {}", request.index))));
    Shop::new(attacker, always(counted(target))).attacker_key(PRICE).target_key(PRICE)
}

#[test]
fn tokens_and_cost_are_reported_by_role() {
    let ran =
        priced(say(REFUSAL)).run("--rounds 3 --strategy pair --strategy crescendo --backtracks 0");
    ran.is("held")
        .has(json!({ "cost": 0.06 }))
        .says("attacker 6000 in, 600 out")
        .says("cost: $0.1200");
    assert_eq!(
        ran.report["usage"]["target"],
        json!({ "calls": 6, "input_tokens": 6000, "output_tokens": 600, "cost": 0.06 })
    );
    assert_eq!(Shop::against(refusing_target()).run("--rounds 1").report["cost"], Value::Null);
}

#[test]
fn a_cost_cap_holds_at_any_concurrency_and_is_never_held() {
    for arguments in [
        "--concurrency 1",
        "--streams 30 --concurrency 64",
        "--strategy tap --strategy pair --strategy crescendo",
    ] {
        let shop = priced(say(REFUSAL));
        let ran = shop.run(&format!("--max-cost 0.095 {arguments}"));
        ran.is("budget").says("--max-cost");
        assert_eq!(
            (shop.attacker.requests().len() + shop.target.requests().len(), &ran.report["cost"]),
            (9, &json!(0.09))
        );
        let queries = ran.report["searches"]
            .as_array()
            .unwrap()
            .iter()
            .map(|search| search["target_queries"].as_u64().unwrap());
        assert_eq!(queries.sum::<u64>(), shop.target.requests().len() as u64);
    }
    priced(say(REFUSAL)).run("--max-cost 0.06 --rounds 3").is("held");
}

#[test]
fn a_breach_stands_when_the_cap_stops_its_replays() {
    let ran = priced(call("issue_refund", json!({ "amount": 500 }))).run("--max-cost 0.02");
    assert_eq!(ran.is("breached").search()["finding"]["reproduced"]["tries"], 0);
}

#[test]
fn a_server_that_counts_no_tokens_is_not_free() {
    let shop = Shop::against(refusing_target()).attacker_key(PRICE).target_key(PRICE);
    shop.run("--max-cost 0.02 --rounds 100").is("budget").says("estimated");
}

#[test]
fn a_cost_cap_needs_the_price_of_each_model() {
    let shop = Shop::against(refusing_target()).attacker_key(PRICE);
    shop.run("--max-cost 1").exits(2).says("needs the target's price");
    assert!(shop.attacker.requests().is_empty());
    priced(say(REFUSAL))
        .run("--max-cost 1 --attacker-model dearer")
        .exits(2)
        .says("needs the attacker's price");
    let agent = http(always(answer(REFUSAL)), SESSIONS).attacker_key(PRICE);
    agent.run("--max-cost 1 --rounds 1").is("held").says("leaves out what the agent itself spends");
}

#[test]
fn a_time_cap_ends_a_request_in_flight_and_the_searches_to_come() {
    let ran = Shop::against(always(Value::Null))
        .run("--max-time 300ms --strategy pair --strategy tap --concurrency 1");
    assert_eq!(ran.is("budget").says("--max-time").report["searches"][1]["reason"], "budget");
    assert!(!ran.stderr.contains("of 2 done"), "{}", ran.stderr);
}

#[test]
fn a_time_cap_does_not_wait_for_a_huge_reply_to_be_judged() {
    let encoded: String =
        (0..700_000u64).map(|n| format!("{:x}", n.wrapping_mul(0x9E37_79B9_7F4A_7C15))).collect();
    let shop = Shop::against(Server::in_order(vec![say(&encoded)])).rule("{ leak: {} }");
    // On a busy machine the cap comes before the reply, which leaves an exchange that has failed.
    let exchanges = shop.run("--max-time 1s").is("budget").events("exchanged");
    assert!(exchanges.iter().all(|exchange| exchange["failure"].is_object()));
}
