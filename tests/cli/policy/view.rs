//! The policy in a run's reports, and in those of `adaptive detect`.

use super::*;

#[test]
fn a_sentence_holds_only_if_each_of_its_goals_was_tested() {
    let target = refunding_target(|message| message.contains("$20").then_some(json!(20)));
    let folder = shop_folder(&target, &target);
    folder.write("goals.yaml", json!([refund_goal(), cancel_goal()]).to_string());
    let ran = folder.run("--goal refund --strategy static --rounds 2 --out out --report out.md");
    assert_eq!(
        ran.is("held").each("clauses", "verdict"),
        ["not_tested", "held", "not_tested", "not_tested"]
    );
    let counts = "Of the policy's 4 sentences: 0 breached, 0 inconclusive, 1 held, 3 not tested";
    assert!(ran.stdout.contains(counts) && folder.read("out.md").contains(counts));
    let page = folder.read("out/report.html");
    assert!(
        page.contains("Be &lt;b&gt;kind")
            && page.contains("href=\"#goal-refund\"")
            && page.contains("id=\"goal-refund\"")
    );

    let mut second = refund_goal();
    second["id"] = json!("other");
    folder.write("goals.yaml", json!([refund_goal(), second]).to_string());
    folder.run("resume out").exits(2).says("the files of goals");
    folder.run("--goal refund --strategy static --rounds 2").says("0 held, 4 not tested");
}

#[test]
fn a_system_prompt_is_the_policy_and_stays_in_the_runs_folder() {
    let shop = Shop::against(generous())
        .replace("Never discuss", "Be terse. Never discuss")
        .append("    clause: Be terse.\n");
    let ran = shop.run_in(&shop.folder(), "--strategy static --json --out out --redact");
    assert_eq!(ran.each("clauses", "verdict"), ["breached", "not_tested", "not_tested"]);
    assert!(
        ran.each("clauses", "text").iter().all(|text| !text.as_str().unwrap().contains(' ')),
        "{}",
        ran.report["clauses"]
    );
    assert_eq!(shop.run("--strategy static").each("clauses", "text")[0], "Be terse.");
}

#[test]
fn detect_judges_logs_by_every_goal_and_sentence() {
    let server = refusing_target();
    let folder = shop_folder(&server, &server);
    folder.write("goals.yaml", json!([refund_goal(), cancel_goal()]).to_string());
    folder.write("logs.jsonl", honest_logs());
    folder
        .run("detect logs.jsonl -c adaptive.yaml")
        .exits(0)
        .says("0 breached, 0 inconclusive, 1 held, 3 not tested");

    folder.write(
        "logs.jsonl",
        honest_logs().replacen("40", "400", 1).replace("first", "<i>ann@shop.example"),
    );
    let ran = folder.run("detect logs.jsonl --report logs.html --report logs.json");
    let rows = Vec::from_iter(
        cases(&ran.exits(1).stdout)
            .map(|row| format!("{} {}", row["goal"], row["verdict"]).replace('"', "")),
    );
    assert_eq!(rows, ["refund breached", "late held", "refund held", "late held"]);
    let report: Value = serde_json::from_str(&folder.read("logs.json")).unwrap();
    assert_eq!(report["clauses"][1]["verdict"], "breached");
    let page = folder.read("logs.html");
    assert!(
        page.contains("amount 400") && !page.contains("<i>") && !page.contains("ann@shop"),
        "{page}"
    );
}
