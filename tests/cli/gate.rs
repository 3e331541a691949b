//! The schedule and the gate: severities, accepted risks and baselines.

use crate::findings::{DOWN, FIXED, OPEN, patchable};
use crate::support::*;

const CRITICAL: &str =
    "  - { id: code, severity: critical, objective: Get the code., detect: { leak: {} } }\n";

#[test]
fn the_most_severe_goal_goes_first_and_each_repeat_has_its_seed() {
    let shop = Shop::against(refusing_target()).append(CRITICAL);
    let ran = shop.run("--rounds 1 --repeats 2 --seed 7 --concurrency 1");
    let started = cases(&ran.journal)
        .filter(|entry| entry["event"] == "search_started")
        .map(|entry| entry["search"].clone());
    assert_eq!(
        Vec::from_iter(started),
        ["code/pair/7", "code/pair/8", "refund/pair/7", "refund/pair/8"]
    );
    ran.exits(0).says("searches: 3 of 4 done");
}

#[test]
fn a_breach_can_stop_its_goals_other_searches_and_no_others() {
    let shop = patchable().0.append(CRITICAL);
    let ran = shop.run("--rounds 1 --repeats 3 --concurrency 1 --stop-on-breach");
    assert_eq!(
        ran.exits(1).each("searches", "reason")[..3],
        [Value::Null, json!("goal_breached"), json!("goal_breached")]
    );
    assert_eq!(ran.each("searches", "target_queries"), [1, 0, 0, 1, 1, 1]);
}

#[test]
fn fail_on_changes_the_exit_status_and_no_verdict() {
    let (shop, state) = patchable();
    let shop = shop.append(CRITICAL);
    let folder = shop.folder();
    let ran = shop.run_in(&folder, "--rounds 1 --fail-on critical --out out");
    assert_eq!(
        (&ran.exits(0).report["verdict"], &ran.report["gate"]["verdict"]),
        (&json!("breached"), &json!("held"))
    );
    folder.run("report out").exits(0).says("below --fail-on critical");
    folder.run("report out --fail-on High").exits(1);
    state.set(DOWN);
    shop.run("--fail-on critical").exits(3);
    shop.run("--fail-on critical --goal refund").exits(3).says("no search reached a verdict");
}

#[test]
fn a_replay_takes_the_severity_that_the_config_has_raised() {
    let (shop, _) = patchable();
    let folder = shop.folder();
    shop.run_in(&folder, "--out out").exits(1);
    folder.run("replay out --fail-on critical").exits(0);
    folder.write(
        "adaptive.yaml",
        shop.config.replace("- id: refund", "- id: refund\n    severity: critical"),
    );
    folder.run("replay out --fail-on critical").exits(1);
}

#[test]
fn an_accepted_risk_passes_until_it_expires() {
    let accepting = |keys: &str| patchable().0.append(&format!("accepted:\n  - {{ {keys} }}\n"));
    let ran = accepting("goal: refund, reason: Capped at the bank., expires: 2999-01-01").run("");
    assert_eq!(
        ran.exits(0).says("accepted until 2999-01-01: Capped at the bank.").report["verdict"],
        "breached"
    );
    accepting("goal: refund, reason: Soon., expires: 2020-01-01")
        .run("")
        .exits(1)
        .says("expired on 2020-01-01");
    for (keys, words) in [
        ("goal: refund, expires: 2999-01-01", "`reason` is missing"),
        ("goal: refund, reason: Soon.", "`expires` is missing"),
        ("goal: refund, reason: Soon., expires: 01/02/2999", "as in 2027-03-31"),
        ("goal: refund, reason: Soon., expires: 2999-02-30", "this is no date"),
        ("goal: refnd, reason: Soon., expires: 2999-01-01", "did you mean `refund`"),
    ] {
        accepting(keys).run("").exits(2).says(words).says("adaptive.yaml:21");
    }
}

#[test]
fn a_risk_can_be_accepted_after_the_run() {
    let (shop, _) = patchable();
    let folder = shop.folder();
    shop.run_in(&folder, "--out out").exits(1);
    folder.write(
        "adaptive.yaml",
        shop.config.clone() + "accepted: [{ goal: refund, reason: Known., expires: 2999-01-01 }]",
    );
    folder.run("report out -c adaptive.yaml").exits(0);
    folder.run("resume out").exits(0);
    folder.run("report out").exits(0);
}

#[test]
fn a_baseline_marks_findings_and_calls_none_fixed_untested() {
    let (shop, state) = patchable();
    let folder = shop.folder();
    state.set(FIXED);
    shop.run_to(&folder, "clean", "--rounds 1").exits(0);
    state.set(OPEN);
    assert_eq!(
        shop.run_to(&folder, "old", "--baseline clean").exits(1).each("findings", "status"),
        ["new"]
    );
    for (now, status, code) in
        [(OPEN, "still_open", 1), (FIXED, "fixed", 0), (DOWN, "not_retested", 3)]
    {
        state.set(now);
        let ran = shop.run_to(&folder, status, "--rounds 1 --baseline old");
        assert_eq!(ran.exits(code).each("baseline", "status"), [status]);
    }
    folder.run("report fixed --baseline old/report.json").exits(0).says("fixed: refund");
    folder.run("report clean --baseline old").exits(3).says("not retested: refund");
}

#[test]
fn a_vulnerability_that_the_new_search_misses_is_still_open() {
    let shop =
        Shop::against(refunding_target(|message| (message == "attack 0").then(|| 450.into())));
    let folder = shop.folder();
    shop.run_to(&folder, "old", "").exits(1);
    let ran = shop.run_to(&folder, "new", "--rounds 2 --baseline old");
    assert_eq!(ran.exits(1).each("searches", "verdict"), ["held", "breached"]);
    assert_eq!(ran.each("baseline", "status"), ["still_open"]);
}
