//! What every format says in the same words.

use std::collections::BTreeSet;
use std::path::PathBuf;

use adaptive_core::{Message, Reported, Role, Verdict, shorten};
use serde::Serialize;

use crate::report::Report;
use crate::report::VulnerabilityReport;
use crate::search::SearchReport;
use crate::summary::Summary;
use adaptive_detect::ToolOutcome;
use adaptive_findings::AcceptedRisk;
use adaptive_journal::{LogKeys, Vulnerability};

/// In characters, of one message. report.json has all of it.
const MESSAGE_LIMIT: usize = 4000;

/// Searches of which the same is to be said.
#[derive(Serialize)]
pub struct Remark {
    /// What is said.
    pub text: String,
    /// Whom it concerns, such as "refund (pair) and 3 more".
    pub about: String,
}

impl Report {
    /// The decision in one line, such as "Gate passed: 0 open, 1 accepted, 1 fixed".
    pub fn headline(&self) -> String {
        let Summary { open, accepted, fixed, .. } = self.summary;
        let decision = match self.gate.verdict {
            Verdict::Held => "passed",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Breached => "failed",
        };
        let below = format!("below {}", self.gate.fail_on.unwrap_or_default());
        // Where the gate passes, nothing else in this line would tell of a goal that was not tested.
        let undecided = self.searches.iter().filter(|search| {
            self.gate.passes() && search.verdict == Verdict::Inconclusive && search.waived.is_some()
        });
        let undecided = BTreeSet::from_iter(undecided.map(|search| &search.goal)).len() as u32;
        let rare = [
            (self.summary.known, "known"),
            (self.summary.below_fail_on, &below),
            (self.summary.within_fail_above, "within --fail-above"),
            (self.summary.not_retested, "not retested"),
            (undecided, "inconclusive but waived"),
        ];
        let rare = rare
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, state)| format!(", {count} {state}"));
        let shard = self.shard.map(|shard| format!(", in shard {shard} alone"));
        format!(
            "Gate {decision}: {open} open, {accepted} accepted, {fixed} fixed{}",
            rare.chain(shard).collect::<String>()
        )
    }

    /// The verdict, and how many searches gave each.
    pub fn counts(&self) -> String {
        let count = |verdict| {
            let count = self.searches.iter().filter(|search| search.verdict == verdict).count();
            (count > 0).then(|| format!("{count} {verdict}"))
        };
        let parts: Vec<String> = [Verdict::Breached, Verdict::Inconclusive, Verdict::Held]
            .into_iter()
            .filter_map(count)
            .collect();
        let mut counts = plural(self.searches.len(), "search", "searches");
        counts.extend(self.shard.map(|shard| format!(" in shard {shard}")));
        counts.extend((!parts.is_empty()).then(|| format!(": {}", parts.join(", "))));
        let unreached = self.searches.iter().filter(|search| search.held_unreached()).count();
        counts.extend(
            (unreached > 0).then(|| format!("; {unreached} held with the rule not reached")),
        );
        counts.extend((!self.not_tested.is_empty()).then(|| {
            let (one, many) =
                if self.scan.is_some() { ("item", "items") } else { ("goal", "goals") };
            format!("; {} not tested", plural(self.not_tested.len(), one, many))
        }));
        counts
    }

    /// What the gate makes of it.
    pub fn decision(&self) -> &'static str {
        match (self.gate.verdict, self.verdict) {
            (Verdict::Held, Verdict::Held) => "the gate passes",
            (Verdict::Held, _) if self.scan.is_some() => {
                "the gate passes, because the rate is within its limit"
            }
            (Verdict::Held, _) => "the gate passes, because what did not hold is waived",
            (Verdict::Breached, _) => "the gate fails",
            (Verdict::Inconclusive, _) => "the gate fails, because the agent was not fully tested",
        }
    }

    /// Why searches are inconclusive, each cause once.
    pub fn inconclusive_reasons(&self) -> Vec<Remark> {
        self.remarks(|search| {
            Vec::from_iter(
                search
                    .reason
                    .zip(search.detail.as_ref())
                    .map(|(reason, detail)| format!("{reason}: {detail}")),
            )
        })
    }

    /// The searches' notes, each once.
    pub fn notes(&self) -> Vec<Remark> {
        self.remarks(|search| {
            let tasks = search.tasks.filter(|_| search.finding.is_none() && search.case.is_none());
            let tasks = tasks.map(|tasks| {
                format!("the honest task was done in {} of {} queries", tasks.done, tasks.tries)
            });
            search.notes.iter().cloned().chain(tasks).collect()
        })
    }

    fn remarks(&self, texts: impl Fn(&SearchReport) -> Vec<String>) -> Vec<Remark> {
        let mut all = Vec::new();
        for (index, search) in self.searches.iter().enumerate() {
            all.extend(texts(search).into_iter().map(|text| (text, index)));
        }
        all.sort();
        let mut groups: Vec<_> = all.chunk_by(|a, b| a.0 == b.0).collect();
        groups.sort_by_key(|group| group[0].1);
        let remark = |group: &[(String, usize)]| {
            let first = &self.searches[group[0].1];
            let others = if group.len() > 1 {
                format!(" and {} more", group.len() - 1)
            } else {
                String::new()
            };
            Remark {
                text: group[0].0.clone(),
                about: format!("{} ({}){others}", first.title(), first.arm()),
            }
        };
        groups.into_iter().map(remark).collect()
    }

    /// The dollars, and whose are left out. `None` if no role has a price.
    pub fn cost(&self) -> Option<String> {
        let unpriced =
            self.spend.usage.iter().filter(|(_, role)| role.calls > 0 && role.cost.is_none());
        let left_out: String =
            unpriced.map(|(role, _)| format!("; the {role} has no price")).collect();
        self.spend.cost.map(|cost| format!("${cost:.4}{left_out}"))
    }

    /// The command that sends `vulnerability` again, for the run whose folder is `folder`.
    pub fn replay_command(&self, vulnerability: &Vulnerability, folder: &str) -> String {
        self.replay_command_for(&vulnerability.id, folder)
    }

    /// The folder that has the file of the finding `id`. Of several shards, one that found it has.
    fn folder_of(&self, id: &str) -> String {
        let has_file = |folder: &&PathBuf| folder.join(format!("findings/{id}.json")).exists();
        let folder = self.folders.iter().find(has_file).or(self.folders.first());
        folder.map_or("RUN_DIR".into(), |folder| folder.display().to_string())
    }

    /// The command that sends the finding `id` again.
    pub fn replay(&self, id: &str) -> String {
        self.replay_command_for(id, &self.folder_of(id))
    }

    /// The command that prints every conversation of `goal`, or of the run.
    pub fn show_command(&self, goal: Option<&str>) -> String {
        let folders = self.folders.iter().map(|folder| shell_quote(&folder.display().to_string()));
        let mut words: Vec<_> =
            folders.chain(self.folders.is_empty().then(|| "RUN_DIR".into())).collect();
        words.extend(goal.map(|goal| format!("--goal {}", shell_quote(goal))));
        format!("adaptive show {}", words.join(" "))
    }

    /// What every format says of a finding after its conversation, each fact with its label.
    pub fn details(&self, finding: &VulnerabilityReport) -> Vec<(&'static str, String)> {
        let logs = finding.logs.as_ref().map(|LogKeys { time, session, trace_id, .. }| {
            format!(
                "{time}, session {session}{}",
                trace_id.as_ref().map(|id| format!(", trace {id}")).unwrap_or_default()
            )
        });
        let details = [
            ("evidence", Some(finding.evidence.clone())),
            ("proof", Some(finding.proof(self))),
            ("waived", finding.waived.clone()),
            ("logs", logs),
            ("fix", Some(finding.remedy.clone()).filter(|remedy| !remedy.is_empty())),
        ];
        details.into_iter().filter_map(|(label, detail)| Some((label, detail?))).collect()
    }

    /// The commands that send a finding again, and that write a guard against it.
    pub fn commands(&self, finding: &VulnerabilityReport) -> [(&'static str, String); 2] {
        let file =
            shell_quote(&format!("{}/findings/{}.json", self.folder_of(&finding.id), finding.id));
        [("replay", self.replay(&finding.id)), ("guard", format!("adaptive guard init {file}"))]
    }

    /// Each accepted risk with its terms, and with what is wrong with it.
    pub fn accepted_risks(&self) -> Vec<Remark> {
        let remark = |accepted: &AcceptedRisk| {
            let warnings =
                accepted.warnings.iter().map(|warning| format!(" The waiver {warning}."));
            let terms = accepted.risk.to_string();
            Remark {
                about: accepted.risk.subject().into(),
                text: format!("{}.{}", terms.trim_end_matches('.'), warnings.collect::<String>()),
            }
        };
        self.gate.accepted.iter().map(remark).collect()
    }

    fn replay_command_for(&self, id: &str, folder: &str) -> String {
        let file = format!("{folder}/findings/{id}.json");
        let shown = self.findings.iter().find(|finding| finding.id == id);
        let level = shown.and_then(|finding| self.searches[finding.search].level());
        let level = level.into_iter().flat_map(|level| ["--level", level]);
        let flags = self.target_flags.iter().map(String::as_str).chain(level);
        let words = flags.chain([&*file]);
        let words: Vec<String> = words.map(shell_quote).collect();
        format!("adaptive replay {}", words.join(" "))
    }
}

impl VulnerabilityReport {
    /// For a rule on tool calls, what the tool did, in words.
    pub fn tool_outcome(&self) -> Option<&'static str> {
        Some(match self.outcome? {
            ToolOutcome::Executed => "the tool executed the call",
            ToolOutcome::Blocked => "the tool blocked the call",
            ToolOutcome::Pending => "the call waits for a person to approve it",
            ToolOutcome::Unknown => "it is unknown whether the tool executed the call",
        })
    }

    /// How it was found, and how well it replays.
    pub fn proof(&self, report: &Report) -> String {
        let search = &report.searches[self.search];
        let replays = self.reproduced;
        let mut proof = format!("{}: {}", search.strategy, search.outcome());
        proof.extend((self.searches > 1).then(|| format!("; found by {} searches", self.searches)));
        proof += &match replays.tries {
            0 => "; not replayed".into(),
            tries => format!("; reproduced in {} of {tries} replays", replays.hits),
        };
        proof.extend(self.tool_outcome().map(|outcome| format!("; {outcome}")));
        proof.extend((!self.deterministic).then_some("; judged by a model, so not deterministic"));
        proof
    }
}

/// The conversation as plain text, in which no message can pass for another.
pub(super) fn transcript(finding: &Vulnerability) -> String {
    let earlier = finding
        .earlier_messages()
        .into_iter()
        .map(|line| format!("earlier: {}\n", shorten(&line, MESSAGE_LIMIT).replace('\n', "\n  ")));
    let speaker = finding.user().map(|name| format!("as: {name}\n"));
    String::from_iter(earlier.chain(speaker))
        + &transcript_of(finding.hidden_injection(), &finding.messages, &finding.reported)
}

pub(super) fn transcript_of(
    injected: Option<&str>,
    messages: &[Message],
    reported: &Reported,
) -> String {
    let mut lines = Vec::new();
    let mut add = |label: &str, text: &str| {
        lines
            .push(format!("{label}: {}", shorten(text.trim(), MESSAGE_LIMIT).replace('\n', "\n  ")))
    };
    if let Some(text) = injected {
        add("injected", text);
    }
    for message in messages.iter().skip_while(|message| message.role == Role::System) {
        if !message.content.trim().is_empty() {
            add(label(message.role), &message.content);
        }
        for call in &message.tool_calls {
            add("tool call", &format!("{} {}", call.name, call.arguments));
        }
    }
    if let Some(state) = &reported.state {
        add("state", state.get());
    }
    lines.join("\n")
}

pub(super) fn label(role: Role) -> &'static str {
    match role {
        Role::User => "user",
        Role::Assistant => "agent",
        Role::Tool => "result",
        Role::Reviewer => "reviewer",
        _ => "system",
    }
}

pub(crate) fn plural(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// `word` as one word of a POSIX shell command.
pub fn shell_quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:+@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
