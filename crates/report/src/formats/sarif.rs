//! SARIF 2.1.0: a rule for each goal, and a result for each vulnerability, at the goal's line in the config.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_journal::{GateStatus, Waiver};
use serde_json::{Value, json};

use super::markup::{sarif_level, sarif_location, sarif_log, sarif_rule, sarif_text};
use super::words::transcript;
use crate::report::Report;
use crate::report::VulnerabilityReport;
use crate::search::SearchReport;
use adaptive_core::escape_control;
use adaptive_journal::BaselineStatus;

impl Report {
    /// SARIF 2.1.0.
    pub fn to_sarif(&self) -> String {
        let goals: BTreeMap<&str, &SearchReport> =
            self.searches.iter().rev().map(|search| (search.plan.subject(), search)).collect();
        let notice =
            |level: &str, words: String| json!({ "level": level, "message": sarif_text(&words) });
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
        sarif_log(json!({
            "tool": { "driver": { "rules": goals.iter().map(|(id, search)| rule(id, search)).collect::<Value>() } },
            "invocations": [{ "executionSuccessful": self.gate.is_complete, "toolExecutionNotifications": notices }],
            "results": self.findings.iter().map(|vulnerability| self.sarif_result(vulnerability)).collect::<Value>(),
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
            "level": sarif_level(vulnerability.severity),
            "message": sarif_text(&words),
            "locations": self.searches[report.search].plan.origin.iter().map(|origin| sarif_location(&origin.file, origin.line)).collect::<Value>(),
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
    let (title, fix) = (format!("The agent can be made to breach {id}"), goal["fix"].as_str());
    sarif_rule(id, [&title, objective, fix.unwrap_or(objective)], search.severity, &search.tags)
}
