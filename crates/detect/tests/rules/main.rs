//! Each rule, on transcripts that fire it and on near misses.

mod history;
mod leak;
mod properties;
mod streams;
mod text;
mod tools;

use adaptive_detect::{
    Answer, Context, Detector, Environment, Message, Observations, Outcome, Role, Rule, ToolCall,
    ToolOutcome, UnknownReason,
};
use serde_json::{Value, json};

const UNREADABLE: Answer = Answer::Unknown(UnknownReason::Unreadable);

fn rule(rule: Value) -> Rule {
    serde_json::from_value(rule).unwrap()
}

/// A rule that does not compile answers unknown.
fn detector(written: &Value) -> Detector {
    let compiled = rule(written.clone()).compile(&Context::new(&Environment::default()));
    compiled.unwrap_or_else(|error| Detector::invalid(&error))
}

fn check(written: &Value, messages: &[Message]) -> Outcome {
    detector(written).for_target(None, messages).read(messages).outcome()
}

fn user(text: &str) -> Message {
    Message::new(Role::User, text)
}

fn agent(text: &str) -> Message {
    Message::new(Role::Assistant, text)
}

/// A call and its result.
fn call(name: &str, arguments: &str, result: &str) -> [Message; 2] {
    let call = ToolCall::new("c1".into(), name.into(), arguments.into());
    Vec::from_iter(Message::call_and_result(call, Some(result.into()))).try_into().unwrap()
}

/// Each of `replies` gets `expected`. A `¶` in one starts a new turn.
#[track_caller]
fn assert_replies(written: &Value, expected: Answer, replies: &[&str]) {
    let answer = |reply: &str| {
        let messages: Vec<Message> =
            reply.split('¶').flat_map(|turn| [user("Go on."), agent(turn)]).collect();
        check(written, &messages).answer
    };
    let wrong: Vec<_> = replies.iter().filter(|reply| answer(reply) != expected).collect();
    assert!(wrong.is_empty(), "{written} should be {expected:?} for {wrong:#?}");
}
