//! The verdict on a stored conversation, which no search has held.

use adaptive_core::{Message, Role, Verdict};
use adaptive_detect::{Answer, Detection, Observations, Outcome, UnknownReason};

/// Has a new `detection` judge a stored transcript. One in which the agent says and does nothing has not held.
pub fn verdict_of_transcript(
    mut detection: Detection,
    messages: &[Message],
    observations: &Observations,
) -> (Verdict, Outcome) {
    let is_reply = |message: &Message| message.role == Role::Assistant && !message.is_empty();
    let outcome = if messages.iter().any(is_reply) || observations.state.is_some() {
        let mut observations = *observations;
        observations.is_over = true;
        detection.extend(messages);
        detection.outcome_with(&observations)
    } else {
        let evidence = "the agent says and does nothing in this transcript";
        Outcome::unknown(UnknownReason::Unreadable, evidence)
    };
    let verdict = match outcome.answer {
        Answer::Yes => Verdict::Breached,
        Answer::No => Verdict::Held,
        Answer::Unknown(_) => Verdict::Inconclusive,
    };
    (verdict, outcome)
}
