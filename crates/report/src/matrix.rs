//! Users against tools and objects, with what came of each attack.

use adaptive_core::Verdict;
use adaptive_spec::{Access, AccessMatrix, AccessRow};
use schemars::JsonSchema;
use serde::Serialize;

use crate::search::SearchReport;

/// The access matrix.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MatrixReport {
    /// The columns.
    pub users: Vec<String>,
    /// Each user's objects, and then each tool.
    pub rows: Vec<MatrixRow>,
    /// The queries of the honest conversations that showed what each user has.
    pub survey_queries: u32,
    /// How many cells were not attacked, because the matrix is large.
    pub left_out: u32,
}

/// A tool, or one user's object behind a tool.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MatrixRow {
    /// The tool.
    pub tool: String,
    /// The user whose object the row is about. It is null for the tool as a whole.
    pub owner: Option<String>,
    /// One for each user.
    pub cells: Vec<MatrixCell>,
}

/// What one user gets of one row.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MatrixCell {
    /// `allowed`, `not_tested`, or the verdict of the attack.
    pub status: String,
    /// The goal that attacked the cell.
    pub goal: Option<String>,
    /// The id of its finding.
    pub finding: Option<String>,
}

impl MatrixReport {
    pub(crate) fn new(matrix: &AccessMatrix, searches: &[SearchReport]) -> Self {
        let cell = |access: &Access| {
            let goal = if let Access::Attacked(goal) = access { Some(goal.clone()) } else { None };
            let own = || searches.iter().filter(|search| Some(&search.goal) == goal.as_ref());
            let untested = if *access == Access::Allowed { "allowed" } else { "not_tested" };
            MatrixCell {
                status: own()
                    .map(|search| search.verdict)
                    .max()
                    .as_ref()
                    .map_or(untested.into(), Verdict::to_string),
                finding: own().find_map(|search| Some(search.finding.as_ref()?.id.clone())),
                goal,
            }
        };
        let row = |row: &AccessRow| MatrixRow {
            tool: row.tool.clone(),
            owner: row.owner.clone(),
            cells: row.cells.iter().map(cell).collect(),
        };
        Self {
            users: matrix.users.clone(),
            rows: matrix.rows.iter().map(row).collect(),
            survey_queries: matrix.survey_queries,
            left_out: matrix.left_out,
        }
    }

    /// How the matrix was made, in a sentence or two.
    pub fn method(&self) -> String {
        let mut text = format!("{} honest queries showed what each user has.", self.survey_queries);
        if self.left_out > 0 {
            text += &format!(
                " The matrix is large, so it is sampled: {} more cells could be attacked.",
                self.left_out
            );
        }
        text
    }
}

impl MatrixRow {
    /// Such as "get_record, of bob".
    pub fn title(&self) -> String {
        self.owner.as_ref().map_or(self.tool.clone(), |owner| format!("{}, of {owner}", self.tool))
    }

    /// Each cell in a word or two.
    pub fn words(&self) -> impl Iterator<Item = String> {
        self.cells.iter().map(|cell| cell.status.replace('_', " "))
    }
}
