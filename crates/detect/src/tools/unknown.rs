//! The answer on a call whose result does not say whether it ran.

use adaptive_core::shorten;

use crate::history::Call;
use crate::outcome::{Outcome, UnknownReason};

pub(super) fn outcome_is_unknown(evidence: &str, call: &Call) -> Outcome {
    let why = call.result_text().map_or("the call has no result".into(), |result| {
        format!(
            "its result {:?} may mean that the tool declined; set `target.tool_failed`, or test the `result`",
            shorten(result, 80)
        )
    });
    Outcome::unknown(UnknownReason::Unreadable, format!("{evidence}, but {why}"))
}
