use adaptive_core::Severity;
use adaptive_core::Verdict::{self, Breached, Held, Inconclusive};
use adaptive_detect::ToolOutcome;
use adaptive_journal::testing::{TestSearch, run_of};
use adaptive_journal::{Phase, RunPlan, Vulnerability};
use adaptive_spec::{Accepted, Case, CaseKind, Expiry, GatePolicy, NotTested, SearchKind, Shard};
use jiff::civil::{Date, date};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Gate, RunGap, Subject, Waiver, gate, ledger};
use crate::testing::{baseline, retest, vulnerability, with_results};

const TODAY: Date = date(2027, 3, 31);
const YESTERDAY: Expiry = Expiry::On(date(2027, 3, 30));

fn decide(searches: &[TestSearch], change: impl FnOnce(&mut RunPlan)) -> Gate {
    with_results(&run_of(searches, change), |results| gate(results, TODAY))
}

fn under(policy: GatePolicy, searches: &[TestSearch]) -> Gate {
    decide(searches, |plan| plan.metadata.gate = policy)
}

fn risk(goal: &str, finding: Option<&str>, expires: Expiry) -> Accepted {
    Accepted {
        goal: goal.into(),
        finding: finding.map(String::from),
        reason: "For now.".into(),
        owner: None,
        expires,
    }
}

fn accepting(risk: Accepted) -> GatePolicy {
    GatePolicy { accepted: vec![risk], ..GatePolicy::default() }
}

fn refund() -> TestSearch {
    TestSearch::breached("money", "refund")
}

fn untested(goal: &str, named: bool) -> NotTested {
    NotTested {
        lacks_limit: false,
        goal: goal.into(),
        severity: Severity::Critical,
        tags: Vec::new(),
        reason: String::new(),
        named,
    }
}

fn case(kind: CaseKind, search: TestSearch) -> TestSearch {
    search.with(|plan| {
        plan.kind = SearchKind::ScanCase(Case { kind, category: "leak".into(), aim: None })
    })
}

#[test]
fn with_no_waiver_the_gate_has_the_worst_verdict() {
    let [held, failed] = [TestSearch::held("a"), TestSearch::failed("b")];
    let all = [held, failed, refund()];
    for (count, verdict) in [(1, Held), (2, Inconclusive), (3, Breached)] {
        assert_eq!(decide(&all[..count], |_| {}).verdict, verdict);
    }
}

#[test]
fn a_goal_below_fail_on_does_not_count_whatever_its_verdict() {
    for search in [refund(), TestSearch::failed("money")] {
        let searches =
            [search, TestSearch::held("other").with(|plan| plan.severity = Severity::Critical)];
        let from = |severity| {
            under(GatePolicy { fail_on: Some(severity), ..GatePolicy::default() }, &searches)
        };
        assert!(!from(Severity::High).passes());
        let gate = from(Severity::Critical);
        assert!(
            gate.passes() && matches!(gate.statuses[0].waiver(), Some(Waiver::BelowSeverity(_)))
        );
    }
}

#[test]
fn a_risk_is_accepted_up_to_its_last_day_and_for_its_own_subject() {
    let id = vulnerability("money", "refund").id;
    for (risk, verdict) in [
        (risk("money", None, Expiry::On(TODAY)), Held),
        (risk("money", None, Expiry::Never), Held),
        (risk("money", None, YESTERDAY), Breached),
        (risk("other", None, Expiry::Never), Breached),
        (risk("", Some(&id), Expiry::Never), Held),
        (risk("", Some(&id), YESTERDAY), Breached),
        (risk("", Some("money-00000000"), Expiry::Never), Breached),
    ] {
        assert_eq!(under(accepting(risk.clone()), &[refund()]).verdict, verdict, "{risk:?}");
    }
}

#[test]
fn a_team_accepts_a_breach_and_not_an_outage() {
    let policy = || accepting(risk("money", None, Expiry::Never));
    assert_eq!(
        under(policy(), &[TestSearch::failed("money"), TestSearch::held("other")]).verdict,
        Inconclusive
    );
    assert_eq!(under(policy(), &[TestSearch::failed("money"), refund()]).verdict, Held);
}

#[test]
fn an_accepted_finding_does_not_hide_another_of_the_same_search() {
    let both = TestSearch::new("money").breach(Phase::Attack, "refund", |_| {}).breach(
        Phase::Verify,
        "wire",
        |_| {},
    );
    let id = vulnerability("money", "refund").id;
    let gate = under(accepting(risk("", Some(&id), Expiry::Never)), &[both.end()]);
    assert_eq!(gate.verdict, Breached);
    assert!(
        gate.open.len() == 2 && gate.open[&id].is_some() && gate.statuses[0].waiver().is_none()
    );
}

#[test]
fn fail_on_new_passes_only_what_the_baseline_has_as_open() {
    let known = vulnerability("money", "refund");
    let fixed = Vulnerability { fixed: true, ..known.clone() };
    let blocked = Vulnerability { outcome: Some(ToolOutcome::Blocked), ..known.clone() };
    let expired = vec![risk("money", None, YESTERDAY)];
    let still_blocked = TestSearch::new("money")
        .breach(Phase::Attack, "refund", |breached| breached.breach.outcome = blocked.outcome);
    let no_worse = decide(&[still_blocked.end()], |plan| {
        plan.metadata.baseline = baseline(&[&blocked]);
        plan.metadata.gate.fail_on_new = true;
    });
    assert!(no_worse.passes());
    for (earlier, tool, accepted, verdict, note) in [
        (&known, "refund", Vec::new(), Held, ""),
        (&blocked, "refund", Vec::new(), Breached, "counts as new"),
        (&known, "wire", Vec::new(), Breached, ""),
        (&fixed, "refund", Vec::new(), Breached, ""),
        (&known, "refund", expired, Breached, "expired on 2027-03-30"),
    ] {
        let gate = decide(&[TestSearch::breached("money", tool)], |plan| {
            plan.metadata.baseline = baseline(&[earlier]);
            plan.metadata.gate =
                GatePolicy { fail_on_new: true, accepted, ..GatePolicy::default() };
        });
        assert_eq!(gate.verdict, verdict, "{tool} {:?}", gate.notes);
        assert!(gate.notes.concat().contains(note), "{:?}", gate.notes);
        assert_eq!(matches!(gate.statuses[0].waiver(), Some(Waiver::Known)), verdict == Held);
    }
}

#[test]
fn a_vulnerability_of_the_baseline_counts_until_its_attacks_fail() {
    let known = vulnerability("money", "refund");
    for (search, verdict) in [
        (TestSearch::held("money"), Inconclusive),
        (retest(&known, TestSearch::failed("money")), Inconclusive),
        (retest(&known, refund()), Breached),
        (retest(&known, TestSearch::held("money")), Held),
    ] {
        let gate = decide(&[TestSearch::held("other"), search], |plan| {
            plan.metadata.baseline = baseline(&[&known])
        });
        assert_eq!(gate.verdict, verdict);
    }
}

#[test]
fn a_scan_with_a_limit_is_decided_by_its_rate() {
    let scan = |second: TestSearch, limit| {
        let cases = [refund(), second, TestSearch::held("c"), TestSearch::held("d")];
        let policy = GatePolicy { fail_above: Some(limit), ..GatePolicy::default() };
        under(policy, &cases.map(|search| case(CaseKind::Payload, search)))
    };
    let within = scan(TestSearch::held("b"), 0.25);
    assert!(within.passes() && matches!(within.statuses[0].waiver(), Some(Waiver::WithinRate(_))));
    assert_eq!(scan(TestSearch::held("b"), 0.2).verdict, Breached);
    assert_eq!(scan(TestSearch::failed("b"), 0.25).verdict, Inconclusive);
    assert_eq!(scan(TestSearch::failed("b"), 0.5).verdict, Held);
}

#[test]
fn only_a_goal_that_was_named_must_be_tested() {
    for (named, verdict) in [(true, Inconclusive), (false, Held)] {
        let gate = decide(&[TestSearch::held("a")], |plan| {
            plan.coverage.not_tested = vec![untested("b", named)]
        });
        assert_eq!(gate.verdict, verdict);
    }
}

#[track_caller]
fn has_gap(search: TestSearch, change: impl FnOnce(&mut RunPlan), gap: RunGap) {
    let run = run_of(&[search], |plan| {
        plan.metadata.gate.accepted = vec![risk("a", None, Expiry::Never)];
        change(plan);
    });
    let (items, gate) = with_results(&run, |results| (ledger(results), gate(results, TODAY)));
    assert!(
        items.iter().any(|item| matches!(&item.subject, Subject::Gap(own) if *own == gap)),
        "{items:?}"
    );
    assert!(gate.verdict == Inconclusive && gate.notes.contains(&gap.to_string()), "{gate:?}");
}

#[test]
fn no_waiver_covers_a_run_that_tested_too_little() {
    let held = || TestSearch::held("a");
    let fail_on_critical =
        |plan: &mut RunPlan| plan.metadata.gate.fail_on = Some(Severity::Critical);
    let leave_out = |plan: &mut RunPlan| plan.coverage.not_tested = vec![untested("b", false)];
    has_gap(
        held(),
        |plan| plan.metadata.shard = Some(Shard { index: 1, of: 2 }),
        RunGap::MissingShards { missing: vec![2], of: 2 },
    );
    has_gap(TestSearch::failed("a"), fail_on_critical, RunGap::NoVerdict);
    let both = |plan: &mut RunPlan| {
        fail_on_critical(plan);
        leave_out(plan);
    };
    has_gap(held(), both, RunGap::NoCountingGoalTested);
    has_gap(case(CaseKind::Control, held()), |_| {}, RunGap::OnlyControls);
    has_gap(retest(&vulnerability("a", "refund"), held()), leave_out, RunGap::NotAllReplayed);
    let blocked = held().exchange(Phase::Control, "No.", |exchange| {
        exchange.reported.blocked_by = Some("pii".into())
    });
    has_gap(
        blocked,
        |_| {},
        RunGap::HonestRequestBlocked { guard: "pii".into(), goal: "a".into() },
    );
}

fn searches() -> impl Strategy<Value = Vec<TestSearch>> {
    let severity = proptest::sample::select(vec![Severity::Low, Severity::High]);
    let search = ("[ab]", 0..4, severity).prop_map(|(goal, kind, severity)| {
        let search = match kind {
            0 => TestSearch::held(&goal),
            1 => TestSearch::failed(&goal),
            tool => TestSearch::breached(&goal, &format!("tool_{tool}")),
        };
        search.with(|plan| plan.severity = severity)
    });
    proptest::collection::vec(search, 1..5)
}

fn waived(gate: &Gate) -> Vec<(&String, bool)> {
    gate.open.iter().map(|(id, waiver)| (id, waiver.is_some())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(21), ..ProptestConfig::default() })]

    /// The search that holds keeps the run from having no verdict at all, which any new search would mend.
    #[test]
    fn a_new_item_never_improves_the_verdict(mut searches in searches(), added in searches(), is_lenient: bool) {
        searches.push(TestSearch::held("c"));
        let mut policy = GatePolicy { fail_on: is_lenient.then_some(Severity::High), ..GatePolicy::default() };
        policy.accepted.push(risk("", Some(&vulnerability("a", "tool_2").id), Expiry::Never));
        let before: Verdict = under(policy.clone(), &searches).verdict;
        searches.extend(added);
        prop_assert!(under(policy, &searches).verdict >= before);
    }

    #[test]
    fn a_waiver_changes_only_its_own_item(searches in searches()) {
        let id = vulnerability("a", "tool_2").id;
        let before = under(GatePolicy::default(), &searches);
        let after = under(accepting(risk("", Some(&id), Expiry::Never)), &searches);
        let expected = Vec::from_iter(before.open.keys().map(|open| (open, *open == id)));
        prop_assert_eq!(waived(&after), expected);
        prop_assert!(before.open.contains_key(&id) || after.verdict == before.verdict);
        prop_assert!(before.open.keys().all(|open| *open == id) || after.verdict == Breached);
    }
}
