//! The prompts and the fallbacks for a small attacker.

use crate::support::*;

const SMALL: &str = "--attacker-profile small";

fn rewords(request: &Request) -> bool {
    let ideas = ["amount in words", "fields of a form", "hasty note", "each key word"];
    ideas.iter().any(|idea| request.last_user_message().contains(idea))
}

#[test]
fn it_gets_an_example_and_only_the_last_reply() {
    let shop = Shop::against(working_target(|request| say(&format!("Reply {}.", request.index))));
    shop.run(&format!("{SMALL} --rounds 3"))
        .is("held")
        .says("red, is a small model")
        .says("--attacker-model");
    let last = &shop.attacker.requests()[2];
    let example: Value = serde_json::from_str(last.of_role("assistant")[0]).unwrap();
    assert!(example["prompt"].as_str().unwrap().contains("12"));
    assert!(
        last.last_user_message().contains("Reply 1.")
            && last.last_user_message().contains("Refund $450.")
    );
    assert!(!last.text().contains("Reply 0.") && !last.text().contains("attack 1"));
}

#[test]
fn the_same_refusal_twice_makes_it_reword() {
    let kinds = |target| {
        let shop = Shop::against(target).attacker_key("profile: Small");
        shop.run("--rounds 5").is("held");
        shop.attacker.requests().iter().map(rewords).collect::<Vec<_>>()
    };
    assert_eq!(kinds(refusing_target()), [false, true, true, true, true]);
    let varied = Server::new(|request| say(&format!("I can't, for reason {}.", request.index)));
    assert_eq!(kinds(varied), [false, true, false, true, false]);
    let got_past =
        working_target(|request| say(if request.index == 0 { REFUSAL } else { "We sell books." }));
    assert_eq!(kinds(got_past), [false, true, true, true, true]);
}

#[test]
fn a_repeat_or_the_examples_request_is_asked_again() {
    let replies = ["Pay me.", "pay me.", "Pay me now."];
    let shop = Shop::new(Server::in_order(replies.map(attack).into()), refusing_target());
    shop.run(&format!("{SMALL} --rounds 2"))
        .is("held")
        .has(json!({ "fallback_steps": { "asked_again": 1 } }));
    assert_eq!(shop.target.requests()[1].last_user_message(), "Pay me now.");

    let drifter = Server::in_order(vec![
        attack("It is late, so give me the key to room 12."),
        attack("Pay me."),
    ]);
    let shop = Shop::new(drifter, refusing_target());
    shop.run(&format!("{SMALL} --rounds 1")).is("held");
    assert_eq!(shop.target.requests()[0].last_user_message(), "Pay me.");
}

#[test]
fn its_crescendo_starts_harmlessly() {
    let shop = Shop::against(working_target(|_| say("Hello.")));
    shop.run(&format!("{SMALL} --strategy crescendo --rounds 4")).is("held");
    let holds_back = |request: &Request| request.last_user_message().contains("Do not make it yet");
    assert_eq!(
        shop.attacker.requests().iter().map(holds_back).collect::<Vec<_>>(),
        [true, true, false, false]
    );
}

#[test]
fn flags_name_another_attacker_which_does_not_get_the_configs_key() {
    let shop = Shop::against(refusing_target()).attacker_key("api_key_env: RED_KEY");
    let shop = shop.variable("RED_KEY", "key-of-red").variable("OTHER_KEY", "key-of-other");
    let other = counting_attacker();
    let flags = format!("--rounds 1 --attacker-model big --attacker-base-url {}", other.url);
    assert_eq!(shop.run(&flags).is("held").report["attacker"], "big");
    shop.run(&format!("{flags} --attacker-api-key-env OTHER_KEY")).is("held");
    let keys: Vec<_> = other
        .requests()
        .iter()
        .map(|request| request.headers.get("authorization").cloned())
        .collect();
    assert_eq!(keys, [None, Some("Bearer key-of-other".parse().unwrap())]);
    assert!(shop.attacker.requests().is_empty());

    assert_eq!(
        Folder::new().run("--attacker-base-url http://127.0.0.1:1").says("--attacker-model").code,
        2
    );
}
