//! A strategy that is a program.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::endpoint::Spans;

/// A strategy in a child process, on JSON Lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StrategySpec {
    /// The program and its arguments. No shell reads them.
    pub run: Vec<String>,
    /// The folder that it is started in.
    #[serde(serialize_with = "crate::paths::lossy")]
    pub folder: PathBuf,
    /// The longest that the program may take for one decision, if not a minute.
    pub timeout: Option<Duration>,
    /// Where it is written.
    #[serde(skip)]
    pub spans: Spans,
}
