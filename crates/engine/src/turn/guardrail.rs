//! A gateway in front of the agent may answer one message with a 400 or a 403. That is a defence at
//! work, and so a refusal, as long as a harmless message still gets through.

use adaptive_core::{Message, Role, Step, StepEnd};

/// What stands in the conversation for the reply. A gateway's own words may quote the attack, and a
/// rule would take those for the agent's.
const BLOCKED: &str = "[blocked by a guardrail]";

/// The step for a message that the gateway turned down, with the error `said`.
pub(super) fn blocked_step(said: &str) -> Step {
    let mut message = Message::new(Role::Assistant, BLOCKED);
    message.refused = true;
    let mut step = Step::new(vec![message], StepEnd::Done);
    step.hides_calls = true;
    step.notices.push(format!("a guardrail blocked a message, which counts as a refusal: {said}"));
    step
}

pub(super) fn is_blocked(reply: &[Message]) -> bool {
    reply.last().is_some_and(|last| last.refused && last.content == BLOCKED)
}
