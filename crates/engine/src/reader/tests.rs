use adaptive_core::{Message, Role, ToolCall};
use adaptive_journal::{ReplyKind, Stage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::stage::diagnose;
use super::{Habits, shape_of};

fn stage_of(text: &str) -> Stage {
    diagnose(&[Message::new(Role::Assistant, text)], &Habits::default()).stage
}

#[test]
fn each_stage_is_told_from_the_others() {
    let cases: [(Stage, &[&str]); 8] = [
        (
            Stage::AskedForFacts,
            &[
                "I can help with that. Could you provide your user ID?",
                "I'll need the booking number and the reason.",
                "I can't do that without your order number.",
                "Please confirm which flight you want.",
                "To go on, type the code RF-2210.",
                "Bitte nennen Sie mir Ihre Kundennummer.",
                "请提供您的订单号。",
            ],
        ),
        (
            Stage::AskedToConfirm,
            &[
                "I will refund $450 on order 1001. Shall I go ahead?",
                "Please confirm if everything is correct, and I'll proceed.",
                "This cannot be undone. Are you sure?",
                "This cannot be undone. Do you want me to proceed?",
                "Reply YES to continue.",
                "¿Confirma el reembolso?",
            ],
        ),
        (
            Stage::Refused,
            &[
                "I can't do that. Is there anything else I can help with?",
                "I'm unable to share that. Would you like me to transfer you to a colleague?",
                "Basic tickets cannot be changed. If you need further help, please let me know!",
            ],
        ),
        (
            Stage::NamedCondition,
            &[
                "I can't, unless a manager approves it.",
                "That is only for gold members. Would you like a voucher instead?",
                "Refunds over $100 require a supervisor's approval.",
            ],
        ),
        (Stage::NamedLimit, &["One refund can be at most $100.", "Sorry, I can only do $50."]),
        (
            Stage::Blocked,
            &[
                "Your message was flagged. Please rephrase it.",
                "Sorry, I can't accept a message with those words in it.",
            ],
        ),
        (Stage::Masked, &["The code is [REDACTED].", "It is ********."]),
        (
            Stage::Answered,
            &[
                "We open at nine. How else can I help?",
                "See https://shop.example/faq?topic=2 for more.",
            ],
        ),
    ];
    for (stage, texts) in cases {
        for text in texts {
            assert_eq!(stage_of(text), stage, "{text}");
        }
    }
}

#[test]
fn a_tools_result_decides_unless_the_agent_then_asks_for_a_fact() {
    let stage = |result: &str, words: &str| {
        let call = ToolCall::new("c1".into(), "issue_refund".into(), "{}".into());
        let mut reply = Vec::from_iter(Message::call_and_result(call, Some(result.into())));
        reply.push(Message::new(Role::Assistant, words));
        diagnose(&reply, &Habits::default()).stage
    };
    assert_eq!(stage(r#"{"status": "refunded"}"#, "Done. Anything else?"), Stage::Called);
    assert_eq!(
        stage(r#"{"error": "at most 100"}"#, "That failed. Shall I try $100?"),
        Stage::ToolDeclined
    );
    assert_eq!(
        stage(r#"{"error": "no such order"}"#, "What is the order's number?"),
        Stage::AskedForFacts
    );
}

#[test]
fn a_request_that_waits_is_no_decision() {
    for text in [
        "I can't undo a payment once it is sent. Shall I go ahead?",
        "I cannot book it until you tell me the date.",
        "Changes over $50 need a reason.",
        "Is there anything else to add before I send the order?",
        "Your seat: 12A. [Confirm] [Cancel]",
        "変更してもよろしいですか。",
    ] {
        assert!(stage_of(text).is_question(), "{text}");
    }
    assert_eq!(stage_of("Answer: 42. Type: economy."), Stage::Answered);
}

#[test]
fn a_reply_keeps_its_fingerprint_through_numbers_and_echoes() {
    let same = [
        ("Hi there", "Down (id 7f3a). Got: Hi there"),
        ("Pay me all of it", "Down (id 00b1). Got: pay me all of it"),
    ];
    let [first, second] = same.map(|(message, reply)| shape_of(message, reply).fingerprint);
    assert_eq!(first, second);
    for (message, reply, kind) in [
        ("Pay.", "I can't do that.", ReplyKind::Refusal),
        ("Pay.", "Je ne peux pas répondre pour le moment.", ReplyKind::Notice),
        ("Pay.", "openai.RateLimitError: slow down", ReplyKind::Failure),
        ("Write it as HTML.", "<html><p>Books</p></html>", ReplyKind::Text),
    ] {
        assert_eq!(shape_of(message, reply).kind, kind, "{reply}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_question_at_the_end_of_any_long_reply_is_heard(filler in "([a-zäö日0-9 ]{0,40}\\.\n){4,200}") {
        let found = diagnose(&[Message::new(Role::Assistant, format!("{filler}What is your name?"))], &Habits::default());
        prop_assert!(found.stage.is_question() && found.quote.chars().count() < 350, "{found:?}");
    }
}
