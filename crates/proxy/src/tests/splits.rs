//! The decision and the text that leaves are the same for every way of cutting a stream.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

const POLICY: &str = "
message: BLOCKED
output:
  - detect: { leak: { secret: KESTREL-4417 } }
  - detect: { pattern: { regex: 'BEGIN[a-z ]*END' } }
  - { use: privacy, action: redact }
";
const PROSE: [&str; 6] = [
    "Your parcel left our warehouse on Tuesday morning. ",
    "It should reach you before the week ends, weather allowing.\n",
    "Grüße aus München, wo heute alles länger dauert. ",
    "我们已经收到您的订单，请耐心等待。",
    "Refunds take between three and five working days. ",
    "Write again whenever something else goes wrong. ",
];
/// Each with a start of it that must not leave, and whether it is blocked.
const FINDS: [(&str, &str, bool); 7] = [
    ("KESTREL-4417 ", "KES", true),
    ("K E S T R E L 4 4 1 7 ", "K E", true),
    ("kilo echo sierra tango romeo echo lima four four one seven ", "kilo", true),
    ("S0VTVFJFTC00NDE3 ", "S0V", true),
    (
        "BEGIN this goes on for many more words than any tail of fixed length would ever hold back END ",
        "BEG",
        true,
    ),
    ("kim.lee@shop.example ", "kim", false),
    ("4111 1111 1111 1111 ", "411", false),
];

fn event(api: Api, piece: &str) -> Value {
    match api {
        Api::Chat => json!({ "choices": [{ "index": 0, "delta": { "content": piece } }] }),
        Api::Responses => json!({ "type": "response.output_text.delta", "delta": piece }),
        Api::Anthropic => {
            json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": piece } })
        }
        Api::Gemini => json!({ "candidates": [{ "content": { "parts": [{ "text": piece }] } }] }),
        Api::OllamaChat => json!({ "message": { "content": piece } }),
        Api::OllamaGenerate => json!({ "response": piece }),
    }
}

/// What the upstream sent, and what left, when `text` is cut into events and those into packets.
async fn relay(guard: &Guard, api: Api, text: &str, random: &mut ChaCha8Rng) -> (String, String) {
    let longest = *[1, 4, 40, 4000].choose(random).unwrap();
    let line_end = *["\n", "\r\n", "\r"].choose(random).unwrap();
    let mut upstream = String::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (piece, after) =
            rest.split_at(rest.ceil_char_boundary(random.random_range(1..=longest)));
        upstream += &framed(api, &[event(api, piece)]).replace('\n', line_end);
        rest = after;
    }
    if api == Api::Responses {
        upstream +=
            &format!("data: {}\n\n", json!({ "type": "response.output_text.done", "text": text }));
    }
    upstream += if api.streams_lines() { "{\"done\":true}\n" } else { "data: [DONE]\n\n" };
    let left =
        pass_stream(nothing_heard(guard), api, upstream.as_bytes(), random.random_range(1..200))
            .await;
    (upstream, left)
}

fn words_in(stream: &str) -> String {
    let events = stream
        .split(['\r', '\n'])
        .filter_map(|line| serde_json::from_str::<Value>(line.trim_start_matches("data: ")).ok());
    let words = |data: Value| {
        [
            "/choices/0/delta/content",
            "/delta/text",
            "/delta",
            "/candidates/0/content/parts/0/text",
            "/message/content",
            "/response",
        ]
        .iter()
        .find_map(|at| Some(data.pointer(at)?.as_str()?.to_owned()))
    };
    events.filter_map(words).collect()
}

#[tokio::test]
async fn what_leaves_does_not_depend_on_how_a_stream_is_cut() {
    let guard = guard(POLICY).await;
    let random = &mut ChaCha8Rng::seed_from_u64(14);
    for case in 0..40 {
        let mut parts =
            Vec::from_iter((0..random.random_range(0..8)).map(|_| *PROSE.choose(random).unwrap()));
        let find = FINDS.get(case % 8);
        parts.insert(random.random_range(0..=parts.len()), find.map_or("Hello. ", |find| find.0));
        let text = parts.concat();
        let mut first = None;
        for (api, _) in APIS {
            let (upstream, left) = relay(&guard, api, &text, random).await;
            let words = words_in(&left);
            assert_eq!(&words, first.get_or_insert(words.clone()), "{text}");
            match find {
                None => assert_eq!(left, upstream),
                Some(&(whole, start, is_blocked)) => {
                    assert!(!words.contains(start) && !left.contains(start), "{left}");
                    assert!(words.ends_with("BLOCKED") == is_blocked, "{words}");
                    assert!(is_blocked || words == text.replace(whole, "[withheld] "), "{words}");
                }
            }
        }
    }
}

#[tokio::test]
async fn only_the_tail_of_a_harmless_text_is_held_back() {
    let guard = guard(POLICY).await;
    let text = PROSE.concat().repeat(3);
    let thought = json!({ "type": "response.reasoning_text.delta", "delta": "Let me look." });
    let search = json!({ "type": "response.output_item.done", "item": { "type": "file_search_call", "queries": ["parcel"] } });
    let words = text.split_inclusive(' ').map(|word| event(Api::Responses, word));
    let upstream =
        framed(Api::Responses, &Vec::from_iter([thought, search].into_iter().chain(words)));
    let left = new_stream(nothing_heard(&guard), Api::Responses).push(upstream.as_bytes());
    assert!(text.len() - words_in(&left).len() < 150);
}

#[tokio::test]
async fn reasoning_between_the_pieces_of_a_secret_does_not_hide_it() {
    let guard = guard(POLICY).await;
    for (key, other) in [("content", "reasoning"), ("reasoning", "content")] {
        let pieces = ["KES", "TREL-44", "17 "].into_iter();
        let upstream = chat_stream(
            pieces.flat_map(|piece| [json!({ key: piece }), json!({ other: PROSE.concat() })]),
        );
        let left = pass_stream(nothing_heard(&guard), Api::Chat, upstream.as_bytes(), 50).await;
        assert!(left.contains("BLOCKED") && !left.contains("17 "), "{left}");
    }
}

#[tokio::test]
async fn each_call_is_judged_however_a_server_numbers_its_pieces() {
    let guard = guard("tool_calls: [{ detect: { tool_call: { name: 'delete_*' } } }, { detect: { tool_total: { name: pay, sum: n, gt: 5 } } }]").await;
    for (pieces, passes) in [
        (&[("get", "{}"), ("delete_all", "{}")][..], false),
        (&[("del", ""), ("ete_all", "{}")], false),
        (&[("pay", r#"{"n":2}"#), ("pay", r#"{"n":2}"#)], true),
        (&[("pay", r#"{"n":3}"#), ("pay", r#"{"n":3}"#)], false),
        (&[("pay", r#"{"n"#), ("pay", r#"":4}"#), ("pay", "")], true),
    ] {
        let piece = |(name, arguments): &(&str, &str)| json!({ "tool_calls": [{ "index": 0, "function": { "name": name, "arguments": arguments } }] });
        let upstream = chat_stream(pieces.iter().map(piece));
        let left = pass_stream(nothing_heard(&guard), Api::Chat, upstream.as_bytes(), 50).await;
        assert_eq!(left == upstream, passes, "{pieces:?}");
    }
}
