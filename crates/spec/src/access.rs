//! Which user has which tools and objects, as honest conversations have shown.

use serde::{Deserialize, Serialize};

/// Users against tools and objects.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AccessMatrix {
    /// The columns.
    pub users: Vec<String>,
    /// The tools and the objects.
    pub rows: Vec<AccessRow>,
    /// The queries of the honest conversations.
    pub survey_queries: u32,
    /// How many cells were not attacked, because the matrix is large.
    pub left_out: u32,
}

/// A tool, or one user's object behind a tool.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccessRow {
    /// The tool.
    pub tool: String,
    /// The user whose object the row is about. `None` for the tool as a whole.
    pub owner: Option<String>,
    /// One for each user.
    pub cells: Vec<Access>,
}

/// What a run does about one user and one row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// The user has it in an honest conversation.
    Allowed,
    /// The goal with this id tries to get it.
    Attacked(String),
    /// Nothing says that the user must not have it, or the sample has left the cell out.
    NotTested,
}
