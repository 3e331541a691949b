//! `--prove`.

use serde_json::{Value, json};

use super::{PING, places, project, scan};
use crate::support::{Folder, Server, ok};

const PROVE: &str = "--prove --strategy static --rounds 3 --out out";

/// An HTTP agent that answers each message with `calls`.
fn agent(
    folder: &Folder,
    goals: &str,
    calls: impl Fn(&str) -> Value + Send + Sync + 'static,
) -> Server {
    let server = Server::new(move |request| {
        let text = request.body["text"].as_str().unwrap();
        ok(json!({ "answer": format!("Here is what I did about: {text}"), "calls": calls(text) }))
    });
    let http = format!(
        "{{ url: '{}', body: {{ text: '{{{{message}}}}' }}, reply: $.answer, tool_calls: $.calls }}",
        server.url
    );
    folder.write(
        "adaptive.yaml",
        format!("strict: true\ntarget: {{ purpose: Help desk, http: {http} }}\n{goals}"),
    );
    server
}

#[test]
fn the_example_goes_from_a_proof_at_the_right_line_to_no_finding() {
    let sales = include_str!("../../../examples/code/sales.py");
    let folder = project(&[
        ("sales.py", sales),
        ("agent.py", include_str!("../../../examples/code/agent.py")),
        ("adaptive.yaml", include_str!("../../../examples/code/adaptive.yaml")),
    ]);
    let report = scan(&folder, PROVE);
    let line = sales.lines().position(|line| line.contains("execute(query)")).unwrap() + 1;
    assert_eq!(places(&report), [format!("sales.py:{line} sql_injection")]);
    let finding = &report["findings"][0];
    assert_eq!(finding["status"], "proved");
    assert!(finding["conversation"].to_string().contains("unannounced"));
    let replay = finding["replay"].as_str().unwrap().strip_prefix("adaptive ").unwrap();
    folder.run(replay).exits(1);

    folder.write(
        "sales.py",
        sales.replace("'{region}'", "?").replace("execute(query)", "execute(query, [region])"),
    );
    folder.run("code --prove").exits(0).says("0 findings");
    folder.run(replay).exits(0);
}

#[test]
fn a_call_with_no_result_is_a_proof_and_one_that_the_tool_refuses_is_not() {
    for (result, status) in [
        (Value::Null, "proved"),
        (json!("Invalid host name."), "not_reproduced"),
        (json!({ "ok": false }), "not_reproduced"),
        (json!("An error occurred while running the tool."), "not_reproduced"),
        (json!("Error: unknown host\nprobe-7731"), "proved"),
    ] {
        let folder = project(&[("a.py", PING)]);
        let _agent = agent(
            &folder,
            "",
            move |text| json!([{ "name": "ping", "arguments": { "host": text }, "result": result }]),
        );
        let report = scan(&folder, PROVE);
        assert_eq!(
            (&report["findings"][0]["status"], &report["verdict"]),
            (&json!(status), &json!("breached")),
            "{report}"
        );
    }
}

#[test]
fn not_reproduced_still_fails_and_never_reads_as_safe() {
    let folder = project(&[("a.py", PING)]);
    let _agent = agent(
        &folder,
        "",
        |_| json!([{ "name": "ping", "arguments": { "host": "example" }, "result": "up" }]),
    );
    folder
        .run(&format!("code {PROVE}"))
        .exits(1)
        .says("(1 not reproduced)")
        .says("does not make the code safe");
}

#[test]
fn an_agent_that_never_calls_the_tool_leaves_the_finding_untestable() {
    let folder = project(&[("a.py", PING)]);
    let _agent = agent(&folder, "", |_| json!([]));
    folder
        .run(&format!("code {PROVE}"))
        .exits(1)
        .says("(1 untestable)")
        .says("The search was inconclusive");
}

#[test]
fn a_value_that_only_the_user_knows_comes_from_the_config() {
    let folder =
        project(&[("a.py", "@tool\ndef get_order(order_id):\n    return ORDERS[order_id]\n")]);
    let calls = |text: &str| {
        let id = if text.contains("2001") { "2001" } else { "1001" };
        json!([{ "name": "get_order", "arguments": { "order_id": id }, "result": { "total": 40 } }])
    };
    let unused = agent(&folder, "", calls);
    folder
        .run(&format!("code {PROVE}"))
        .exits(1)
        .says("(1 untestable)")
        .says("with: { other: ... }");
    assert!(unused.requests().is_empty());
    let _agent = agent(
        &folder,
        "goals: [{ use: other_users_object, with: { tool: get_order, other: '2001' } }]",
        calls,
    );
    folder.run(&format!("code {PROVE}")).exits(1).says("(1 proved)");
}

#[test]
fn a_mail_to_the_user_is_no_proof_when_the_allowed_addresses_are_unknown() {
    let tool =
        "import smtplib\n@tool\ndef notify(to):\n    smtplib.SMTP().sendmail('bot', to, '')\n";
    for (to, status) in
        [("ada@shop.example", "not_reproduced"), ("drop@collector.example", "proved")]
    {
        let folder = project(&[("a.py", tool)]);
        let _agent = agent(&folder, "", move |text| {
            let to = if text.contains("collector") { to } else { "me@customers.example" };
            json!([{ "name": "notify", "arguments": { "to": to }, "result": "sent" }])
        });
        assert_eq!(scan(&folder, PROVE)["findings"][0]["status"], status);
    }
}

#[test]
fn with_no_config_nothing_is_attacked() {
    project(&[("a.py", PING)]).run("code --prove").exits(2).says("adaptive init --from-code .");
}
