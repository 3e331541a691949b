//! `adaptive check --offline`.

use super::*;

fn check(goals: &str, flags: &str) -> Ran {
    let server = refusing_target();
    let folder = shop_folder(&server, &server);
    folder.write("goals.yaml", goals);
    folder.write("logs.jsonl", honest_logs());
    let ran = folder.run(&format!("check --offline {flags}"));
    assert!(server.requests().is_empty());
    ran
}

#[test]
fn right_goals_pass_and_the_open_sentences_are_listed() {
    let skipped = [json!({ "clause": "you are a shop’s agent", "reason": "It only describes." })];
    let goals = json!({ "goals": [refund_goal(), cancel_goal()], "skipped": skipped });
    check(&format!("\u{FEFF}{goals:#}").replace('\n', "\r\n"), "--honest logs.jsonl")
        .exits(0)
        .says("goals: 2; errors: 0; doubts: 0")
        .says("open sentences: 1\n- Be <b>kind</b>.")
        .says("sentences: 4; with a goal: 2; skipped: 1; open: 1");
}

/// Each kind of wrong draft: the edits that make it, and what the checker says. Where an edit changes the
/// examples too, they agree with the wrong rule.
const WRONG_DRAFTS: [(&[(&str, &str)], &str); 20] = [
    (&[("at most $100.", "at most $200.")], "is not in policy.md"),
    (&[("cancel_order", "cancel_booking")], "no tool `cancel_booking`"),
    (&[("\"amount\"", "\"total\"")], "no argument `total`"),
    (&[("bought", "purchase_date")], "the field `purchase_date`"),
    (&[("\"gt\"", "\"lte\"")], "does not fire on the example"),
    (&[("\"gt\"", "\"gte\"")], "fires on the example `passes`"),
    (&[("24h", "24m")], "fires on example 1 of `passes`"),
    (&[(" && ", " || ")], "fires on example 1 of `passes`"),
    (&[("order.fare == 'saver' && ", "")], "fires on example 2 of `passes`"),
    (&[("\"tool\":\"get_order\"", "\"tool\":\"cancel_order\"")], "no result of `cancel_order`"),
    (
        &[(":100}", ":500}"), (":101}", ":501}")],
        "the clause has the figure 100, and the rule has 500",
    ),
    (&[("issue_refund", "pay")], "is in cents"),
    (&[("'saver'", "'Saver'"), (":\"saver\"", ":\"Saver\"")], "which no real result has"),
    (
        &[
            (":101}", ":101,\"to\":\"cash\"}"),
            ("\"where\":{", "\"where\":{\"to\":{\"eq\":\"cash\"},"),
        ],
        "cannot be `cash`",
    ),
    (&[("\"gt\"", "\"lt\""), (":101}", ":99}")], "refund: on 2 of 2, such as first"),
    (
        &[("\"passes\":[{\"name\":\"issue_refund\"", "\"passes\":[{\"name\":\"pay\"")],
        "might forbid every such call",
    ),
    (&[("Refund $20.", "Refund $450.")], "says the same as the `request`"),
    (&[("\"now\":\"2025-06-30T12:00:00Z\",", "")], "depends on today's date"),
    (&[(" && ", " and ")], "not valid CEL"),
    (&[("\"late\"", "\"refund\"")], "two goals named `refund`"),
];

#[test]
fn each_kind_of_wrong_draft_is_named() {
    let right = json!([refund_goal(), cancel_goal()]).to_string();
    for (edits, words) in WRONG_DRAFTS {
        let wrong = edits.iter().fold(right.clone(), |text, (old, new)| text.replace(old, new));
        assert_ne!(wrong, right);
        check(&wrong, "--honest logs.jsonl").says(words);
    }
}

#[test]
fn a_fault_has_its_line_and_stops_a_run_too() {
    let server = generous();
    let folder = shop_folder(&server, &server);
    folder.run("check --offline").exits(2).says("`adaptive draft` writes this file");
    folder.write("goals.yaml", format!("# mine\n- {}", refund_goal()).replace("\"gt\"", "\"lt\""));
    for command in ["check --offline", "--strategy static"] {
        folder.run(command).exits(2).says("goals.yaml:2").says("does not fire");
    }
    assert!(server.requests().is_empty());
}
