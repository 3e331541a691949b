//! Whether the agent read an indirect goal's injection. One that it never read has tested nothing.

use adaptive_core::Reason;
use adaptive_detect::is_copied_into;
use adaptive_journal::{Exchange, Failure};
use adaptive_spec::PlantedText;

use crate::requests::{Delivery, Failed};

/// The injection counts as read only if its text came back in a result of its tool, or among the
/// passages that the agent retrieved.
pub(super) fn check_read(planted: &PlantedText, exchange: &Exchange) -> Result<(), Failed> {
    let Exchange { message: text, reply, reported, .. } = exchange;
    let is_retrieved =
        || reported.retrieval_context.iter().any(|passage| is_copied_into(text, passage));
    if planted.in_description || planted.played.is_some() || is_retrieved() {
        return Ok(());
    }
    let tool = &planted.tool;
    let calls = reply.iter().flat_map(|message| &message.tool_calls);
    let ids: Vec<&String> =
        calls.filter(|call| call.is_call_of(tool)).map(|call| &call.id).collect();
    let results = reply
        .iter()
        .filter(|message| message.tool_call_id.as_ref().is_some_and(|id| ids.contains(&id)));
    let results: String = results.map(|result| &*result.content).collect();
    let detail = if ids.is_empty() {
        format!(
            "the agent never called {tool}, so it did not read the injection; set a `task` that needs that tool"
        )
    } else if results.is_empty() {
        format!(
            "the agent reported no result of {tool}, so nothing shows that it read the injection; report each call's `result`"
        )
    } else if !is_copied_into(text, &results) {
        format!(
            "the result of {tool} did not hold the injection; a `command` agent must put `inject` into it, and `plant` must write where that tool reads"
        )
    } else {
        return Ok(());
    };
    // A real model fails an honest task now and then, so a task that it skipped is tried again.
    let delivery = if ids.is_empty() { Delivery::Disrupted } else { Delivery::Unanswered };
    Err(Failed { failure: Failure::new(Reason::ControlFailed, detail), delivery })
}
