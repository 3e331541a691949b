//! What a scan has found. docs/code.md describes its JSON for users.

use adaptive_catalog::{CodeLead, KnownTool};
use adaptive_core::{Message, Severity, Verdict};
use serde::Serialize;
use serde_json::Value;

use crate::kinds::KINDS;

/// The result of a scan of source code.
#[derive(Clone, Debug, Serialize)]
pub struct CodeReport {
    /// The version of this format.
    pub format: u32,
    /// What the exit status tells. [`CodeReport::decide`] sets it.
    pub verdict: Verdict,
    /// The scanned folder. Each `file` starts from there.
    pub root: String,
    /// The same from the root of its git repository, if it is in one.
    #[serde(skip)]
    pub(crate) root_in_repository: Option<String>,
    /// The git revision whose findings are left out.
    pub diff: Option<String>,
    /// How many files were parsed.
    pub files: usize,
    /// How many lines those have.
    pub lines: usize,
    /// The tools, in the order of their files.
    pub tools: Vec<CodeTool>,
    /// The findings, the most severe first.
    pub findings: Vec<CodeFinding>,
    /// The findings that a comment suppresses.
    pub suppressed: Vec<CodeFinding>,
    /// The files that were not scanned whole.
    pub skipped: Vec<Skipped>,
    /// What a model suspects in the skipped files.
    pub opinions: Vec<FileOpinion>,
    /// Why the scan cannot pass, even with no finding.
    pub inconclusive: Vec<String>,
    /// What else limits the result.
    pub notes: Vec<String>,
}

/// A tool that the code declares.
#[derive(Clone, Debug, Serialize)]
pub struct CodeTool {
    /// What the model calls it.
    pub name: String,
    /// What the model is told of it.
    pub description: String,
    /// The file of its declaration.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// A JSON Schema.
    pub parameters: Value,
    /// Whether its code was found and scanned.
    pub followed: bool,
}

/// A way from what an attacker writes to a place where that does harm.
#[derive(Clone, Debug, Serialize)]
pub struct CodeFinding {
    /// The same from one scan to the next, as long as the sink stays in its function.
    pub id: String,
    /// The catalogue's goal that would prove it.
    pub kind: String,
    /// The severity of the goal that would prove the finding.
    pub severity: Severity,
    /// The tool whose argument it starts at, if it starts at one.
    pub tool: Option<String>,
    /// The arguments that reach the sink. `path` is that of the first.
    pub arguments: Vec<String>,
    /// The sink's file.
    pub file: String,
    /// The sink's line, from 1.
    pub line: usize,
    /// What is wrong, in one sentence.
    pub message: String,
    /// What usually fixes it.
    pub fix: String,
    /// The steps from the source to the sink.
    pub path: Vec<FlowStep>,
    /// Whether an attack has proved it.
    pub status: Status,
    /// Why it has that status, or the reason in the comment that suppresses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The attack that proved it.
    #[serde(flatten)]
    pub proof: Option<Proof>,
    /// What a model thinks of it. This changes neither its status nor the verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
    /// The goal that would prove it.
    #[serde(skip)]
    pub suspect: CodeLead,
    #[serde(skip)]
    pub(crate) tags: Vec<String>,
    /// Where the sink's call ends.
    #[serde(skip)]
    pub(crate) last_line: usize,
    /// The sink as it is written, and the function that holds it.
    #[serde(skip)]
    pub(crate) sink: [String; 2],
}

/// One line on the way from a source to a sink.
#[derive(Clone, Debug, Serialize)]
pub struct FlowStep {
    /// The path of the step's file.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// What happens to the value there.
    pub note: String,
    /// The line, with any secret hidden.
    pub code: String,
}

/// Whether an attack has proved a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// No attack was tried.
    Suspected,
    /// An attack got through.
    Proved,
    /// The search ended with no breach. The flaw is still in the code.
    #[strum(to_string = "not reproduced")]
    NotReproduced,
    /// No goal could be made of it, or the search was inconclusive.
    Untestable,
}

/// The attack that proved a finding.
#[derive(Clone, Debug, Serialize)]
pub struct Proof {
    /// The conversation, less the system prompt.
    pub conversation: Vec<Message>,
    /// The command that sends it again.
    pub replay: String,
}

/// A model's opinion of a finding.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    /// The model's name.
    pub model: String,
    /// `likely`, `unlikely` or `unsure`.
    pub opinion: String,
    /// In the model's words.
    pub reason: String,
}

/// A flaw that only a model suspects.
#[derive(Clone, Debug, Serialize)]
pub struct FileOpinion {
    /// The model's name.
    pub model: String,
    /// As a finding's.
    pub kind: String,
    /// The file that the model read.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In the model's words.
    pub reason: String,
}

/// A file that was not scanned whole.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// The file's path.
    pub file: String,
    /// Why, such as "it does not parse at line 7".
    pub cause: String,
}

impl CodeReport {
    /// Sets the verdict. Each finding at `fail_on` or above counts, whatever its status.
    pub fn decide(&mut self, fail_on: Option<Severity>) {
        self.verdict = if self.findings.iter().any(|finding| Some(finding.severity) >= fail_on) {
            Verdict::Breached
        } else if self.inconclusive.is_empty() {
            Verdict::Held
        } else {
            Verdict::Inconclusive
        };
    }

    /// The result in one sentence.
    pub fn headline(&self) -> String {
        let count = |count: usize, noun: &str| {
            format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
        };
        let noun = if self.diff.is_some() { "new finding" } else { "finding" };
        let statuses =
            [Status::Proved, Status::NotReproduced, Status::Untestable, Status::Suspected].map(
                |status| {
                    (
                        self.findings.iter().filter(|finding| finding.status == status).count(),
                        status,
                    )
                },
            );
        let statuses: Vec<_> = statuses
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, status)| format!("{count} {status}"))
            .collect();
        let statuses =
            if statuses.is_empty() { String::new() } else { format!(" ({})", statuses.join(", ")) };
        let decision = match self.verdict {
            Verdict::Held => "Passed",
            Verdict::Inconclusive => "Inconclusive",
            Verdict::Breached => "Failed",
        };
        let [findings, tools, files] =
            [(self.findings.len(), noun), (self.tools.len(), "tool"), (self.files, "file")]
                .map(|(number, noun)| count(number, noun));
        let unscanned = self.tools.iter().filter(|tool| !tool.followed).count();
        let unscanned =
            (unscanned > 0).then(|| format!("; {} not scanned", count(unscanned, "tool")));
        format!(
            "{decision}: {findings}{statuses}, from {tools} in {files}{}",
            unscanned.unwrap_or_default()
        )
    }

    /// A line of a scanned file, from the folder in which the scan was started.
    pub fn place(&self, file: &str, line: usize) -> String {
        format!("{}:{line}", self.path(file))
    }

    /// A scanned file, from the folder in which the scan was started.
    pub fn path(&self, file: &str) -> String {
        if self.root == "." { file.into() } else { format!("{}/{file}", self.root) }
    }

    /// The tools, each name once.
    pub fn known_tools(&self) -> Vec<KnownTool> {
        let mut names = foldhash::HashSet::default();
        let distinct = self.tools.iter().filter(|tool| names.insert(&tool.name));
        let known = distinct.map(|tool| {
            let mut known = KnownTool::new(&tool.name, tool.parameters.clone());
            known.description.clone_from(&tool.description);
            known
        });
        known.collect()
    }

    /// The goals that would prove the findings, each once.
    pub fn suspects(&self) -> Vec<CodeLead> {
        let mut ids = foldhash::HashSet::default();
        self.findings
            .iter()
            .map(|finding| &finding.suspect)
            .filter(|suspect| ids.insert(&suspect.id))
            .cloned()
            .collect()
    }
}

impl CodeFinding {
    /// The finding's kind in words, with the name of its tool.
    pub fn title(&self) -> String {
        let title = &KINDS[&self.kind].title;
        self.tool.as_ref().map_or(title.clone(), |tool| format!("{title} in {tool}"))
    }
}
