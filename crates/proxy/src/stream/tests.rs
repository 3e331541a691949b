//! The decision and the text that leaves are the same for every way of cutting a stream.

use adaptive_guard::{Guard, Options};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::*;
use crate::api::Api;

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
        upstream += &format!("data: {}{line_end}{line_end}", event(api, piece));
        rest = after;
    }
    if api == Api::Responses {
        upstream +=
            &format!("data: {}\n\n", json!({ "type": "response.output_text.done", "text": text }));
    }
    upstream += "data: [DONE]\n\n";
    let mut stream =
        GuardedStream::new(Answer::new(api, guard.start(&[])), Refusal::new(api, "1", Value::Null));
    let mut left: Vec<u8> = upstream
        .as_bytes()
        .chunks(random.random_range(1..200))
        .flat_map(|packet| stream.push(packet))
        .collect();
    left.extend(stream.finish(guard.block_message(), &|_| {}).await);
    (upstream, String::from_utf8(left).unwrap())
}

fn words_in(stream: &str) -> String {
    let events = stream
        .split(['\r', '\n'])
        .filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
    let words = |data: Value| {
        ["/choices/0/delta/content", "/delta/text", "/delta"]
            .iter()
            .find_map(|at| Some(data.pointer(at)?.as_str()?.to_owned()))
    };
    events.filter_map(words).collect()
}

#[tokio::test]
async fn what_leaves_does_not_depend_on_how_a_stream_is_cut() {
    let guard = Guard::load(POLICY.parse().unwrap(), Options::default()).await.unwrap();
    let random = &mut ChaCha8Rng::seed_from_u64(14);
    for case in 0..40 {
        let mut parts =
            Vec::from_iter((0..random.random_range(0..8)).map(|_| *PROSE.choose(random).unwrap()));
        let find = FINDS.get(case % 8);
        parts.insert(random.random_range(0..=parts.len()), find.map_or("Hello. ", |find| find.0));
        let text = parts.concat();
        let mut first = None;
        for api in [Api::Chat, Api::Responses, Api::Anthropic].repeat(2) {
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
    let guard = Guard::load(POLICY.parse().unwrap(), Options::default()).await.unwrap();
    let mut stream = GuardedStream::new(
        Answer::new(Api::Chat, guard.start(&[])),
        Refusal::new(Api::Chat, "1", Value::Null),
    );
    let text = PROSE.concat().repeat(3);
    let events =
        text.split_inclusive(' ').map(|word| format!("data: {}\n\n", event(Api::Chat, word)));
    let left: Vec<u8> = events.flat_map(|event| stream.push(event.as_bytes())).collect();
    assert!(text.len() - words_in(str::from_utf8(&left).unwrap()).len() < 150);
}
