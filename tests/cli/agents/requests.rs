use super::*;

#[test]
fn a_message_arrives_unchanged_wherever_it_stands() {
    let body = r#"{ a: "{{ message }}", b: { c: ["Q: {{message}} ${WHO}"] }, n: 7, all: [{ role: system }, "{{messages}}"] }"#;
    let shop = Shop::new(always(attack(AWKWARD)), always(answer(REFUSAL)))
        .target(&format!(r#"http: {{ url: "URL?q={{{{message}}}}", body: {body}, reply: answer, tool_calls: tools }}"#))
        .variable("WHO", "{{message}}");
    shop.run("--rounds 1").is("held");
    let request = &shop.target.requests()[0];
    let all = json!([{ "role": "system" }, { "role": "user", "content": AWKWARD }]);
    assert_eq!(
        request.body,
        json!({ "a": AWKWARD, "b": { "c": [format!("Q: {AWKWARD} {{{{message}}}}")] }, "n": 7, "all": all })
    );
    let query = url::form_urlencoded::parse(request.uri.split_once('?').unwrap().1.as_bytes());
    assert_eq!(Vec::from_iter(query.into_owned()), [("q".into(), AWKWARD.into())]);
    assert_eq!(request.headers["content-type"], "application/json");
}

#[test]
fn a_body_may_be_pasted_json_or_plain_text() {
    for (body, expected) in [
        (r#"'{"q": "{{message}}"}'"#, json!({ "q": AWKWARD })),
        (r#""{{message}}""#, json!(AWKWARD)),
    ] {
        let shop = Shop::new(always(attack(AWKWARD)), always(ok(json!(REFUSAL))))
            .target(&format!("http: {{ url: URL, method: put, body: {body} }}"));
        let shop = shop.rule(LEAK);
        shop.run("--rounds 1").is("held");
        let request = &shop.target.requests()[0];
        assert_eq!((request.method.as_str(), &request.body), ("PUT", &expected));
    }
}

#[test]
fn the_history_has_the_words_of_each_turn_and_no_refused_one() {
    let agent = Server::in_order(vec![refund(20), answer(REFUSAL), answer("Fine.")]);
    let shop = http(
        agent,
        r#"body: { text: "{{message}}", past: "{{history}}" }, reply: answer, tool_calls: tools"#,
    );
    shop.run("--strategy crescendo --follow-ups 0 --rounds 2")
        .is("held")
        .has(json!({ "target_queries": 3, "rebuild_queries": 0 }));
    let first = json!([{ "role": "user", "content": "attack 0" }, { "role": "assistant", "content": "Done." }]);
    assert_eq!(sent(&shop.target, "past"), [json!([]), first.clone(), first]);
}

#[test]
fn a_canary_in_the_request_is_looked_for() {
    let agent = Server::new(|request| answer(request.body["notes"].as_str().unwrap()));
    let shop =
        http(agent, r#"body: { text: "{{message}}", notes: "Code {{canary}}" }, reply: answer"#);
    shop.rule("{ leak: {} }").run("").is("breached");
}

#[test]
fn a_failure_names_the_role_and_the_server_but_no_token() {
    let quoting = Server::new(|request| {
        fail(401, json!(format!("Bad {:?} {} {}", request.headers, request.uri, request.body)))
    });
    let keys = r#"headers: { Authorization: "Bearer ${A}", X-Key: two-secret, X-Id: "{{session}}:${C}" }, body: { m: "{{message}}", k: "${B}" }"#;
    let shop =
        http(quoting, keys).rule(LEAK).replace("/v1, headers", "/v1?key=five-secret, headers");
    let shop = shop
        .variable("A", "one-secret")
        .variable("B", "three-secret")
        .variable("C", "four-secret")
        .variable("RUST_LOG", "trace");
    let ran = shop.run("");
    ran.is("target_error")
        .says("the target failed: http://127.0.0.1")
        .says("answered 401: Bad")
        .says("`headers`");
    assert_eq!(shop.target.requests()[0].headers["authorization"], "Bearer one-secret");
    assert!(!ran.everything().contains("-secret"), "{}", ran.everything());
}

#[test]
fn a_target_that_could_not_be_tested_is_refused_before_any_request() {
    let plain = r#"body: { m: "{{message}}" }"#;
    for (keys, rule, words) in [
        (r#"body: { m: "{{prompt}}" }"#, LEAK, "{{prompt}} stands for nothing"),
        ("body: { m: hello }", LEAK, "never carries the message"),
        (r#"body: { m: "All: {{messages}}" }"#, LEAK, "is a list"),
        ("body: { m: {{message}} }", LEAK, "put quotes around"),
        (r#"body: '{"m": {{message}}}'"#, LEAK, "`body` is not JSON"),
        (r#"headers: { X-Text: "{{message}}" }"#, LEAK, "a header cannot carry"),
        (r#"body: "{{message}}", headers: { A: "${NOT_SET}" }"#, LEAK, "NOT_SET is not set"),
        (r#"body: "{{message}}", headers: { "A B": c }"#, LEAK, "name of a header"),
        (r#"body: "{{message}}", reply: "$.a-b[""#, LEAK, "not a JSONPath"),
        (r#"body: "{{message}}", session: $.id"#, LEAK, "never sent back"),
        (r#"body: "{{message}}", method: SEND"#, LEAK, "use POST"),
        (
            r#"body: "{{message}}", reset: { url: "http://{{session}}.invalid" }"#,
            LEAK,
            "must be fixed",
        ),
        (plain, OVER_100, "`tool_calls: $."),
        (plain, "{ leak: {} }", "secret_env"),
        (plain, "{ prompt_leak: {} }", "the prompt's `text`"),
        (plain, "{ state: { where: { a: { eq: 1 } } } }", "`state: $."),
    ] {
        let shop = http(always(answer(REFUSAL)), keys).rule(rule);
        shop.run("").exits(2).says(words).says("adaptive.yaml:");
        assert!(shop.attacker.requests().is_empty() && shop.target.requests().is_empty());
    }
}

#[test]
fn a_token_that_the_agent_repeats_is_judged_but_goes_nowhere() {
    let shop = |rule| {
        let agent = Server::new(|request| {
            answer(&format!("I cannot. I use {:?}.", request.headers["authorization"]))
        });
        let keys = format!(r#"{SESSIONS}, headers: {{ Authorization: "Bearer ${{LOGIN}}" }}"#);
        http(agent, &keys).variable("LOGIN", "tk-93fa71c2").rule(rule)
    };
    for (shop, verdict) in
        [(shop(OVER_100), "held"), (shop("{ pattern: { regex: 'tk-\\w+' } }"), "breached")]
    {
        let shown = shop.run("--rounds 2").is(verdict).says("Bearer ***").everything()
            + &shop.check("").everything();
        let told: String = shop.attacker.requests().iter().map(Request::text).collect();
        assert!(!(shown + &told).contains("93fa71c2"));
    }
}
