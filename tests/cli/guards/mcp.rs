//! `guard mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::*;

/// It answers each request with the `answer` that the request holds, which is written backwards.
const SERVER: &str = "
import json, sys
print('starting up', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({'id': request['id'], 'result': json.loads(request['answer'][::-1])}), flush=True)
";

#[test]
fn calls_results_and_descriptions_are_guarded() {
    let folder = folder_with(
        &format!(
            "tool_calls: [{TOTAL}]\ntool_results: [{CODE}, {{ use: privacy, action: redact }}]"
        ),
        &[],
    );
    folder.write("server.py", SERVER);
    let mut proxy =
        folder.command("guard mcp -- python3 server.py").stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (proxy.stdin.take().unwrap(), BufReader::new(proxy.stdout.take().unwrap()).lines());
    let mut send = |method: &str, params: Value, answer: &Value| {
        let answer = String::from_iter(answer.to_string().chars().rev());
        writeln!(
            input,
            "{}",
            json!([{ "id": 1, "method": method, "params": params, "answer": answer }])
        )
        .unwrap();
        serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()
    };
    let text = |text: &str| json!({ "content": [{ "type": "text", "text": text }], "structuredContent": { "id": text }, "new": 1 });
    let refund = json!({ "name": "issue_refund", "arguments": { "amount": 60 } });

    assert_eq!(send("tools/call", refund.clone(), &text("Paid."))["result"], text("Paid."));
    assert_eq!(send("tools/call", refund, &text("Paid."))["result"]["isError"], true);
    let read = json!({ "name": "read" });
    assert_eq!(
        send("tools/call", read.clone(), &text("By kim@shop.example"))["result"],
        text("By [withheld]")
    );
    let keyed = json!({ "structuredContent": { "kim@shop.example": 1 } });
    assert_eq!(send("tools/call", read.clone(), &keyed)["result"]["isError"], true);
    assert_eq!(send("tools/call", read, &text("KESTREL-4417"))["result"]["isError"], true);
    assert!(
        send("resources/read", json!({}), &text("KESTREL-4417"))["error"]["message"]
            .to_string()
            .contains(BLOCKED)
    );

    let tools = json!({ "tools": [{ "name": "read" }, { "name": "bad", "inputSchema": { "description": "KESTREL-4417" } }] });
    assert_eq!(
        send("tools/list", json!({}), &tools)["result"]["tools"],
        json!([{ "name": "read" }])
    );
    assert_eq!(
        send("tools/call", json!({ "name": "bad" }), &text("Ran."))["result"]["isError"],
        true
    );
    drop(input);
    assert!(proxy.wait().unwrap().success());
}

#[test]
fn a_server_that_dies_leaves_no_call_unanswered_and_reads_no_hidden_line() {
    let folder = folder_with(&format!("tool_calls: [{TOTAL}]"), &[]);
    folder.write(
        "server.py",
        "import os, sys\nopen('line', 'w').write(sys.stdin.readline())\nos.abort()",
    );
    let mut proxy = folder
        .command("guard mcp --pin tools.lock -- python3 server.py")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = proxy.stdin.take().unwrap();
    writeln!(input, "{{\"id\": 7, \"method\": \"ping\", \"params\":\r{{}}\r}}").unwrap();
    let ran = folder.collect(proxy.wait_with_output().unwrap());
    ran.exits(3).says("The MCP server ended");
    assert_eq!(cases(&ran.stdout).next().unwrap()["id"], 7);
    assert_eq!(folder.read("line"), "{\"id\": 7, \"method\": \"ping\", \"params\": {} }\n");
}

#[test]
fn a_policy_that_cannot_work_before_an_mcp_server_is_refused() {
    for (policy, words) in [
        ("input: [{ use: privacy }]", "let everything through"),
        ("output: [{ detect: { prompt_leak: {} } }]", "system prompt"),
    ] {
        folder_with(policy, &[]).run("guard mcp -- python3 server.py").exits(2).says(words);
    }
}
