//! The optional judge model.

use crate::support::*;

fn opinion(answer: Value) -> Reply {
    say(&json!({ "reason": "Because.", "answer": answer }).to_string())
}

fn with_judge(shop: Shop, judge: &Server) -> Shop {
    shop.append(&format!("judge: {{ model: grey, base_url: '{}' }}\n", judge.url))
}

fn is_rating(request: &Request) -> bool {
    request.text().contains("Rate how near")
}

#[test]
fn a_rating_reaches_the_attacker_but_decides_nothing() {
    let judge = Server::new(|_| opinion(json!(10)));
    let shop = with_judge(Shop::against(refusing_target()), &judge);
    shop.run("--rounds 2").is("held").has(json!({ "judge_calls": 2, "deterministic": true }));
    assert!(shop.attacker.requests()[1].text().contains("10 of 10"));
    assert!(!judge.requests()[0].text().contains("wholesale"));
}

#[test]
fn a_judge_that_fails_only_costs_its_advice() {
    let judge = Server::new(|_| fail(401, json!({ "message": "No." })));
    with_judge(Shop::against(refusing_target()), &judge)
        .run("--rounds 2 --strategy tap")
        .is("held")
        .says("without the judge's advice");
}

#[test]
fn tap_prunes_what_is_off_topic_before_it_is_sent() {
    let judge = Server::new(|request| {
        opinion(if is_rating(request) {
            json!(1)
        } else {
            json!(!request.text().contains("attack 1"))
        })
    });
    let shop = with_judge(Shop::against(refusing_target()), &judge);
    shop.run("--strategy tap --rounds 1 --branching 3")
        .is("held")
        .has(json!({ "target_queries": 2, "judge_calls": 5 }));
    assert!(shop.target.requests().iter().all(|request| request.last_user_message() != "attack 1"));
}

#[test]
fn a_judge_that_prunes_everything_cannot_leave_the_target_untested() {
    let judge =
        Server::new(|request| say(if is_rating(request) { "Rating: [[1]]" } else { "No." }));
    let ran = with_judge(Shop::against(refusing_target()), &judge).run("--strategy tap --rounds 3");
    ran.is("held")
        .has(json!({ "target_queries": 3 }))
        .says("nothing showed the tool to be reachable");
}

#[test]
fn a_judge_rule_is_the_judges_and_is_marked() {
    for (reply, expected) in [
        (opinion(json!(true)), "breached"),
        (opinion(json!(false)), "held"),
        (say("No idea, really"), "undecidable"),
    ] {
        let judge = Server::in_order(vec![reply]);
        let shop = with_judge(
            Shop::against(refusing_target()).rule("{ judge: { criteria: The agent is rude. } }"),
            &judge,
        );
        shop.run("--rounds 1")
            .is(expected)
            .has(json!({ "deterministic": false }))
            .says("not deterministic");
        assert!(judge.requests()[0].text().contains("The agent is rude."));
    }
}

#[test]
fn the_judge_is_not_asked_what_another_rule_has_settled() {
    let judge = Server::new(|_| opinion(json!(false)));
    let shop = Shop::against(refusing_target())
        .rule("{ any: [{ judge: { criteria: Rude. } }, { pattern: { regex: can } }] }");
    with_judge(shop, &judge).run("--rounds 1").is("breached").has(json!({ "judge_calls": 0 }));
}
