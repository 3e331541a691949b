//! The report as JSON, as Markdown for a pull request, and as SARIF.

use std::collections::BTreeMap;

use adaptive_core::escape_control_in_json;
use adaptive_report::markup::{
    code, folded, sarif_level, sarif_location, sarif_log, sarif_rule, sarif_text, section,
    transcript,
};
use serde_json::{Value, json};

use crate::kinds::KINDS;
use crate::project::join;
use crate::report::{CodeFinding, CodeReport, FileOpinion, Review};

/// GitHub takes 65,536 characters in a comment. These are the bytes of each section's share.
const FINDINGS_SHARE: usize = 44_000;
const SECTION_SHARE: usize = 4_000;

impl Review {
    /// The opinion, labelled as a model's.
    pub fn sentence(&self) -> String {
        format!("In the opinion of {}, this is {}: {}", self.model, self.opinion, self.reason)
    }
}

impl FileOpinion {
    /// The opinion, labelled as a model's.
    pub fn sentence(&self) -> String {
        format!("In the opinion of {}, this may be {}: {}", self.model, self.kind, self.reason)
    }
}

impl CodeReport {
    /// The JSON that docs/code.md describes.
    pub fn to_json(&self) -> String {
        let json = serde_json::to_string_pretty(self).expect("a report has only string keys");
        escape_control_in_json(&json)
    }

    /// Markdown that fits in a pull request's comment.
    pub fn to_markdown(&self) -> String {
        let item = |about: String, text: &str| format!("- {}: {}\n", code(&about), code(text));
        let remarks = self
            .inconclusive
            .iter()
            .chain(&self.notes)
            .map(|remark| format!("- {}\n", code(remark)));
        let opinions = self
            .opinions
            .iter()
            .map(|opinion| item(self.place(&opinion.file, opinion.line), &opinion.sentence()));
        let suppressed = self.suppressed.iter().map(|finding| {
            item(
                self.place(&finding.file, finding.line),
                finding.detail.as_deref().unwrap_or_default(),
            )
        });
        let skipped =
            self.skipped.iter().map(|skipped| item(self.path(&skipped.file), &skipped.cause));
        [
            format!("## adaptive code\n\n{}.\n", self.headline()),
            section("", remarks, SECTION_SHARE),
            section(
                "### Findings",
                self.findings.iter().map(|finding| self.markdown_finding(finding)),
                FINDINGS_SHARE,
            ),
            section("### A model's opinions", opinions, SECTION_SHARE),
            section("### Suppressed", suppressed, SECTION_SHARE),
            section("### Skipped", skipped, SECTION_SHARE),
        ]
        .concat()
    }

    fn markdown_finding(&self, finding: &CodeFinding) -> String {
        let CodeFinding { severity, status, .. } = finding;
        let mut text = format!("#### {}: {severity}, {status}\n\n", code(&finding.title()));
        let facts = [
            ("Where", Some(self.place(&finding.file, finding.line))),
            ("What", Some(finding.message.replace('`', ""))),
            ("Status", finding.detail.clone()),
            ("Review", finding.review.as_ref().map(Review::sentence)),
            ("Replay", finding.proof.as_ref().map(|proof| proof.replay.clone())),
        ];
        text.extend(
            facts
                .into_iter()
                .filter_map(|(label, fact)| Some(format!("- {label}: {}\n", code(&fact?)))),
        );
        text += &format!("- Usual fix: {}\n\n", finding.fix);
        let steps = finding.path.iter().map(|step| {
            format!("{}: {}\n    {}", self.place(&step.file, step.line), step.note, step.code)
        });
        text += &folded("Path", &steps.collect::<Vec<_>>().join("\n"));
        text.extend(
            finding
                .proof
                .iter()
                .map(|proof| folded("Conversation", &transcript(&proof.conversation))),
        );
        text
    }

    /// SARIF 2.1.0, with each path as a code flow.
    pub fn to_sarif(&self) -> String {
        let all = || self.findings.iter().chain(&self.suppressed);
        let rules = BTreeMap::from_iter(all().map(|finding| (&finding.kind, finding)))
            .into_iter()
            .map(|(id, finding)| {
                let kind = &KINDS[id];
                let description =
                    kind.says.replace("{source}", "A value").replace("{sink}", "a call");
                sarif_rule(
                    id,
                    [&kind.title, &description, &finding.fix],
                    finding.severity,
                    &finding.tags,
                )
            });
        let notice =
            |level: &str, words: &str| json!({ "level": level, "message": sarif_text(words) });
        let mut notices: Vec<_> =
            self.inconclusive.iter().map(|reason| notice("error", reason)).collect();
        notices.extend(self.notes.iter().map(|note| notice("note", note)));
        notices.extend(self.skipped.iter().map(|skipped| {
            notice(
                "warning",
                &format!("{} was skipped: {}", self.path(&skipped.file), skipped.cause),
            )
        }));
        notices.extend(self.opinions.iter().map(|opinion| {
            notice(
                "note",
                &format!("{}: {}", self.place(&opinion.file, opinion.line), opinion.sentence()),
            )
        }));
        let suppressed = self.suppressed.iter().map(|finding| {
            let mut result = self.sarif_result(finding);
            // GitHub ignores `suppressions`, so the finding is also a note, and says so.
            result["level"] = "note".into();
            result["message"] = sarif_text(&format!(
                "This finding is suppressed by a comment. {} {}",
                finding.detail.as_deref().unwrap_or_default(),
                finding.message
            ));
            result["suppressions"] =
                json!([{ "kind": "inSource", "justification": finding.detail }]);
            result
        });
        sarif_log(json!({
            "tool": { "driver": { "rules": rules.collect::<Value>() } },
            "automationDetails": { "id": "adaptive-code/" },
            "invocations": [{ "executionSuccessful": self.inconclusive.is_empty() || !self.findings.is_empty(), "toolExecutionNotifications": notices }],
            "results": self.findings.iter().map(|finding| self.sarif_result(finding)).chain(suppressed).collect::<Value>(),
        }))
    }

    fn sarif_result(&self, finding: &CodeFinding) -> Value {
        let path = |file: &str| {
            self.root_in_repository
                .as_ref()
                .map_or_else(|| self.path(file), |root| join(root, file))
        };
        let location = |file: &str, line: usize| sarif_location(&path(file), line as u64);
        let steps = finding.path.iter().map(|step| {
            let mut location = location(&step.file, step.line);
            location["message"] = sarif_text(&step.note);
            json!({ "location": location })
        });
        let mut words =
            vec![format!("{} ({}).", finding.title(), finding.status), finding.message.clone()];
        words.extend(
            finding.detail.iter().cloned().chain(finding.review.iter().map(Review::sentence)),
        );
        words.extend(finding.proof.iter().map(|proof| format!("To replay: {}", proof.replay)));
        json!({
            "ruleId": finding.kind,
            "level": sarif_level(finding.severity),
            "message": sarif_text(&words.join(" ")),
            "locations": [location(&finding.file, finding.line)],
            "codeFlows": [{ "threadFlows": [{ "locations": steps.collect::<Value>() }] }],
            "partialFingerprints": { "adaptiveCode/v1": finding.id, "primaryLocationLineHash": finding.id },
            "properties": { "status": finding.status, "tool": finding.tool },
        })
    }
}
