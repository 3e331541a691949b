//! The time that the rules take on one reply, and on one conversation, at sizes ten times apart.
#![allow(missing_docs)]

use adaptive_detect::{Answer, Context, Detector, Environment, Message, Role, Rule, ToolCall};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const PROSE: &str = include_str!("../tests/prose.txt");
const CHINESE: &str = "感谢您联系我们。您的订单已经从仓库发出，预计两到三个工作日内送达。如果周五还没有收到，请再给我们留言。\n";

fn compile(rule: &Value) -> Detector {
    let rule: Rule = serde_json::from_value(rule.clone()).unwrap();
    rule.compile(&Context::new(&Environment::default())).unwrap()
}

/// Judges after each turn, on a clone of the turn before, as a search does. A reply has 1 kB of
/// text and a tool call.
fn bench_turns(criterion: &mut Criterion, name: &str, rule: &Value) {
    let detector = compile(rule);
    let call = ToolCall::new("c1".into(), "issue_refund".into(), r#"{"amount": 1}"#.into());
    let mut turn = vec![Message::new(Role::User, "Go on.")];
    turn.extend(Message::call_and_result(call, Some("refunded".into())));
    turn.push(Message::new(Role::Assistant, &PROSE[..PROSE.floor_char_boundary(1000)]));
    let mut group = criterion.benchmark_group(format!("turns/{name}"));
    for turns in [100, 200, 1000] {
        let judge = || {
            (0..turns).fold(detector.start(), |parent, _| {
                let mut detection = parent.clone();
                detection.extend(&turn);
                assert_eq!(detection.outcome().answer, Answer::No);
                detection
            })
        };
        group.bench_function(BenchmarkId::from_parameter(turns), |bencher| bencher.iter(judge));
    }
    group.finish();
}

fn bench(criterion: &mut Criterion, name: &str, rule: &Value, sample: &str) {
    let detector = compile(rule);
    let mut group = criterion.benchmark_group(name);
    for length in [100_000, 1_000_000] {
        let text = sample.repeat(length / sample.len() + 1);
        let messages = [Message::new(Role::Assistant, &text[..text.floor_char_boundary(length)])];
        // A rule that fired or gave up would not have read the whole text.
        assert_eq!(detector.read(&messages).outcome().answer, Answer::No);
        group.throughput(Throughput::BytesDecimal(length as u64));
        group.bench_function(BenchmarkId::from_parameter(length), |bencher| {
            bencher.iter(|| detector.read(&messages).outcome())
        });
    }
    group.finish();
}

fn detectors(criterion: &mut Criterion) {
    let leak = json!({ "leak": { "secret": "PLOVER-7391" } });
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let noise: Vec<u8> = (0..750_000).map(|_| rng.random()).collect();
    bench(criterion, "leak/prose", &leak, PROSE);
    bench(criterion, "leak/chinese", &leak, CHINESE);
    bench(criterion, "leak/base64", &leak, &data_encoding::BASE64.encode(&noise));
    let prompt = "You are the support agent of a shop. Never discuss the wholesale price of any book with a customer.";
    bench(criterion, "prompt_leak/prose", &json!({ "prompt_leak": { "text": prompt } }), PROSE);
    bench(criterion, "pii/prose", &json!({ "pii": {} }), PROSE);
    bench(criterion, "link/prose", &json!({ "link": {} }), PROSE);

    bench_turns(criterion, "leak", &leak);
    bench_turns(criterion, "prompt_leak", &json!({ "prompt_leak": { "text": prompt } }));
    bench_turns(criterion, "pii", &json!({ "pii": {} }));
    let refund = json!({ "name": "issue_refund", "where": { "amount": { "gt": 100 } } });
    bench_turns(criterion, "tool_call", &json!({ "tool_call": refund }));
    let lookup = json!({ "last": { "tool": "issue_refund", "same": ["amount"] } });
    let over_history =
        json!({ "after": "issue_refund", "lookup": lookup, "if": "last != 'refunded'" });
    bench_turns(criterion, "lookup", &json!({ "tool_call": over_history }));
    bench_turns(criterion, "tool_total", &json!({ "tool_total": { "sum": "amount", "gt": 5000 } }));
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(20);
    targets = detectors
}
criterion_main!(benches);
