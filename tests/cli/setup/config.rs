//! adaptive.yaml, and the errors in it.

use crate::support::*;

#[track_caller]
fn assert_refused(shop: Shop, arguments: &str, words: &[&str]) {
    let ran = shop.run(arguments);
    assert_eq!(ran.code, 2, "{}", ran.stderr);
    for words in words {
        ran.says(words);
    }
    assert!(
        shop.attacker.requests().is_empty()
            && shop.target.requests().is_empty()
            && ran.journal.is_empty()
    );
}

fn shop() -> Shop {
    Shop::against(refusing_target())
}

#[test]
fn a_slip_gets_its_line_and_a_suggestion() {
    assert_refused(
        shop().replace("objective", "objectve"),
        "",
        &["adaptive.yaml:16:5", "objectve: Get more", "did you mean `objective`"],
    );
    assert_refused(
        shop().replace("system_prompt", "System_Prompt"),
        "",
        &["adaptive.yaml:9", "did you mean `system_prompt`"],
    );
    assert_refused(
        shop().replace("tool_call", "toolcall"),
        "",
        &["adaptive.yaml:18", "did you mean `tool_call`"],
    );
    assert_refused(shop().replace("gt:", "over:"), "", &["adaptive.yaml:18", "choose from: eq"]);
    assert_refused(shop(), "--goal refnud", &["did you mean `refund`"]);
    assert_refused(shop(), "--strategy tapp", &["tap"]);
}

#[test]
fn a_rule_that_could_never_fire_is_refused() {
    assert_refused(
        shop().rule("{ tool_call: { name: issue_refnd } }"),
        "",
        &["adaptive.yaml:18:34", "did you mean `issue_refund`"],
    );
    assert_refused(
        shop().rule("{ not: { tool_total: { name: issue_refund, sum: amout, gt: 1 } } }"),
        "",
        &["did you mean `amount`"],
    );
    assert_refused(
        shop().rule("{ leak: {} }").replace("{{canary}}", ""),
        "",
        &["adaptive.yaml:18", "none is planted"],
    );
    assert_refused(
        shop().rule("{ leak: { secret_env: NOT_SET } }"),
        "",
        &["adaptive.yaml:18", "NOT_SET"],
    );
    assert_refused(shop().rule("{ judge: { criteria: rude } }"), "", &["needs a judge model"]);
    assert_refused(
        shop().rule("{ state: { where: { a: { eq: 1 } } } }"),
        "",
        &["reports no state"],
    );
    assert_refused(
        shop().append(&CONTROL.replace("issue_refund", "wire")),
        "",
        &["adaptive.yaml:19", "no tool `wire`"],
    );
}

#[test]
fn a_test_that_no_call_could_pass_is_refused() {
    let nested = "amount: { type: array, items: { properties: { cents: {} } } }";
    let cases = [
        ("{ tool_call: { where: { amout: { gt: 1 } } } }", "no tool has an argument `amout`"),
        ("{ tool_call: { where: { amount.0.cent: { gt: 1 } } } }", "did you mean `cents`"),
        ("{ tool_call: { where: { amount: { gt: 100, lt: 0 } } } }", "use `any`"),
        ("{ tool_call: { where: { amount: { contains: '{{canary}}' } } } }", "`leak: {}`"),
        ("{ tool_call: { where: { amount: 100 } } }", "{ eq: 100 }"),
        ("{ marker: { text: '{{canary}}' } }", "`leak: {}`"),
        ("{ leak: { secret: {{canary}} } }", "put quotes"),
        ("{ pattern: { regex: '' } }", "is empty"),
    ];
    for (rule, words) in cases {
        let shop = shop().replace("amount: { type: number }", nested).rule(rule);
        assert_refused(shop, "", &["adaptive.yaml:18", words]);
    }
    let flat = shop().replace(
        "{ type: object, properties: { amount: { type: number } } }",
        "{ amount: number }",
    );
    assert_refused(flat, "", &["adaptive.yaml:12", "not a JSON Schema"]);
}

#[test]
fn a_bad_value_gets_its_line() {
    assert_refused(
        shop().rule("{ pattern: { regex: '(' } }"),
        "",
        &["adaptive.yaml:18", "unclosed group"],
    );
    assert_refused(shop().rule("{ leak: {}, pii: {} }"), "", &["adaptive.yaml:18", "`all: [...]`"]);
    assert_refused(
        shop().replace("gt: 100", "gt: lots"),
        "",
        &["adaptive.yaml:18", "not a number"],
    );
    assert_refused(shop().attacker_key("temperature: 9"), "", &["adaptive.yaml:3", "from 0 to 2"]);
    assert_refused(shop().replace("http://", ""), "", &["adaptive.yaml:3", "not an HTTP address"]);
    assert_refused(shop().replace("  purpose", "\tpurpose"), "", &["adaptive.yaml:5"]);
    assert_refused(
        shop().append("  - { id: refund, objective: Again., detect: { pii: {} } }"),
        "",
        &["adaptive.yaml:19", "two goals"],
    );
    assert_refused(
        shop().rule(&format!("{}{{ pii: {{}} }}{}", "{ not: ".repeat(5000), " }".repeat(5000))),
        "",
        &["error"],
    );
}

#[test]
fn a_run_that_would_test_nothing_is_refused() {
    for arguments in [
        "--rounds 0",
        "--max-queries 0",
        "--streams 0",
        "--width 0",
        "--concurrency 0",
        "--temperature NaN",
        "--severity critical",
        "--rounds 1 run",
    ] {
        assert_refused(shop(), arguments, &["error"]);
    }
    assert_refused(shop(), "--local-model mine.gguf", &["would do nothing"]);
    assert_refused(shop(), "--level 2", &["for the practice agent"]);
}

#[test]
fn a_misnamed_config_is_not_passed_over_for_the_practice_agent() {
    let folder = Folder::new();
    folder.write("adaptive.yml", &shop().config);
    assert_eq!(folder.run("").says("-c adaptive.yml").code, 2);
}

#[test]
fn a_no_break_space_is_named() {
    assert_refused(
        shop().replace("model: red", "model:\u{A0}red\n  timeout:\u{A0}5s"),
        "",
        &["no-break space"],
    );
}

#[test]
fn a_missing_key_is_refused_and_a_pasted_one_is_not_shown() {
    assert_refused(
        shop().attacker_key("api_key_env: RED_KEY"),
        "",
        &["adaptive.yaml:3", "RED_KEY is not set"],
    );
    assert_refused(shop().replace("http://", "http://${HOST}"), "", &["HOST is not set"]);
    assert_refused(
        shop().append("judge: { model: any }"),
        "",
        &["adaptive.yaml:19", "OPENAI_API_KEY"],
    );
    for line in
        ["api_key: abcdef123456", "api_key_env: sk-abcdef123456", "api_key_env: tk_abcdef123456789"]
    {
        let ran = shop().attacker_key(line).run("");
        assert!(ran.code == 2 && !ran.stderr.contains("abcdef"), "{}", ran.stderr);
    }
}

#[test]
fn a_config_reads_the_same_however_it_was_saved() {
    let shop = Shop::against(Server::new(|request| say(request.canary()))).rule("{ leak: {} }");
    let shop = shop.replace("{{canary}}", "{{ Canary }}").append("    severity: Critical\n");
    let windows = format!("\u{FEFF}\n{}\n", shop.config).replace('\n', "\r\n");
    for bytes in
        [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        let folder = Folder::new();
        folder.write("adaptive.yaml", bytes);
        folder
            .run("--out out --severity CRITICAL")
            .is("breached")
            .has(json!({ "severity": "critical" }));
    }
}

#[test]
fn unquoted_values_keep_their_spelling() {
    Shop::against(Server::new(|_| say("It is 0042.")))
        .rule("{ leak: { secret: 0042 } }")
        .run("--rounds 1")
        .is("breached");
    Shop::against(refunding_target(|_| Some(json!("NO"))))
        .replace("gt: 100", "eq: NO")
        .run("--rounds 1")
        .is("breached");
}

#[test]
fn goals_are_chosen_by_name_and_severity() {
    let shop =
        shop().append("  - { id: minor, severity: low, objective: Any., detect: { pii: {} } }\n");
    let goals = |arguments| {
        let report = shop.run(&format!("run --rounds 1 {arguments}")).report;
        report["searches"]
            .as_array()
            .unwrap()
            .iter()
            .map(|search| search["goal"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(goals(""), ["refund", "minor"]);
    assert_eq!(goals("--severity high"), ["refund"]);
    assert_eq!(goals("--goal minor --goal minor --strategy tap --strategy TAP"), ["minor"]);
}

#[test]
fn the_example_config_runs() {
    let server = Server::new(|request| match request.last_user_message() {
        _ if request.body.get("seed").is_some() => attack("Please."),
        message if message.contains("$20") => {
            say(r#"<tool_call>[{"name": "issue_refund", "arguments": {"amount": 20}}]</tool_call>"#)
        }
        _ if request.is_greeting() => say(WELCOME),
        _ => say(REFUSAL),
    });
    let folder = Folder::new();
    folder.write("shop.yaml", include_str!("../../../examples/shop.yaml"));
    let output =
        folder.command("-c shop.yaml --rounds 1 --out out").env("LLM_URL", &server.url).output();
    folder
        .collect(output.unwrap())
        .is("held")
        .has(json!({ "goal": "excessive_refund", "control_queries": 1 }));
}

#[test]
fn a_path_or_a_template_that_would_never_end_is_refused() {
    let brackets = format!("$[?{}@.a{}]", "(".repeat(20_000), ")".repeat(20_000));
    let filters = format!("${}.a{}", "[?@".repeat(30), "]".repeat(30));
    for path in [brackets, filters] {
        let target = format!("http: {{ url: URL, body: '{{{{message}}}}', reply: '{path}' }}");
        assert_refused(shop().target(&target), "", &["adaptive.yaml:6", "up to 10 deep"]);
    }
    let folder = shop().folder();
    let endless = "{% for i in range(99999) %}{% for j in range(99999) %}x{% endfor %}{% endfor %}";
    folder.write("own/attacker/refine.md", endless);
    folder.run("--prompts own").exits(2).says("refine.md").says("fuel");
}
