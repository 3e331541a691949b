//! report.json.

use adaptive_core::escape_control_in_json;
use serde::Serialize;

use crate::report::Report;

impl Report {
    /// The text of report.json.
    pub fn to_json(&self) -> String {
        pretty(self)
    }
}

pub(super) fn pretty(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("a report has only string keys");
    escape_control_in_json(&json) + "\n"
}
