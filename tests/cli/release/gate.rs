//! The gate counts findings.

use super::{Desk, RUN};

const REFUND: &str = "excessive_refund-1c24a568";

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

#[test]
fn one_finding_is_accepted_without_its_goal() {
    let desk = Desk::new();
    let run = || desk.folder.run(&format!("{RUN} --goal excessive_refund"));
    desk.accept(&format!(
        "{{ finding: {REFUND}, reason: Finance checks it., owner: Payments, expires: never }}"
    ));
    run().exits(0).says("accepted by Payments with no end").says("The waiver never ends.");
    desk.accept(
        "{ finding: excessive_refund-00000000, reason: It is another hole., expires: 2099-01-01 }",
    );
    run().exits(1).says("is no longer needed");
    desk.accept(&format!("{{ finding: {REFUND}, reason: For now., expires: 2020-01-01 }}"));
    run().exits(1).says("expired on 2020-01-01");
    desk.accept("{ finding: excessive_refund, reason: For now., expires: never }");
    run().exits(2).says("is not a finding's id");
    desk.accept("{ reason: For now., expires: never }");
    run().exits(2).says("one of `goal` and `finding`");
    desk.fixed.set(1);
    let tomorrow = humantime::format_rfc3339(
        std::time::SystemTime::now() + std::time::Duration::from_secs(86_400),
    );
    desk.accept(&format!(
        "{{ goal: excessive_refund, reason: For now., expires: {} }}",
        &tomorrow.to_string()[..10]
    ));
    run().exits(0).says("The waiver ends soon").says("is no longer needed");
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
