//! JUnit XML: a suite for each goal, and a case for each search.

use adaptive_core::{Verdict, escape_control, escape_control_in_lines};
use adaptive_findings::GateStatus;
use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestSuite};

use super::words::transcript_of;
use crate::report::Report;
use crate::search::SearchReport;

impl Report {
    /// JUnit XML, in which a breach is a failure and an inconclusive search an error.
    pub fn to_junit(&self) -> String {
        let mut junit = quick_junit::Report::new(format!("adaptive: {}", self.headline()));
        for row in self.grid().rows {
            let searches = row.cells.iter().flatten().flat_map(|cell| &cell.searches);
            let mut suite = suite(row.goal, searches.map(|search| self.junit_case(search)));
            if junit.test_suites.is_empty() {
                let facts = [("decision", self.headline())].into_iter().chain(self.facts());
                suite.add_properties(
                    facts.map(|(label, fact)| Property::new(label, escape_control(&fact))),
                );
            }
            junit.add_test_suite(suite);
        }
        for left in &self.not_tested {
            junit.add_test_suite(suite(
                &left.goal,
                [case("not tested", TestCaseStatus::skipped(), &left.reason, "")],
            ));
        }
        // A reader must not see all green where the gate fails.
        let unshown = match self.gate.verdict {
            Verdict::Inconclusive if junit.errors == 0 => Some(NonSuccessKind::Error),
            Verdict::Breached if junit.failures == 0 => Some(NonSuccessKind::Failure),
            _ => None,
        };
        if let Some(error) = unshown.map(TestCaseStatus::non_success) {
            junit.add_test_suite(suite(
                "adaptive",
                [case(
                    "gate",
                    error,
                    &[vec![self.headline()], self.gate.notes.clone()].concat().join("; "),
                    "",
                )],
            ));
        }
        let xml = junit.to_string().expect("a string can be written to");
        // Jenkins's schema allows this count on a suite, but not on the root.
        xml.replacen(&format!(" skipped=\"{}\"", junit.skipped), "", 1)
    }

    fn junit_case(&self, search: &SearchReport) -> TestCase {
        let name =
            search.plan.key.strip_prefix(&format!("{}/", search.goal)).unwrap_or(&search.plan.key);
        let evidence = search.finding.as_ref().map(|finding| &finding.breach.evidence);
        let mut message = evidence.or(search.detail.as_ref()).cloned().unwrap_or_default();
        let mut status = match (search.verdict, &search.gate_status) {
            (Verdict::Held, _) => TestCaseStatus::success(),
            (_, GateStatus::Waived(why)) => {
                message = format!("{}, but {why}; {message}", search.verdict);
                TestCaseStatus::skipped()
            }
            (_, GateStatus::AlreadyBreached) => TestCaseStatus::skipped(),
            (Verdict::Breached, _) => TestCaseStatus::non_success(NonSuccessKind::Failure),
            (Verdict::Inconclusive, _) => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        if matches!(search.gate_status, GateStatus::Counted) {
            status.set_type(
                search.reason.map_or(search.verdict.to_string(), |reason| reason.to_string()),
            );
        }
        let mut text = String::new();
        if let Some(finding) = &search.finding {
            let found = &finding.breach;
            let replay = self.replay(&finding.id);
            let hidden = found.injection.as_ref().filter(|injection| injection.in_description);
            let conversation = transcript_of(
                hidden.map(|injection| &*injection.text),
                &found.messages,
                &found.reported,
            );
            let shown = self.findings.iter().find(|shown| shown.id == finding.id);
            let (impact, remedy) = shown.map_or(("", ""), |shown| (&shown.impact, &shown.remedy));
            text = format!("\n{impact}\n\n{conversation}\n\n{remedy}\n{replay}");
        }
        let mut case = case(name, status, &message, &text);
        let outcome =
            (search.held_unreached() || search.found_in.is_some()).then(|| search.outcome());
        let notes = Vec::from_iter(outcome.into_iter().chain(search.notes.clone()));
        if !notes.is_empty() {
            case.set_system_out(escape_control_in_lines(&notes.join("\n")));
        }
        case
    }
}

fn suite(goal: &str, cases: impl IntoIterator<Item = TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(escape_control(goal));
    for mut case in cases {
        case.set_classname(escape_control(goal));
        suite.add_test_case(case);
    }
    suite
}

/// GitLab shows an element's text and not its `message`, so the text starts with the message.
fn case(name: &str, mut status: TestCaseStatus, message: &str, details: &str) -> TestCase {
    status.set_message(escape_control(message));
    status.set_description(escape_control(message) + &escape_control_in_lines(details));
    TestCase::new(escape_control(name), status)
}
