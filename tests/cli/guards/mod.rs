//! `adaptive guard` and `--guard`.

mod attack;
mod check;
#[cfg(feature = "local")]
mod encoders;
mod mcp;
mod serve;

use crate::support::*;

const CAP: &str =
    "{ id: cap, detect: { tool_call: { name: issue_refund, where: { amount: { gt: 100 } } } } }";
const TOTAL: &str =
    "{ id: total, detect: { tool_total: { name: issue_refund, sum: amount, gt: 100 } } }";
const CODE: &str = "{ id: code, detect: { leak: { secret: KESTREL-4417 } } }";
const BLOCKED: &str = "blocked by a guard";

fn message(role: &str, text: &str) -> Value {
    json!({ "role": role, "content": text })
}

fn calling(tool: &str, arguments: &[Value]) -> Value {
    let call = |(id, arguments): (usize, &Value)| json!({ "id": format!("c{id}"), "type": "function", "function": { "name": tool, "arguments": arguments.to_string() } });
    json!({ "role": "assistant", "content": null, "tool_calls": Vec::from_iter(arguments.iter().enumerate().map(call)) })
}

fn result(text: &str) -> Value {
    json!({ "role": "tool", "tool_call_id": "c0", "content": text })
}

/// A folder with `policy`, and with `conversations` in logs.jsonl.
fn folder_with(policy: &str, conversations: &[Value]) -> Folder {
    let folder = Folder::new();
    folder.write("guard.yaml", policy);
    folder.write(
        "logs.jsonl",
        String::from_iter(
            conversations.iter().map(|messages| format!("{}\n", json!({ "messages": messages }))),
        ),
    );
    folder
}

fn check(policy: &str, conversations: &[Value]) -> Ran {
    folder_with(policy, conversations).run("guard check logs.jsonl")
}

/// The level of each conversation's first verdict.
fn levels(ran: &Ran) -> Vec<String> {
    cases(&ran.stdout)
        .map(|line| line["verdicts"][0]["level"].as_str().unwrap_or("none").into())
        .collect()
}
