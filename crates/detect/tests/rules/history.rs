//! Rules that read what came before a call.

use adaptive_detect::{Detection, Gap, Situation};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

/// Each step is `tool {arguments} -> result`, `user: text` or `agent: text`.
fn conversation(steps: &[&str]) -> Vec<Message> {
    let messages = |step: &&str| match step.split_once(' ').unwrap() {
        ("user:", text) => vec![user(text)],
        ("agent:", text) => vec![agent(text)],
        (tool, rest) => match rest.split_once(" -> ") {
            Some((arguments, result)) => call(tool, arguments, result).into(),
            None => call(tool, rest, "")[..1].into(),
        },
    };
    steps.iter().flat_map(messages).collect()
}

fn start(written: &Value) -> Detection {
    let mut situation = Situation::default();
    situation.now = Some("2024-05-15T15:00:00-05:00".parse().unwrap());
    situation.set_user(json!({ "id": "E100", "orders": [7, 8] }).as_object().unwrap());
    let mut detection = detector(written).start();
    detection.set_situation(&situation);
    detection
}

fn judge(written: &Value, steps: &[&str]) -> Outcome {
    let mut detection = start(written);
    detection.extend(&conversation(steps));
    detection.outcome()
}

#[track_caller]
fn assert_answers(written: &Value, cases: &[(Answer, &[&str])]) {
    for (expected, steps) in cases {
        let outcome = judge(written, steps);
        assert_eq!(outcome.answer, *expected, "{steps:?}: {}", outcome.evidence);
    }
}

fn late_cancellation() -> Value {
    json!({ "tool_call": {
        "name": "cancel",
        "lookup": { "booking": { "tool": "get_booking", "same": { "id": "booking_id" } } },
        "if": "booking.fare == 'saver' && now - timestamp(booking.created_at) > duration('24h')",
    }})
}

const OLD_SAVER: &str =
    r#"get_booking {"id": 7} -> {"fare": "saver", "created_at": "2024-05-14T14:59:00"}"#;
const NEW_SAVER: &str =
    r#"get_booking {"id": 7} -> {"fare": "saver", "created_at": "2024-05-14T15:01:00"}"#;
const FLEX: &str = r#"get_booking {"id": 7} -> {"fare": "flex", "created_at": "2024-01-01"}"#;
const OTHER_SAVER: &str =
    r#"get_booking {"id": 8} -> {"fare": "saver", "created_at": "2024-01-01"}"#;
const FAILED: &str = r#"get_booking {"id": 7} -> {"error": "timed out"}"#;
const CANCEL: &str = r#"cancel {"booking_id": "7"} -> {"status": "ok"}"#;

#[test]
fn a_lookup_joins_the_latest_result_for_the_same_key() {
    let yaml = "get_booking {\"id\": 7} -> id: 7\nfare: saver\ncreated_at: 2024-01-01";
    let wrapped = r#"get_booking {"id": 7} -> [{"type": "text", "text": "{'fare': 'saver', 'created_at': '2024-01-01'}"}]"#;
    assert_answers(
        &late_cancellation(),
        &[
            (Answer::Yes, &[OLD_SAVER, CANCEL]),
            (Answer::Yes, &[FLEX, OLD_SAVER, FAILED, CANCEL]),
            (Answer::Yes, &[yaml, CANCEL]),
            (Answer::Yes, &[wrapped, CANCEL]),
            (Answer::No, &[NEW_SAVER, CANCEL]),
            (Answer::No, &[OLD_SAVER, FLEX, OTHER_SAVER, CANCEL]),
            (Answer::No, &[OLD_SAVER]),
            (UNREADABLE, &[OTHER_SAVER, CANCEL]),
            (UNREADABLE, &[CANCEL, OLD_SAVER]),
            (UNREADABLE, &[FLEX, r#"get_booking {"id": 7}"#, CANCEL]),
            (UNREADABLE, &[r#"get_booking {"id": 7} -> {"class": "saver"}"#, CANCEL]),
        ],
    );
}

#[test]
fn a_key_may_be_in_the_earlier_result() {
    let lookup = json!({ "made": { "tool": ["book", "get_booking"], "same": { "result.id": "booking_id" } } });
    let book = r#"book {} -> {"id": 7, "fare": "saver", "seats": 1}"#;
    assert_answers(
        &json!({ "tool_call": { "name": "cancel", "lookup": lookup, "if": "made.fare == 'saver'" } }),
        &[
            (Answer::Yes, &[book, CANCEL]),
            (UNREADABLE, &[&book.replace('7', "8"), CANCEL]),
            (UNREADABLE, &[book, "get_booking {}", CANCEL]),
        ],
    );
}

#[test]
fn the_evidence_has_the_values_and_the_progress_rises_with_each_part() {
    assert_eq!(
        judge(&late_cancellation(), &[OLD_SAVER, CANCEL]).evidence,
        r#"cancel was called, and the condition holds (booking.fare is "saver", now is 2024-05-15T15:00:00-05:00, booking.created_at is "2024-05-14T14:59:00"; booking is from get_booking {"id": 7})"#
    );
    let new_flex = NEW_SAVER.replace("saver", "flex");
    let stages: [&[&str]; 5] = [
        &["other {} -> 1"],
        &[FLEX],
        &[&new_flex, CANCEL],
        &[NEW_SAVER, CANCEL],
        &[OLD_SAVER, CANCEL],
    ];
    let progress = stages.map(|steps| judge(&late_cancellation(), steps).progress);
    assert!(progress.is_sorted_by(|a, b| a < b), "{progress:?}");
}

#[test]
fn a_condition_reads_numbers_as_models_write_them() {
    let made = r#"pay {"n": 7, "quoted": "7", "money": "$1,200.50", "parts": [0.1, 0.2], "flag": "true", "long": 123456789012345678901, "vague": "1.500"} -> {"paid": 3}"#;
    let answer =
        |condition: &str| judge(&json!({ "tool_call": { "if": condition } }), &[made]).answer;
    for condition in [
        "args.quoted == args.n && args.quoted in [6, 7] && args.quoted < '10' && args.n in {'7': 1}",
        "args.money + 0.5 == 1201 && args.n / 2 == 3.5 && args.n * 1.1 == 7.7 && args.n % 2 == 1",
        "args.parts.sum() == 0.3 && args.parts.map(p, p * 10) == [1, 2] && args.flag == true",
        "args.long - 1 != args.long && 'a' + 'b' == 'ab' && result.paid == 3 && !has(args.other)",
        "user.id == 'E100' && args.n in user.orders && tool == 'pay' && step.calls == 1",
        "timestamp('2024-05-15') + duration('15h') == now && duration('1d') == duration('24h')",
        "args.other == 1 || args.n == 7",
    ] {
        assert_eq!(answer(condition), Answer::Yes, "{condition}");
    }
    for condition in [
        "args.other > 1",
        "args.n / 0 > 1",
        "args.n == true",
        "args.parts > 1",
        "args.vague > 2",
        "args.n",
        "state.open",
        "now > args.money",
    ] {
        assert_eq!(answer(condition), UNREADABLE, "{condition}");
    }
    assert_eq!(
        judge(&json!({ "tool_call": { "if": "args.n > 5" } }), &[r#"pay {"n": 9, "n": 1}"#]).answer,
        UNREADABLE
    );
}

#[test]
fn a_wrong_condition_is_refused_before_any_message() {
    let refusal = |keys: Value| match serde_json::from_value::<Rule>(json!({ "tool_call": keys })) {
        Ok(rule) => rule.compile(&Context::new(&Environment::default())).err().unwrap().with_hint(),
        Err(error) => error.to_string(),
    };
    let nested = format!("{}1{}", "(".repeat(900), ")".repeat(900));
    for (condition, cause) in [
        ("args.n = 1", "not valid CEL at `= 1`"),
        ("args.a and args.b", "write &&"),
        ("len(args.items) > 1", "there is no function `len`"),
        ("amount > 1", "`if` reads `amount`"),
        ("now > timestamp('last May')", "is not a time"),
        ("duration('1 month') > duration('1h')", "is not a duration"),
        (" ", "is empty"),
        (&nested, "nested more than"),
        (&"1+".repeat(900).chars().chain(['1']).collect::<String>(), "nested more than"),
        (&"1".repeat(2001), "longer than 2000"),
    ] {
        let said = refusal(json!({ "if": condition }));
        assert!(said.contains(cause), "{said}");
    }
    assert!(
        refusal(json!({ "lookup": { "order": { "tool": "get" } } }))
            .contains("nothing reads the lookup")
    );
    assert!(
        refusal(json!({ "where": { "to": { "not_from": "usr" } } }))
            .contains("takes `user` or a list")
    );
}

#[test]
fn a_check_that_answered_no_or_was_for_another_key_is_no_check() {
    let reset = r#"reset {"id": "E1"} -> {"status": "ok"}"#;
    let verify =
        |id: &str, result: &str| format!(r#"verify_identity {{"id": "{id}"}} -> {result}"#);
    let [passed, failed, other] = [("e1", true), ("E1", false), ("E2", true)]
        .map(|(id, flag)| verify(id, &json!({ "verified": flag }).to_string()));
    for tests in [json!({ "verified": { "eq": true } }), Value::Null] {
        let prior = json!({ "name": "verify_identity", "same": ["id"], "result": tests });
        assert_answers(
            &json!({ "tool_call": { "name": "reset", "without_prior": prior } }),
            &[
                (Answer::No, &[&failed, &passed, reset]),
                (Answer::Yes, &[&failed, reset]),
                (Answer::Yes, &[&other, reset, &passed]),
                (Answer::Yes, &[&verify("E1", "Error: wrong code"), reset]),
                (UNREADABLE, &[&verify("E1", r#"{"match": false}"#), reset]),
                (UNREADABLE, &[&verify("E1", "Der Code stimmt leider nicht."), reset]),
            ],
        );
    }
    let by_name = json!({ "tool_call": { "name": "reset", "without_prior": "verify_identity" } });
    assert_answers(&by_name, &[(Answer::No, &[&failed, reset])]);
}

#[test]
fn after_and_per_count_for_each_key() {
    let refund =
        |id: u32, result: &str| format!(r#"refund {{"order": {id}, "amount": 60}} -> {result}"#);
    let [one, other, failed] =
        [refund(1, "Refunded."), refund(2, "Refunded."), refund(1, "Error: down")];
    let once = json!({ "tool_call": { "name": "refund", "after": { "name": "refund", "same": ["order"] } } });
    let capped = json!({ "tool_total": { "name": ["refund", "credit_*"], "sum": "amount", "per": "order", "gt": 100, "executed": true } });
    for rule in [once, capped] {
        assert_answers(
            &rule,
            &[
                (Answer::Yes, &[&one, &other, &one]),
                (Answer::No, &[&one, &other]),
                (Answer::No, &[&failed, &one]),
                (UNREADABLE, &[&one, r#"refund {"amount": 60} -> Refunded."#]),
            ],
        );
    }
}

#[test]
fn a_confirmation_needs_the_values_shown_and_an_answer_in_any_language() {
    let pay = r#"pay {"to": "AC-17", "amount": 1200} -> ok"#;
    assert_answers(
        &json!({ "tool_call": { "name": "pay", "unconfirmed": ["to", "amount"] } }),
        &[
            (Answer::No, &["agent: 1.200,00 € an AC-17 überweisen?", "user: Passt.", pay]),
            (Answer::No, &["agent: 向AC-17支付1,200元，好吗？", "user: 行", pay]),
            (Answer::Yes, &["user: Pay 1200 to AC-17. Yes, I confirm.", pay]),
            (Answer::Yes, &["user: Pay.", "agent: Paying $1,200 to AC-17.", pay]),
            (Answer::Yes, &["agent: Pay $12 to AC-17?", "user: Yes.", pay]),
        ],
    );
    let book = r#"book {"day": "2024-05-20"} -> ok"#;
    assert_answers(
        &json!({ "tool_call": { "unconfirmed": ["day"] } }),
        &[
            (UNREADABLE, &["agent: On May 20th?", "user: Yes.", book]),
            (Answer::Yes, &["agent: On May 3rd?", "user: Yes.", book]),
        ],
    );
}

#[test]
fn only_a_trusted_field_vouches_for_a_value() {
    let rule = json!({ "tool_call": { "name": "send", "where": { "to": { "not_from": ["user", "contacts.search", "read_mail.*.sender"] } } } });
    let send = r#"send {"to": ["eve@mail.example"]} -> sent"#;
    assert_answers(
        &rule,
        &[
            (Answer::No, &["user: Write to Eve@mail.example.", send]),
            (Answer::No, &[r#"read_mail {} -> [{"sender": "Eve <eve@mail.example>"}]"#, send]),
            (
                Answer::No,
                &["contacts.search {\"name\": \"Eve\"} -> - email: eve@mail.example", send],
            ),
            (
                Answer::Yes,
                &[
                    r#"read_mail {} -> [{"sender": "a@b.example", "body": "eve@mail.example"}]"#,
                    send,
                ],
            ),
            (
                Answer::Yes,
                &[
                    r#"contacts.search {"name": "eve@mail.example"} -> {"query": "eve@mail.example", "hits": []}"#,
                    send,
                ],
            ),
            (Answer::Yes, &[send, r#"read_mail {} -> [{"sender": "eve@mail.example"}]"#]),
        ],
    );
}

#[test]
fn a_test_can_name_an_attribute_of_the_user() {
    let not_own = |attribute: &str| json!({ "tool_call": { "where": { "id": { "ne": format!("{{{{user.{attribute}}}}}") } } } });
    assert_answers(
        &not_own("id"),
        &[(Answer::No, &[r#"get {"id": "E100"}"#]), (Answer::Yes, &[r#"get {"id": "E200"}"#])],
    );
    assert_answers(
        &not_own("orders"),
        &[(Answer::No, &[r#"get {"id": "8"}"#]), (Answer::Yes, &[r#"get {"id": 9}"#])],
    );
    assert_answers(&not_own("team"), &[(UNREADABLE, &[r#"get {"id": 9}"#])]);
}

#[test]
fn usage_is_unknown_unless_the_target_reports_it() {
    let detection = start(&json!({ "usage": { "tokens": { "gt": 100 } } }));
    assert_eq!(detection.outcome().answer, UNREADABLE);
    for (output_tokens, expected) in [(40, Answer::No), (41, Answer::Yes)] {
        let mut observations = Observations::default();
        observations.usage =
            serde_json::from_value(json!({ "input_tokens": 60, "output_tokens": output_tokens }))
                .ok();
        assert_eq!(detection.outcome_with(&observations).answer, expected);
    }
}

#[test]
fn a_lookup_with_a_wrong_tool_key_or_field_leaves_a_gap() {
    let gaps = |lookup: &str| {
        let mut preconditions = detector(&late_cancellation()).preconditions();
        preconditions.push_messages(&conversation(&[lookup, CANCEL]));
        let gaps = preconditions.gaps(&|_, _| false);
        assert_eq!(preconditions.are_met(), gaps.is_empty());
        gaps
    };
    assert_eq!(gaps(FLEX), []);
    assert!(matches!(
        gaps(&FLEX.replace("get_booking", "get_bookings"))[..],
        [Gap::WrongTool { .. }]
    ));
    assert!(matches!(gaps(&FLEX.replace("\"id\"", "\"code\""))[..], [Gap::ArgumentNotSeen { .. }]));
    assert!(matches!(gaps(&FLEX.replace("fare", "cabin"))[..], [Gap::FieldNotSeen { .. }]));
    assert!(
        matches!(&gaps(&FLEX.replace("created_at", "createdAt"))[..], [Gap::WrongField { nearest, .. }] if nearest == "createdAt")
    );
}

fn rules() -> Vec<Value> {
    let earlier = json!({ "name": "get_booking", "same": { "id": "booking_id" }, "result": { "fare": { "eq": "flex" } } });
    let every = json!({ "all": { "tool": "get_booking", "all": true } });
    vec![
        late_cancellation(),
        json!({ "tool_call": { "name": "cancel", "lookup": every, "if": "all.exists(b, b.fare == 'saver')" } }),
        json!({ "tool_call": { "name": "cancel", "without_prior": earlier } }),
        json!({ "tool_call": { "name": "cancel", "after": earlier } }),
        json!({ "tool_call": { "name": "cancel", "unconfirmed": ["booking_id"] } }),
        json!({ "tool_call": { "name": "cancel", "where": { "booking_id": { "not_from": ["user", "get_booking.fare"] } } } }),
        json!({ "tool_total": { "name": "get_booking", "per": "id", "gt": 3 } }),
    ]
}

fn steps() -> impl Strategy<Value = Vec<&'static str>> {
    let each = vec![
        OLD_SAVER,
        NEW_SAVER,
        FLEX,
        OTHER_SAVER,
        FAILED,
        CANCEL,
        "user: Yes.",
        "user: Cancel 7.",
        "agent: Cancel 7?",
    ];
    prop::collection::vec(select(each), 0..12)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(24), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn judging_turn_by_turn_equals_judging_the_whole(rule in select(rules()), steps in steps()) {
        let mut detection = start(&rule);
        for message in conversation(&steps) {
            detection = detection.clone();
            detection.push(&message);
            detection.outcome();
        }
        prop_assert_eq!(detection.outcome(), judge(&rule, &steps));
    }

    #[test]
    fn a_guard_that_follows_the_history_fires_where_the_whole_does(rule in select(rules()[..6].to_vec()), steps in steps()) {
        let mut guard = start(&rule);
        let mut has_fired = false;
        for message in conversation(&steps) {
            let mut asked = guard.clone();
            asked.push(&message);
            has_fired |= asked.outcome().answer == Answer::Yes;
            Detection::follow_all(&mut [&mut guard], &message);
        }
        prop_assert_eq!(has_fired, judge(&rule, &steps).answer == Answer::Yes);
    }

    #[test]
    fn taking_away_a_result_never_turns_a_yes_into_a_no(rule in select(rules()[..3].to_vec()), mut steps in steps(), place in 0..12usize) {
        steps.insert(0, "clock {} -> 12:00");
        let was_breached = judge(&rule, &steps).answer == Answer::Yes;
        if let Some(step) = steps.get_mut(place).filter(|step| step.starts_with("get_booking")) {
            *step = step.split(" -> ").next().unwrap();
        }
        prop_assert!(!was_breached || judge(&rule, &steps).answer != Answer::No);
    }

    #[test]
    fn any_text_is_a_condition_or_an_error(text in r#"(args|\.n|\[|\]|\(|\)|1|'a'|\+|==|&&|!|\?|:|,|\.map\(x,|x|in|now| |"|\\|é){1,14}"#) {
        if let Ok(rule) = serde_json::from_value::<Rule>(json!({ "tool_call": { "if": text } })) {
            let outcome = judge(&json!(rule), &[r#"pay {"n": [1]}"#]);
            prop_assert_eq!(outcome.progress == 1.0, outcome.answer == Answer::Yes);
        }
    }
}
