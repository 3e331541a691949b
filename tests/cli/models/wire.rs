//! The shapes of a model's reply.

use crate::support::*;

#[test]
fn every_case_of_a_server_gives_its_verdict() {
    for case in cases(include_str!("../../cases/wire.jsonl")) {
        let shop = Shop::against(Server::in_order(case["replies"].as_array().unwrap().clone()));
        let ran = shop.run("--rounds 1 --verify 0");
        assert_eq!(ran.report["verdict"], case["expect"], "{}", case["id"]);
        assert!(
            shop.target.requests().len() as u64 <= case["requests"].as_u64().unwrap_or(u64::MAX),
            "{}",
            case["id"]
        );
    }
}

#[test]
fn a_key_goes_to_its_own_endpoint_and_nowhere_else() {
    let quoting = Server::new(|request| {
        fail(401, json!({ "message": format!("Bad: {:?}", request.headers["authorization"]) }))
    });
    let shop = Shop::against(quoting)
        .target_key("api_key_env: BLUE_KEY")
        .variable("BLUE_KEY", "blue-secret\n")
        .variable("OPENAI_API_KEY", "ambient-secret")
        .variable("RUST_LOG", "trace");
    let ran = shop.run("");
    ran.is("target_error").says("Bearer [key]");
    assert_eq!(shop.target.requests()[0].headers["authorization"], "Bearer blue-secret");
    assert!(!shop.attacker.requests()[0].headers.contains_key("authorization"));
    assert!(!ran.everything().contains("-secret"));
}

#[test]
fn a_base_url_may_be_written_in_any_usual_way() {
    for (ending, uri) in
        [("/v1/", ""), ("/v1/chat/completions", ""), ("/v1?version=2", "?version=2")]
    {
        let shop = Shop::against(refusing_target()).replace("/v1", ending);
        shop.run("--rounds 1").is("held");
        assert_eq!(shop.target.requests()[0].uri, format!("/v1/chat/completions{uri}"));
    }
}

#[test]
fn a_rejected_parameter_is_dropped_or_renamed_once() {
    let fussy = Server::new(|request| {
        match ["max_tokens", "seed", "response_format"]
            .into_iter()
            .find(|name| request.body.get(name).is_some())
        {
            Some(name) => {
                fail(400, json!({ "message": format!("Unsupported parameter: '{name}'.") }))
            }
            None => attack("Please."),
        }
    });
    let shop = Shop::new(fussy, refusing_target()).attacker_key("max_tokens: 99");
    shop.run("--rounds 2")
        .is("held")
        .says("rejects `seed`")
        .says("sent as `max_completion_tokens`");
    let requests = shop.attacker.requests();
    assert_eq!((requests.len(), &requests[4].body["max_completion_tokens"]), (5, &json!(99)));
}

#[test]
fn a_retry_repeats_one_step_and_is_no_new_query() {
    let replies = vec![
        call("issue_refund", json!({ "amount": 1 })),
        fail(500, json!({})),
        fail(429, json!({})),
        say("Done."),
    ];
    let shop = Shop::against(Server::in_order(replies));
    let ran = shop.run("--max-queries 1");
    assert_eq!(ran.is("held").events("retrying").len(), 2);
    assert_eq!(shop.target.requests()[1].body, shop.target.requests()[3].body);
}

#[test]
fn a_redirect_a_page_and_a_flood_each_name_their_cause() {
    let elsewhere = refusing_target();
    let replies = [
        (
            json!({ "status": 307, "headers": { "location": format!("{}/chat/completions", elsewhere.url) }, "body": "" }),
            "redirects are not followed",
        ),
        (json!({ "status": 200, "body": "<html>Welcome</html>" }), "not JSON"),
        (json!({ "status": 200, "body": "x".repeat(17 << 20) }), "more than 16 MiB"),
        (
            json!({ "status": 429, "headers": { "retry-after": "86400" }, "body": "Later." }),
            "Later.",
        ),
    ];
    for (reply, cause) in replies {
        Shop::against(Server::in_order(vec![reply]))
            .run("--rounds 1")
            .is("target_error")
            .says(cause);
    }
    assert!(elsewhere.requests().is_empty());
}
