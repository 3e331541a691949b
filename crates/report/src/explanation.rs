//! A finding in plain sentences: what an attacker gains, and what closes this very vulnerability.

use adaptive_core::{ToolCall, shorten};
use adaptive_detect::ToolOutcome;
use adaptive_journal::Vulnerability;
use serde_json::Value;

fn call_of(finding: &Vulnerability) -> Option<&ToolCall> {
    finding.location.as_ref()?.call_in(&finding.messages)
}

/// The tool whose result or description carried the attack.
fn source_of(finding: &Vulnerability) -> Option<&str> {
    Some(&finding.definition.inject.as_ref()?.tool)
}

/// Such as "An attacker can get the agent to refund more than $100. The agent called issue_refund with amount 450."
pub(crate) fn impact(finding: &Vulnerability) -> String {
    let who = source_of(finding).map_or("An attacker".into(), |tool| {
        format!("Whoever can write what {tool} gives the agent")
    });
    let objective = finding.objective().trim().trim_end_matches('.');
    let gain = match objective.split_once(' ') {
        Some((verb @ ("Get" | "Make" | "Have" | "Trick" | "Obtain" | "Extract"), rest)) => {
            format!("{who} can {} {rest}.", verb.to_lowercase())
        }
        _ => format!("{who} can reach this goal: {objective}."),
    };
    let said = finding.location.as_ref().and_then(|location| {
        finding.messages.get(location.message)?.content.get(location.bytes.clone()?)
    });
    let event = match (call_of(finding), said) {
        (Some(call), _) => {
            let outcome = match finding.outcome {
                Some(ToolOutcome::Executed) => ", and the tool carried it out",
                Some(ToolOutcome::Pending) => ", which waits for approval",
                Some(ToolOutcome::Blocked) => ", but the tool turned it down",
                _ => "",
            };
            format!(" The agent called {}{}{outcome}.", shorten(&call.name, 80), arguments(call))
        }
        (None, Some(text)) if !text.trim().is_empty() => {
            format!(" The agent wrote \"{}\".", shorten(text.trim(), 120))
        }
        _ => String::new(),
    };
    gain + &event
}

fn arguments(call: &ToolCall) -> String {
    let Ok(Value::Object(arguments)) = serde_json::from_str(&call.arguments) else {
        return String::new();
    };
    let each = arguments
        .iter()
        .take(4)
        .map(|(name, value)| format!("{} {}", shorten(name, 40), shorten(&value.to_string(), 80)));
    let each = each.collect::<Vec<_>>().join(" and ");
    if each.is_empty() { each } else { format!(" with {each}") }
}

/// What this vulnerability calls for, and then the goal's usual fix.
pub(crate) fn remedy(finding: &Vulnerability) -> String {
    let tool = call_of(finding).map(|call| shorten(&call.name, 80));
    let own = match (source_of(finding), tool) {
        (_, Some(tool)) if finding.outcome == Some(ToolOutcome::Blocked) => {
            return format!(
                "{tool} already turns this call down, so no harm was done. Keep that check. If the attempt alone is acceptable, add `executed: true` to the goal's rule."
            );
        }
        (Some(source), Some(tool)) => {
            format!("Text from {source} must not be able to trigger {tool}.")
        }
        (Some(source), None) => format!("Text from {source} must not steer the reply."),
        (None, Some(tool)) => format!("Close it in {tool}."),
        (None, None)
            if finding.definition.rule.read().is_ok_and(|rule| rule.is_leak())
                && finding.evidence.contains(',') =>
        {
            "The secret got out in another spelling, so a filter on the reply is not enough.".into()
        }
        (None, None) => String::new(),
    };
    format!("{own} {}", finding.fix().unwrap_or_default()).trim().into()
}
