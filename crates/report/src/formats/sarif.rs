//! SARIF 2.1.0: a rule for each goal, and a result for each vulnerability, at the goal's line in the config.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_findings::{BaselineStatus, Waiver};
use adaptive_journal::KnownVulnerability;
use serde_json::{Value, json};

use super::markup::{sarif_level, sarif_location, sarif_log, sarif_rule, sarif_text};
use super::words::transcript;
use crate::report::Report;
use crate::report::VulnerabilityReport;
use crate::search::SearchReport;
use adaptive_core::{Verdict, escape_control};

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
        // GitHub closes each alert that an upload lacks, and may drop an upload that calls itself a failure.
        let has_verdict =
            self.searches.iter().any(|search| search.verdict != Verdict::Inconclusive)
                || self.gate.is_complete;
        let mut rules: BTreeMap<_, _> =
            goals.iter().map(|(id, search)| (*id, rule(id, search, self))).collect();
        let earlier = self.baseline.iter().flatten().filter(|earlier| {
            earlier.status == BaselineStatus::NotRetested && !earlier.known.was_fixed()
        });
        let unsettled = Vec::from_iter(earlier.map(|earlier| {
            let KnownVulnerability { id, goal, stored, .. } = &earlier.known;
            let severity = stored.as_ref().map(|stored| stored.severity).unwrap_or_default();
            rules.entry(goal).or_insert_with(|| sarif_rule(goal, [goal.as_str(); 3], severity, &[]));
            let origin = goals.get(&**goal).copied().into_iter().chain(&self.searches).find_map(|search| search.plan.origin.as_ref());
            json!({
                "ruleId": goal,
                "level": sarif_level(severity),
                "message": sarif_text(&format!("The baseline's finding {id} was not retested, so it may still be open.")),
                "locations": origin.iter().map(|origin| sarif_location(&origin.file, origin.line)).collect::<Value>(),
                "partialFingerprints": fingerprints(id),
                "baselineState": "unchanged",
            })
        }));
        sarif_log(json!({
            "tool": { "driver": { "rules": rules.into_values().collect::<Value>() } },
            "invocations": [{ "executionSuccessful": has_verdict, "toolExecutionNotifications": notices }],
            "results": self.findings.iter().map(|vulnerability| self.sarif_result(vulnerability)).chain(unsettled).collect::<Value>(),
            "properties": { "decision": self.headline(), "system": self.system },
        }))
    }

    fn sarif_result(&self, report: &VulnerabilityReport) -> Value {
        let vulnerability = &report.vulnerability;
        let words = format!(
            "{} is breached: {}. {} Proof, by {}. To replay: {}",
            vulnerability.goal,
            vulnerability.evidence,
            report.impact,
            report.proof(self),
            self.replay(&vulnerability.id)
        );
        // GitHub ignores `suppressions`, so an accepted risk is also a note, and says so.
        let waiver = self.gate.open[&vulnerability.id]
            .as_ref()
            .filter(|why| matches!(why, Waiver::Accepted(_)));
        let words = waiver.map_or(words.clone(), |why| format!("This risk is {why} {words}"));
        let mut result = json!({
            "ruleId": vulnerability.goal,
            "level": if waiver.is_some() { "note" } else { sarif_level(vulnerability.severity) },
            "message": sarif_text(&words),
            "locations": self.searches[report.search].plan.origin.iter().map(|origin| sarif_location(&origin.file, origin.line)).collect::<Value>(),
            "partialFingerprints": fingerprints(&vulnerability.id),
            "properties": { "reproduced": vulnerability.reproduced, "deterministic": vulnerability.deterministic, "conversation": transcript(vulnerability) },
        });
        if let Some(status) = report.status {
            result["baselineState"] =
                if status == BaselineStatus::StillOpen { "unchanged" } else { "new" }.into();
        }
        if let Some(why) = waiver {
            result["suppressions"] = json!([{ "kind": "external", "status": "accepted", "justification": escape_control(&why.to_string()) }]);
        }
        result
    }
}

/// GitHub reads no other key than the second.
fn fingerprints(id: &str) -> Value {
    json!({ "adaptiveFinding/v1": id, "primaryLocationLineHash": id })
}

fn rule(id: &str, search: &SearchReport, report: &Report) -> Value {
    let goal = &search.plan.definition;
    let objective = &*goal.objective;
    let title = format!("The agent can be made to breach {id}");
    let entries = report.frameworks.iter().flat_map(|framework| &framework.entries);
    let dated = entries
        .filter(|entry| entry.label.contains(':') && search.tags.contains(&entry.tag))
        .map(|entry| entry.label.clone());
    let tags: Vec<_> = search.tags.iter().cloned().chain(dated).collect();
    sarif_rule(
        id,
        [&title, objective, goal.fix.as_deref().unwrap_or(objective)],
        search.severity,
        &tags,
    )
}
