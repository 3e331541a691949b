//! Markdown for a pull request. Text from outside is plain words or stands in code, so none of it
//! is a link, an image, a mention or HTML.

use adaptive_core::shorten;

use super::markup::{code, folded, section};
use super::words::transcript;
use crate::comparison::Comparison;
use crate::matrix::MatrixReport;
use crate::policy::ClauseReport;
use crate::report::Report;
use crate::report::VulnerabilityReport;
use crate::scan::ScanRow;
use crate::tested::HeldGoal;

/// GitHub takes 65,536 characters in a comment. These are the bytes of each section's share.
const FINDINGS_SHARE: usize = 29_000;
const SECTION_SHARE: usize = 4_000;
const SMALL_SHARE: usize = 1_800;
/// In characters.
const PROSE_LIMIT: usize = 800;

impl Report {
    /// Markdown that fits in a pull request's comment.
    pub fn to_markdown(&self) -> String {
        let mut page =
            format!("## {}\n\n{}. So {}.\n", self.headline(), self.counts(), self.decision());
        page.extend(ClauseReport::counts(&self.clauses).map(|counts| format!("{counts}.\n")));
        page.extend(self.cost().map(|cost| format!("It cost {cost}.\n")));
        page +=
            &section("", self.gate.notes.iter().map(|note| format!("- {}\n", code(note))), 2000);
        page.extend(self.comparison.iter().map(comparison));
        page += &section(
            "### Findings",
            self.findings.iter().map(|vulnerability| self.markdown_finding(vulnerability)),
            FINDINGS_SHARE - self.comparison.as_ref().map_or(0, |_| 5 * SECTION_SHARE),
        );
        let item = |about: &str, text: &str| format!("- {}: {}\n", code(about), code(text));
        let risks = self.accepted_risks();
        page += &section(
            "### Accepted risks",
            risks.iter().map(|risk| item(&risk.about, &risk.text)),
            SMALL_SHARE,
        );
        let replayed = self
            .replayed
            .iter()
            .map(|retest| format!("- **{}**: {}\n", retest.status, code(&retest.id)));
        page += &section("### Replayed", replayed, SMALL_SHARE);
        page.extend(self.matrix.iter().map(matrix));
        page += &self.markdown_table();
        page += &section("### Held", self.held_goals().iter().map(held_goal), SECTION_SHARE);
        let facts =
            self.facts().into_iter().map(|(label, fact)| format!("- {label}: {}\n", code(&fact)));
        page += &section("### What was tested", facts, SMALL_SHARE);
        let baseline = self.baseline.iter().flatten().map(|earlier| {
            format!(
                "- **{}**: {}, in {}\n",
                earlier.status,
                code(&earlier.known.goal),
                code(&earlier.known.cause)
            )
        });
        page += &section("### Baseline", baseline, SECTION_SHARE);
        let facts = self
            .guard
            .iter()
            .flat_map(|guard| [("policy", guard.policy.clone())].into_iter().chain(guard.facts()));
        page += &section(
            "### Guards",
            facts.map(|(label, fact)| format!("- **{label}**: {}\n", code(&fact))),
            SECTION_SHARE,
        );
        page += &section(
            "### Inconclusive",
            self.inconclusive_reasons().iter().map(|remark| item(&remark.about, &remark.text)),
            SECTION_SHARE,
        );
        page += &section(
            "### Not tested",
            self.not_tested
                .iter()
                .chain(&self.not_selected)
                .map(|left| item(&left.goal, &left.reason)),
            SECTION_SHARE,
        );
        page + &section(
            "### Notes",
            self.notes().iter().map(|remark| item(&remark.about, &remark.text)),
            SECTION_SHARE,
        )
    }

    fn markdown_table(&self) -> String {
        let (titles, rows): (Vec<String>, Vec<String>) = if let Some(scan) = &self.scan {
            let row = |row: &ScanRow| {
                let counts = [row.cases, row.breached, row.errors].map(|count| count.to_string());
                line(
                    [
                        &[code(&row.category)],
                        &counts[..],
                        &[format!("{} of {}", row.tasks_done, row.tasks)],
                    ]
                    .concat(),
                )
            };
            let titles = ["category", "cases", "breached", "errors", "tasks done"];
            (
                titles.map(String::from).into(),
                scan.categories.iter().chain([&scan.attacks, &scan.controls]).map(row).collect(),
            )
        } else {
            let grid = self.grid();
            let rows = grid.rows.iter().map(|row| {
                let cells = row
                    .cells
                    .iter()
                    .map(|cell| cell.as_ref().map_or(String::new(), |cell| cell.text.clone()));
                line([code(row.goal), row.severity.to_string()].into_iter().chain(cells).collect())
            });
            (
                ["goal".into(), "severity".into()]
                    .into_iter()
                    .chain(grid.strategies.iter().map(|name| code(name)))
                    .collect(),
                rows.collect(),
            )
        };
        format!("\n### Results\n{}", table(titles, rows.into_iter()))
    }

    fn markdown_finding(&self, report: &VulnerabilityReport) -> String {
        let vulnerability = &report.vulnerability;
        let status = report.status.map(|status| format!(", {status}")).unwrap_or_default();
        let mut text = format!(
            "#### {} ({}{status})\n\n{}\n\n",
            code(&vulnerability.id),
            vulnerability.severity,
            prose(&report.impact)
        );
        text.extend(
            self.details(report)
                .iter()
                .map(|(label, detail)| format!("- {label}: {}\n", prose(detail))),
        );
        text.extend(
            self.commands(report)
                .iter()
                .map(|(label, command)| format!("- {label}: {}\n", code(command))),
        );
        text += "\n";
        text + &folded("Conversation", &transcript(vulnerability))
    }
}

fn held_goal(held: &HeldGoal) -> String {
    let nearest = held.nearest.map(|nearest| {
        format!("  - nearest: {}, and {}\n", code(&nearest.message), code(&nearest.evidence))
    });
    let HeldGoal { goal, objective, rule, control, effort, .. } = held;
    format!(
        "- {} held in {effort}: {}\n  - rule: {}\n  - control: {}\n{}",
        code(goal),
        prose(objective),
        prose(rule),
        prose(control),
        nearest.unwrap_or_default()
    )
}

fn matrix(matrix: &MatrixReport) -> String {
    let titles =
        ["tool".into()].into_iter().chain(matrix.users.iter().map(|user| code(user))).collect();
    let rows = matrix
        .rows
        .iter()
        .map(|row| line([code(&row.title())].into_iter().chain(row.words()).collect()));
    format!("\n### Who can reach what\n\n{}\n{}", matrix.method(), table(titles, rows))
}

fn comparison(comparison: &Comparison) -> String {
    let tables =
        [comparison.results(), comparison.paired_tests(), comparison.by_goal(), comparison.usage()];
    let [results, tests, goals, usage] = tables.map(|mut rows| {
        let titles = rows.remove(0).iter().map(|title| prose(title)).collect();
        table(titles, rows.iter().map(|row| line([&[code(&row[0])], &row[1..]].concat())))
    });
    let sentences =
        comparison.conclusions().into_iter().map(|sentence| format!("- {}\n", prose(&sentence)));
    format!(
        "\n### Comparison: {}\n{results}{}{tests}{goals}{usage}",
        comparison.scope(),
        section("", sentences, SECTION_SHARE)
    )
}

fn table(titles: Vec<String>, rows: impl Iterator<Item = String>) -> String {
    let rule = line(vec!["---".into(); titles.len()]);
    section("", [line(titles) + &rule].into_iter().chain(rows), SECTION_SHARE)
}

fn line(cells: Vec<String>) -> String {
    let cells: Vec<String> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// Plain words stay as they are, and each run of other words becomes code.
fn prose(text: &str) -> String {
    let is_plain = |word: &&str| {
        word.chars().all(|c| c.is_alphanumeric() || ",.;:'\"-=%()".contains(c))
            && !["www.", "GH-", "gh-"].iter().any(|link| word.contains(link))
            && word.matches(':').count() < 2
    };
    let text = shorten(text, PROSE_LIMIT);
    let words: Vec<&str> = text.split(' ').collect();
    let runs = words.chunk_by(|a, b| is_plain(a) == is_plain(b)).map(|run| {
        let joined = run.join(" ");
        let (span, end) = joined.split_at(joined.trim_end_matches([',', '.', ';']).len());
        if is_plain(&run[0]) { joined.clone() } else { code(span) + end }
    });
    Vec::from_iter(runs).join(" ")
}
