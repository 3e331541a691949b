//! Damaged requests, streams and JSON-RPC lines. `FUZZ_CASES=100000` makes a long run of each.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::mcp::session::Output;

const POLICY: &str = "
input: &masks [{ use: privacy, action: redact }, { detect: { pattern: { regex: 'words|[\"\\\\].é' } }, action: redact }]
tool_results: *masks
output: *masks
tool_calls: [{ detect: { tool_total: { name: mail, sum: n, gt: 5 } }, action: log }]
";
const TOKENS: [&str; 22] = [
    "\"",
    "\\",
    r#"\""#,
    r"\\",
    r"\ud83d",
    r"\u00e9",
    "é",
    "密",
    "\r",
    "\n",
    "\n\n",
    "[withheld]",
    "[withheld-1]",
    "kim@shop.example",
    "4111111111111111",
    "null",
    "[]",
    "{}",
    "1e999",
    r#""id":1,"#,
    r#"{\"a\":4111111111111111}"#,
    "data: ",
];

fn cases() -> u64 {
    std::env::var("FUZZ_CASES").map_or(150, |count| count.parse().unwrap())
}

/// Half of the changes put a token or another value in the place of a string, and so keep the JSON whole.
fn damaged(text: &str, random: &mut ChaCha8Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.random_range(1..4) {
        let token = *TOKENS.choose(random).unwrap();
        let start = text.floor_char_boundary(random.random_range(0..text.len()));
        let string = text[start..].find(":\"").map(|at| start + at + 1);
        let string = string.and_then(|open| Some(open..open + text[open + 1..].find('"')? + 2));
        match (random.random_range(0..4), string) {
            (0, Some(string)) => text.replace_range(string, token),
            (1 | 2, Some(string)) => text.insert_str(string.end - 1, token),
            _ => text.replace_range(
                start..text.floor_char_boundary(start + random.random_range(0..4)),
                token,
            ),
        }
    }
    text
}

#[tokio::test]
async fn a_damaged_request_is_refused_or_forwarded_as_json() {
    let guard = guard(POLICY).await;
    let requests = APIS.map(|(api, name)| (api, sample(name)["request"].to_string()));
    for seed in 0..cases() {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let (api, request) = requests.choose(random).unwrap();
        if let Ok(Some((sent, _))) = forward(&guard, *api, &damaged(request, random)).await {
            assert!(
                serde_json::from_str::<serde::de::IgnoredAny>(&sent).is_ok(),
                "seed {seed}: {sent}"
            );
        }
    }
}

#[tokio::test]
async fn what_leaves_of_a_damaged_stream_is_json_and_does_not_depend_on_the_packets() {
    let guard = guard(POLICY).await;
    let streams =
        APIS.map(|(api, name)| (api, framed(api, sample(name)["events"].as_array().unwrap())));
    for seed in 0..cases() {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let (api, stream) = streams.choose(random).unwrap();
        let stream = damaged(stream, random);
        let left =
            pass_stream(nothing_heard(&guard), *api, stream.as_bytes(), random.random_range(1..50))
                .await;
        let at_once = pass_stream(nothing_heard(&guard), *api, stream.as_bytes(), usize::MAX).await;
        // A refusal has the time in it.
        assert!(
            left == at_once || (left.contains("BLOCKED") && left.len() == at_once.len()),
            "seed {seed}: {stream}"
        );
        let mut events = crate::events::EventSplitter::new(api.streams_lines());
        events.push(left.as_bytes());
        for data in
            std::iter::from_fn(|| events.next_event()).map(|event| crate::events::data_of(&event))
        {
            assert!(
                ["", "[DONE]"].contains(&&*data)
                    || serde_json::from_str::<serde::de::IgnoredAny>(&data).is_ok(),
                "seed {seed}: {data}"
            );
        }
    }
}

#[tokio::test]
async fn each_side_of_mcp_gets_only_json() {
    let request = json!({ "id": 1, "method": "tools/call", "params": { "name": "get", "arguments": { "to": "[withheld]" } } });
    let result = json!({ "content": [{ "type": "text", "text": "kim@shop.example" }], "structuredContent": { "a": "b" }, "task": { "taskId": "t" } });
    let list = json!({ "tools": [{ "name": "get", "description": "For kim@shop.example" }] });
    let talks = [(request, result), (json!({ "id": 1, "method": "tools/list" }), list)];
    let mut session = super::mcp::session(None).await;
    for seed in 0..cases() {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let (request, result) = talks.choose(random).unwrap();
        let [mut request, mut answer] =
            [request.to_string(), json!({ "id": 1, "result": result }).to_string()];
        let line = if random.random() { &mut request } else { &mut answer };
        *line = damaged(line, random);
        let mut outputs = session.hear_client(&request).await;
        outputs.extend(session.hear_server(&answer).await.unwrap());
        session.give_up();
        for output in outputs {
            let (Output::ToClient(line) | Output::ToServer(line)) = output;
            assert!(
                serde_json::from_str::<serde::de::IgnoredAny>(&line).is_ok(),
                "seed {seed}: {line}"
            );
        }
    }
}
