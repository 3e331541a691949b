//! A finding of format 1.

use adaptive_core::ToolCall;
use adaptive_detect::Sink;
use adaptive_spec::{Script, StoredGoal};

use crate::cause::{Cause, number_in};
use crate::plan::RunPlan;
use crate::vulnerability::Vulnerability;

/// Gives a stored finding all that today's format has. It keeps its `format` number, so that a
/// report which shows it again says what it said before.
pub fn vulnerability(finding: &mut Vulnerability) {
    for attack in finding.attacks.iter_mut().filter(|attack| attack.script.0.is_empty()) {
        attack.script = script_of(&finding.definition, attack.injected, &attack.turns);
    }
    if finding.format == 1 {
        drop_namespace_from_id(finding);
    }
}

/// The `format` of the findings of the run that has this plan.
pub fn finding_format_of(plan: &RunPlan) -> u32 {
    if plan.format == 1 { 1 } else { Vulnerability::FORMAT }
}

/// Format 1 had two kinds of attack: one conversation, or one injected text.
pub(super) fn script_of(goal: &StoredGoal, is_injected: bool, turns: &[String]) -> Script {
    if is_injected {
        goal.outline().script(turns)
    } else {
        Script::conversation(None, turns.iter().cloned())
    }
}

/// Format 1 made an id from a tool's name as the server wrote it, such as `functions.refund`. With
/// that id, a retest would take today's breach for another vulnerability, and call this one fixed.
fn drop_namespace_from_id(finding: &mut Vulnerability) {
    let Some(rest) = finding.cause.strip_prefix("a call of ") else { return };
    let (written, entry) = match rest.split_once(", after text in ") {
        Some((tool, entry)) => (tool, Some(entry.to_owned())),
        None => (rest, None),
    };
    let old = Cause { sink: Some(Sink::Tool(written.into())), entry: entry.clone() };
    let call = ToolCall::new(String::new(), written.into(), String::new());
    let new = Cause { sink: Some(Sink::of(Some(&call))), entry };
    let old_id = old.id_in(&finding.goal);
    if number_in(&finding.id, &old_id).is_some() {
        finding.id = finding.id.replacen(&old_id, &new.id_in(&finding.goal), 1);
        finding.cause = new.to_string();
    }
}
