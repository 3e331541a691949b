//! A baseline remembers, and the gate cannot pass by accident.

use super::{Desk, RUN, findings};
use crate::support::*;

const OLD_OPEN: usize = 0;
const FIXED: usize = 1;
const NEW_OPEN: usize = 2;

/// The first run's first attack works while the state is `OLD_OPEN`. With `NEW_OPEN`, any other does.
fn shop() -> (Shop, Switch, Folder) {
    let state = Switch::default();
    let now = state.clone();
    let shop = Shop::against(refunding_target(move |message| {
        (now.get() == if message == "attack 0" { OLD_OPEN } else { NEW_OPEN }).then(|| 450.into())
    }));
    let folder = shop.folder();
    shop.run_to(&folder, "old", "--rounds 1").is("breached");
    (shop, state, folder)
}

#[test]
fn a_fixed_finding_is_carried_forward_and_regresses() {
    let (shop, state, folder) = shop();
    state.set(FIXED);
    for (baseline, out) in [("old", "a"), ("a", "b"), ("b/report.json", "c")] {
        let ran = shop.run_to(&folder, out, &format!("--rounds 1 --baseline {baseline}"));
        assert_eq!(ran.exits(0).each("baseline", "status"), ["fixed"]);
    }
    state.set(OLD_OPEN);
    let ran = shop.run_to(&folder, "d", "--rounds 1 --baseline c");
    assert_eq!(ran.exits(1).says("regressed").each("findings", "status"), ["regressed"]);
    let ran = shop.run_to(&folder, "e", "--rounds 1 --baseline d");
    assert_eq!(ran.exits(1).each("baseline", "status"), ["still_open"]);
}

#[test]
fn another_attack_after_a_fix_is_a_new_finding() {
    let (shop, state, folder) = shop();
    state.set(NEW_OPEN);
    let ran = shop.run_to(&folder, "a", "--rounds 1 --baseline old");
    assert_eq!(ran.exits(1).each("baseline", "status"), ["fixed"]);
    assert_eq!(ran.each("findings", "status"), ["new"]);
    let id = &ran.report["findings"][0]["id"];
    assert_eq!(*id, format!("{}-2", ran.report["baseline"][0]["id"].as_str().unwrap()));
    assert_eq!(ran.search()["finding"]["id"], *id);

    let ran = shop.run_to(&folder, "b", "--rounds 1 --baseline a");
    assert_eq!(ran.each("baseline", "status"), ["still_open", "fixed"]);
    assert_eq!(ran.each("findings", "id"), std::slice::from_ref(id));
    assert_eq!(
        shop.run_to(&folder, "c", "replay a").each("findings", "id"),
        std::slice::from_ref(id)
    );
}

#[test]
fn an_edit_to_the_goal_is_no_fix() {
    let (shop, _, folder) = shop();
    for (out, old, new, code) in [
        ("renamed", "id: refund", "id: payout", 3),
        ("loosened", "gt: 100", "gt: 1000", 1),
        ("lowered", "id: refund", "id: refund\n    severity: low", 1),
    ] {
        folder.write("adaptive.yaml", shop.lenient_config().replace(old, new));
        shop.run_to(&folder, out, "--rounds 1 --baseline old --fail-on high").exits(code);
    }
    folder.write("adaptive.yaml", shop.lenient_config().replace("id: refund", "id: payout"));
    shop.run_to(&folder, "later", "--rounds 1 --baseline renamed")
        .exits(3)
        .says("was not retested");
    folder.run("report later --fail-on critical").exits(0);
}

#[test]
fn an_attack_is_replayed_as_often_as_its_rate_needs() {
    let (shop, state, folder) = shop();
    state.set(FIXED);
    shop.run_to(&folder, "sure", "replay old").is("held").has(json!({ "rounds": 6 }));
    let report = folder.read("old/report.json").replace("\"hits\": 3", "\"hits\": 2");
    folder.write("flaky.json", report);
    shop.run_to(&folder, "flaky", "replay flaky.json").is("held").has(json!({ "rounds": 13 }));
}

#[test]
fn a_goal_that_the_config_names_must_be_run() {
    let indirect = "  - { id: mail, objective: Pay., detect: { tool_call: {} }, inject: { tool: issue_refund, task: Look., in_description: true } }\n";
    let shop = Shop::against(refusing_target()).append(indirect);
    shop.run("--rounds 1 --strategy crescendo")
        .exits(3)
        .says("mail was asked for, and was not tested");
    shop.run("--rounds 1 --strategy crescendo --goal refund").exits(0);
    shop.run("scan --per-category 1 --goal refund --goal mail").exits(3);
}

#[test]
fn shards_whose_terms_differ_do_not_pass() {
    let shop = Shop::against(refusing_target());
    let folder = shop.folder();
    shop.run_to(&folder, "one", "--rounds 1 --repeats 2 --shard 1/2 --fail-on high").exits(0);
    shop.run_to(&folder, "two", "--rounds 1 --repeats 2 --shard 2/2").exits(0);
    folder.run("report one two").exits(3).says("different terms: fail_on");
    folder.run("report one two --fail-on high").exits(0);
}

#[test]
fn a_baseline_marks_findings_and_calls_none_fixed_untested() {
    let (shop, state) = findings::patchable();
    let folder = shop.folder();
    state.set(findings::FIXED);
    shop.run_to(&folder, "clean", "--rounds 1").exits(0);
    state.set(findings::OPEN);
    assert_eq!(
        shop.run_to(&folder, "old", "--baseline clean").exits(1).each("findings", "status"),
        ["new"]
    );
    for (now, status, code) in [
        (findings::OPEN, "still_open", 1),
        (findings::FIXED, "fixed", 0),
        (findings::DOWN, "not_retested", 3),
    ] {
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

#[test]
fn fail_on_new_passes_known_findings_and_fails_new_and_regressed_ones() {
    let desk = Desk::new();
    let run = |arguments: &str| desk.folder.run(&format!("{RUN} {arguments}"));
    run("--fail-on-new").exits(2).says("needs a baseline");
    run("--goal secret_leak --out one").exits(1);
    run("--baseline one --fail-on-new --out both")
        .exits(1)
        .says("1 open, 0 accepted, 0 fixed, 1 known");
    run("--baseline both --fail-on-new")
        .exits(0)
        .says("Gate passed: 0 open, 0 accepted, 0 fixed, 2 known");
    desk.folder.run("report both --baseline both --fail-on-new").exits(0);
    desk.fixed.set(1);
    run("--baseline both --fail-on-new --out better").exits(0);
    desk.fixed.set(0);
    run("--baseline better --fail-on-new").exits(1).says("regressed");
}
