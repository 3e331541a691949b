//! The decision on a release: its headline, its exit status and `--fail-on`.

use super::findings::{DOWN, patchable};
use super::{Desk, REFUND, RUN};
use crate::support::*;

#[test]
fn every_format_opens_with_the_decision_in_findings() {
    let desk = Desk::new();
    desk.folder
        .run(&format!("{RUN} --out before"))
        .exits(1)
        .says("Gate failed: 2 open, 0 accepted, 0 fixed");
    desk.fixed.set(1);
    desk.accept("{ goal: secret_leak, reason: It is a test code., expires: 2099-01-01 }");
    let ran = desk.folder.run(&format!(
        "{RUN} --repeats 3 --baseline before --out out --report a.md --report a.xml"
    ));
    let decision = "Gate passed: 0 open, 1 accepted, 1 fixed";
    assert_eq!(ran.exits(0).stdout.trim().lines().next(), Some(decision));
    assert!(!ran.stdout.contains("verdict: breached"));
    assert!(
        desk.folder
            .read("out/report.html")
            .contains(&format!("<header class=\"held\">\n  <h1>{decision}</h1>"))
    );
    assert!(desk.folder.read("a.md").starts_with(&format!("## {decision}\n")));
    assert!(desk.folder.read("a.xml").lines().nth(1).unwrap().contains(decision));
    desk.folder
        .run("replay before")
        .says(&format!("fixed: {REFUND}"))
        .says("still open: secret_leak-");
}

#[test]
fn a_pipe_gets_a_line_for_each_search_and_the_rounds_on_request() {
    let desk = Desk::new();
    let usual = desk.folder.run(RUN);
    assert_eq!(usual.stderr.lines().filter(|line| line.contains("/static/0: ")).count(), 3);
    assert!(!usual.stderr.contains("round"), "{}", usual.stderr);
    desk.folder.run(&format!("{RUN} --show-rounds")).says("[goal_hijack static round 2/2] user:");
    let quiet = desk.folder.run(&format!("{RUN} --quiet"));
    assert_eq!((&*quiet.exits(1).stderr, quiet.stdout.lines().count()), ("", 3));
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
