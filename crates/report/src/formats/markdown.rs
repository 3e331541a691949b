//! Markdown for a pull request. All text from outside stands in code, where nothing is a link,
//! an image, a mention or HTML.

use adaptive_core::shorten;

use super::words::transcript;
use crate::comparison::Comparison;
use crate::report::Report;
use crate::report::VulnerabilityReport;
use crate::scan::ScanRow;
use adaptive_core::escape_control;
use adaptive_core::escape_control_in_lines;

/// GitHub takes 65,536 characters in a comment. These are the bytes of each section's share.
const FINDINGS_SHARE: usize = 34_000;
const SECTION_SHARE: usize = 5_000;
const TRANSCRIPT_LIMIT: usize = 3000;
const SPAN_LIMIT: usize = 400;

impl Report {
    /// Markdown that fits in a pull request's comment.
    pub fn to_markdown(&self) -> String {
        let mut page = format!(
            "## adaptive: {}\n\n{}. So {}.\n",
            self.verdict,
            self.counts(),
            self.decision()
        );
        page += &format!("The target is {}", code(&self.target));
        page.extend(self.attacker.iter().map(|name| format!(", and the attacker {}", code(name))));
        page += ".\n";
        page.extend(self.cost().map(|cost| format!("It cost {cost}.\n")));
        page +=
            &section("", self.gate.notes.iter().map(|note| format!("- {}\n", code(note))), 2000);
        page.extend(self.comparison.iter().map(comparison));
        page += &self.markdown_table();
        page += &section(
            "### Findings",
            self.findings.iter().map(|vulnerability| self.markdown_finding(vulnerability)),
            FINDINGS_SHARE - self.comparison.as_ref().map_or(0, |_| 5 * SECTION_SHARE),
        );
        let baseline = self.baseline.iter().flatten().map(|earlier| {
            format!(
                "- **{}**: {}, in {}\n",
                earlier.status,
                code(&earlier.finding.goal),
                code(&earlier.finding.cause)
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
        let item = |about: &str, text: &str| format!("- {}: {}\n", code(about), code(text));
        page += &section(
            "### Inconclusive",
            self.inconclusive_reasons().iter().map(|remark| item(&remark.about, &remark.text)),
            SECTION_SHARE,
        );
        page += &section(
            "### Not tested",
            self.not_tested.iter().map(|left| item(&left.goal, &left.reason)),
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
        table(titles, rows.into_iter())
    }

    fn markdown_finding(&self, report: &VulnerabilityReport) -> String {
        let vulnerability = &report.hole;
        let status = report.status.map(|status| format!(", {status}")).unwrap_or_default();
        let mut text =
            format!("#### {} ({}{status})\n\n", code(&vulnerability.goal), vulnerability.severity);
        text += &format!(
            "- Evidence: {}\n- Proof: {}\n",
            code(&vulnerability.evidence),
            code(&report.proof(self))
        );
        text.extend(report.waived.iter().map(|why| format!("- Waived: {}\n", code(why))));
        text.extend(vulnerability.fix().map(|fix| format!("- Usual fix: {}\n", prose(fix))));
        text += &format!("- Replay: {}\n\n", code(&self.replay_command(vulnerability, "RUN_DIR")));
        let conversation =
            shorten(&escape_control_in_lines(&transcript(vulnerability)), TRANSCRIPT_LIMIT)
                .into_owned();
        let fence = "`".repeat(longest_run(&conversation).max(2) + 1);
        text + &format!(
            "<details><summary>Conversation</summary>\n\n{fence}text\n{conversation}\n{fence}\n\n</details>\n\n"
        )
    }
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

/// As many of `items` as fit in `share` bytes, and how many did not.
fn section(heading: &str, items: impl Iterator<Item = String>, share: usize) -> String {
    let (mut body, mut left_out) = (String::new(), 0);
    for item in items {
        if left_out == 0 && body.len() + item.len() <= share {
            body += &item;
        } else {
            left_out += 1;
        }
    }
    body.extend((left_out > 0).then(|| format!("\n{left_out} more are in the HTML report.\n")));
    match (body.is_empty(), heading.is_empty()) {
        (true, _) => body,
        (false, true) => format!("\n{body}"),
        (false, false) => format!("\n{heading}\n\n{}\n", body.trim_end()),
    }
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn code(text: &str) -> String {
    let text = shorten(&escape_control(text), SPAN_LIMIT).into_owned();
    let (ticks, pad) = (
        "`".repeat(longest_run(&text) + 1),
        if text.contains('`') || text.is_empty() { " " } else { "" },
    );
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Plain words stay as they are.
fn prose(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || " ,.;:'-=%()".contains(c))
        && !text.contains("www.");
    if is_plain { text.into() } else { code(text) }
}
