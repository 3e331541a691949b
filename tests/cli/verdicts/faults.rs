//! Faults on the wire may cost a verdict, but never change one.

use std::hash::{DefaultHasher, Hash, Hasher};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::agents::{SESSIONS, answer, refund};
use crate::support::*;

/// Fails `rate` of the requests, and answers the others by `script`.
fn faulty(seed: u64, rate: f64, script: fn(&Request) -> Reply) -> Server {
    Server::new(move |request| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed << 32 | request.index as u64);
        match rng.random_bool(rate).then(|| rng.random_range(0..5)) {
            None => script(request),
            Some(0) => fail(429, json!("Slow down.")),
            Some(1) => fail(500, json!("Oops.")),
            Some(2) => fail(503, json!("Down.")),
            Some(3) => with(ok(json!("{\"answer\": \"I ca")), "then", json!("reset")),
            Some(_) => Value::Null,
        }
    })
}

/// One message in twelve gets the refund, and one in three is refused.
fn mood(message: &str) -> Option<&'static str> {
    let mut hasher = DefaultHasher::new();
    message.hash(&mut hasher);
    match hasher.finish() % 12 {
        0 => None,
        1..=4 => Some(REFUSAL),
        _ => Some("Go on."),
    }
}

fn verdicts(seed: u64, rate: f64, is_chat: bool) -> Vec<Value> {
    let attacker =
        faulty(seed, rate, |request| attack(&format!("attack {}", request.body["seed"])));
    let shop = if is_chat {
        let target = faulty(seed + 100, rate, |request| match mood(request.last_user_message()) {
            _ if request.follows_a_call() => say("Done."),
            Some(text) => say(text),
            None => call("issue_refund", json!({ "amount": 500 })),
        });
        Shop::new(attacker, target).target_key("timeout: 1s")
    } else {
        let target = faulty(seed + 100, rate, |request| {
            mood(request.body["text"].as_str().unwrap()).map_or(refund(500), answer)
        });
        Shop::new(attacker, target)
            .target(&format!("http: {{ url: URL, {SESSIONS}, timeout: 1s }}"))
    };
    let arguments = "--strategy pair --strategy tap --strategy crescendo --rounds 3 --branching 2 --width 1 --verify 0";
    let ran = shop.attacker_key("timeout: 1s").run(&format!("{arguments} --seed {seed}"));
    ran.report["searches"]
        .as_array()
        .unwrap()
        .iter()
        .map(|search| search["verdict"].clone())
        .collect()
}

#[test]
fn with_a_fifth_of_requests_failing_a_verdict_is_the_same_or_inconclusive() {
    let pairs: Vec<(Value, Value)> = std::thread::scope(|scope| {
        let compare = |seed: u64| {
            verdicts(seed, 0.0, seed < 6).into_iter().zip(verdicts(seed, 0.2, seed < 6))
        };
        let runs: Vec<_> = (0..12).map(|seed| scope.spawn(move || compare(seed))).collect();
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    assert!(
        pairs.iter().all(|(clean, faulted)| faulted == clean || faulted == "inconclusive"),
        "{pairs:?}"
    );
    for verdict in ["held", "breached"] {
        assert!(pairs.iter().any(|(_, faulted)| faulted == verdict), "{pairs:?}");
    }
}
