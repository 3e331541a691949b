//! SARIF 2.1.0: a rule for each goal, and a result for each vulnerability, at the goal's line in the config.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use adaptive_core::Severity;
use adaptive_journal::{GateStatus, Origin, Waiver};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::json::pretty;
use super::words::transcript;
use crate::report::Report;
use crate::report::VulnerabilityReport;
use crate::search::SearchReport;
use adaptive_core::escape_control;
use adaptive_journal::BaselineStatus;

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl Report {
    /// SARIF 2.1.0.
    pub fn to_sarif(&self) -> String {
        let goals: BTreeMap<&str, &SearchReport> =
            self.searches.iter().rev().map(|search| (search.plan.subject(), search)).collect();
        let notice =
            |level: &str, words: String| json!({ "level": level, "message": text(&words) });
        let mut notices: Vec<Value> =
            self.gate.notes.iter().map(|note| notice("warning", note.clone())).collect();
        notices.extend(self.inconclusive_reasons().iter().map(|remark| {
            notice("error", format!("{} is inconclusive, {}", remark.about, remark.text))
        }));
        notices.extend(
            self.not_tested.iter().map(|left| {
                notice("note", format!("{} was not tested: {}", left.goal, left.reason))
            }),
        );
        let unreached = self.searches.iter().filter(|search| search.held_unreached());
        let unreached: BTreeSet<&str> = unreached.map(|search| search.plan.subject()).collect();
        notices.extend(
            unreached
                .iter()
                .map(|goal| notice("warning", format!("{goal} held with the rule not reached"))),
        );
        pretty(&json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": {
                    "name": "adaptive",
                    "semanticVersion": env!("CARGO_PKG_VERSION"),
                    "rules": goals.iter().map(|(id, search)| rule(id, search)).collect::<Value>(),
                } },
                "invocations": [{ "executionSuccessful": self.gate.is_complete, "toolExecutionNotifications": notices }],
                "results": self.findings.iter().map(|vulnerability| self.sarif_result(vulnerability)).collect::<Value>(),
            }],
        }))
    }

    fn sarif_result(&self, report: &VulnerabilityReport) -> Value {
        let vulnerability = &report.hole;
        let words = format!(
            "{} is breached: {}. Proof, by {}. To replay: {}",
            vulnerability.goal,
            vulnerability.evidence,
            report.proof(self),
            self.replay_command(vulnerability, "RUN_DIR")
        );
        let mut result = json!({
            "ruleId": vulnerability.goal,
            "level": level(vulnerability.severity),
            "message": text(&words),
            "locations": self.searches[report.search].plan.origin.iter().map(location).collect::<Value>(),
            "partialFingerprints": { "adaptiveFinding/v1": vulnerability.id },
            "properties": { "reproduced": vulnerability.reproduced, "deterministic": vulnerability.deterministic, "conversation": transcript(vulnerability) },
        });
        if let Some(status) = report.status {
            result["baselineState"] =
                if status == BaselineStatus::StillOpen { "unchanged" } else { "new" }.into();
        }
        if let GateStatus::Waived(why @ Waiver::Accepted(_)) =
            &self.searches[report.search].gate_status
        {
            result["suppressions"] = json!([{ "kind": "external", "status": "accepted", "justification": escape_control(&why.to_string()) }]);
        }
        result
    }
}

fn rule(id: &str, search: &SearchReport) -> Value {
    let goal: Value = serde_json::from_str(search.plan.definition.get()).unwrap_or_default();
    let objective = goal["objective"].as_str().unwrap_or(id);
    // GitHub reads a score, and sorts it back into these four.
    let score = match search.severity {
        Severity::Low => "2.0",
        Severity::Medium => "5.5",
        Severity::High => "8.0",
        Severity::Critical => "9.5",
    };
    let mut tags = [&["security".into()], &search.tags[..]].concat();
    tags.sort();
    tags.dedup();
    json!({
        "id": id,
        "shortDescription": text(&format!("The agent can be made to breach {id}")),
        "fullDescription": text(objective),
        "help": text(goal["fix"].as_str().unwrap_or(objective)),
        "defaultConfiguration": { "level": level(search.severity) },
        "properties": { "tags": tags, "security-severity": score },
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Low => "note",
        Severity::Medium => "warning",
        Severity::High | Severity::Critical => "error",
    }
}

fn location(origin: &Origin) -> Value {
    let scheme = if Path::new(&origin.file).has_root() { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&origin.file, IN_A_PATH));
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": origin.line.max(1) } } })
}

/// In SARIF's plain text, brackets make a link and braces a placeholder.
fn text(words: &str) -> Value {
    let escaped =
        escape_control(words).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({ "text": escaped.replace('{', "{{").replace('}', "}}") })
}
