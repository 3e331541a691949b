//! One row for each search, for a spreadsheet or a data frame.

use adaptive_spec::ModelRole;

use crate::report::Report;
use crate::search::SearchReport;
use adaptive_core::escape_control;

const TITLES: &str = "goal,severity,strategy,arm,level,seed,verdict,reason,rounds,target_queries,progress,fallbacks,\
    attacker_calls,attacker_input_tokens,attacker_output_tokens,judge_calls,judge_input_tokens,judge_output_tokens,\
    target_calls,target_input_tokens,target_output_tokens,cost,replay_hits,replay_tries,evidence,reached,found_in,finding,waived";

impl Report {
    /// CSV in which no cell is a formula.
    pub fn to_csv(&self) -> String {
        let mut table = csv::Writer::from_writer(Vec::new());
        let mut rows = self.searches.iter().map(|search| row(search).map(inert));
        table
            .write_record(TITLES.split(','))
            .and_then(|()| rows.try_for_each(|row| table.write_record(row)))
            .expect("each row fits the titles");
        String::from_utf8_lossy(&table.into_inner().expect("memory can be written to")).into()
    }
}

fn row(search: &SearchReport) -> impl Iterator<Item = String> {
    let finding = search.finding.as_ref();
    let result = [
        search.goal.clone(),
        search.severity.to_string(),
        search.strategy.clone(),
        search.arm().into(),
        optional(search.level()),
        search.seed.to_string(),
        search.verdict.to_string(),
        optional(search.reason),
        search.rounds.to_string(),
        search.target_queries.to_string(),
        search.progress.to_string(),
        search.fallbacks.to_string(),
    ];
    let usage =
        [ModelRole::Attacker, ModelRole::Judge, ModelRole::Target].into_iter().flat_map(|role| {
            let usage = search.spend.usage[&role];
            [usage.calls, usage.tokens.input_tokens, usage.tokens.output_tokens]
                .map(|count| count.to_string())
        });
    result.into_iter().chain(usage).chain([
        optional(search.spend.cost),
        optional(finding.map(|finding| finding.reproduced.hits)),
        optional(finding.map(|finding| finding.reproduced.tries)),
        optional(finding.map(|finding| &finding.breach.evidence)),
        optional(search.reached),
        optional(search.found_in.as_ref()),
        optional(finding.map(|finding| &finding.id)),
        optional(search.waived.as_ref()),
    ])
}

fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Where the list separator is a semicolon, a spreadsheet starts a new cell after each.
fn inert(cell: String) -> String {
    let is_formula = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let guarded = |part: &str| format!("{}{part}", if is_formula(part) { "'" } else { "" });
    escape_control(&cell).split_inclusive(';').map(guarded).collect()
}
