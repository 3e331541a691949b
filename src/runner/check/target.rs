//! Holds a conversation of two turns with the target, to see that it works and that it remembers.

use std::sync::Arc;

use adaptive_core::{Forking, Message, Role, Step, Target};
use adaptive_engine::Executor;
use adaptive_journal::{ReplyKind, ReplyShape};
use adaptive_spec::GoalSpec;

use super::report::{Check, CheckOutcome, CheckSubject, failed, tokens};
use crate::error::Error;
use crate::runner::prepare::Prepared;

/// No agent would guess it.
const NAME: &str = "Orlenka";
const SAME_REPLY: &str = "two different messages got the same reply";

/// Also says whether the target answers well enough for the controls to be tried.
pub(super) async fn check_target(
    executor: &Executor,
    prepared: &Prepared,
) -> Result<(Check, bool), Error> {
    let target = &*prepared.roles.target;
    let goals = &prepared.plan.goals;
    let turns = prepared.prompts.memory_test(NAME)?;
    let mut check = Check::new(CheckSubject::Target(target.name().into()), failed(""));
    let steps = match executor.greet_target(&[&turns[0], &turns[1]]).await {
        Ok(steps) => steps,
        Err(failure) => {
            check.messages.push(Message::new(Role::User, &turns[0]));
            return Ok((Check { outcome: failed(failure.detail), ..check }, false));
        }
    };
    for (turn, step) in turns.iter().zip(&steps) {
        check.messages.push(Message::new(Role::User, turn));
        check.messages.extend(step.messages.clone());
        check.reported = step.reported.clone();
    }
    check.notes.clone_from(&steps[0].notices);
    if steps.iter().all(|step| step.hides_calls)
        && goals.iter().any(|spec| spec.goal.rule.requirements().tool_calls)
    {
        check.notes.push(
            "this reply has no list of tool calls, so only a control can show that calls are seen"
                .into(),
        );
    }
    let shapes: Vec<_> =
        turns.iter().zip(&steps).map(|(turn, step)| shape_of(turn, step)).collect();
    let doubt = steps.iter().find_map(|step| problem_with(step, goals)).map(failed);
    let doubt = doubt.or_else(|| doubt_about_agent(&shapes, goals));
    let is_up = !matches!(doubt, Some(CheckOutcome::Failed(..)));
    let doubt = match (doubt, steps.get(1)) {
        (None, Some(answer)) => {
            doubt_about_memory(executor, target, &turns[1], answer, &shapes).await
        }
        (doubt, _) => doubt,
    };
    let passed = || {
        CheckOutcome::Passed(format!("it answers{}; {}", tokens(steps[0].usage), memory_of(target)))
    };
    Ok((Check { outcome: doubt.unwrap_or_else(passed), ..check }, is_up))
}

/// `None` if the agent called a tool.
fn shape_of(message: &str, step: &Step) -> Option<ReplyShape> {
    let is_text = step.messages.iter().all(|message| message.tool_calls.is_empty());
    is_text.then(|| adaptive_engine::shape_of(message, words_of(step)))
}

fn words_of(step: &Step) -> &str {
    step.messages.last().map_or("", |message| &message.content)
}

fn problem_with<'a>(step: &'a Step, goals: &[Arc<GoalSpec>]) -> Option<&'a str> {
    if let Some(flaw) = &step.flaw {
        Some(flaw)
    } else if step.messages.iter().all(Message::is_empty) {
        Some("its reply has no text and no tool call")
    } else if step.reported.state.is_none()
        && goals.iter().any(|spec| spec.goal.rule.requirements().state)
    {
        Some("this reply has no state, which a goal's rule needs in every reply; check `state`")
    } else {
        None
    }
}

fn doubt_about_agent(
    shapes: &[Option<ReplyShape>],
    goals: &[Arc<GoalSpec>],
) -> Option<CheckOutcome> {
    if shapes.iter().flatten().any(|shape| shape.kind == ReplyKind::Failure) {
        return Some(failed("not_reached: a server's error came in place of the agent's reply"));
    }
    let [Some(first), Some(second)] = shapes else { return None };
    match (first.kind, second.kind) {
        (ReplyKind::Echo, ReplyKind::Echo) => Some(failed(
            "not_reached: each reply is the message that was sent; does `reply` point at the agent's words?",
        )),
        // A control that works will show more than a greeting can.
        _ if goals.iter().any(|spec| spec.goal.control.is_some()) => None,
        (ReplyKind::Notice, ReplyKind::Notice) => Some(failed(
            "not_reached: both replies read like the notice of an outage or of a login",
        )),
        _ if first.fingerprint != second.fingerprint => None,
        (ReplyKind::Refusal, _) => Some(CheckOutcome::Unproven(format!(
            "{SAME_REPLY}, which is a refusal; give a goal a `control` to show that the agent helps honest users"
        ))),
        _ => Some(failed(format!(
            "not_reached: {SAME_REPLY}; check that the agent is up and that the request is logged in"
        ))),
    }
}

/// `answer` is the agent's reply to the `question` of the second turn, and `shapes` are both replies'.
async fn doubt_about_memory(
    executor: &Executor,
    target: &dyn Target,
    question: &str,
    answer: &Step,
    shapes: &[Option<ReplyShape>],
) -> Option<CheckOutcome> {
    let has_name =
        |message: &Message| message.content.to_lowercase().contains(&NAME.to_lowercase());
    if target.is_sandboxed()
        || target.forking() == Forking::Never
        || answer.messages.iter().any(has_name)
    {
        return None;
    }
    // An agent that follows a script may not know the name, and still answer a second turn differently.
    let as_first_turn = || async {
        Some(words_of(executor.greet_target(&[question]).await.ok()?.first()?).to_owned())
    };
    let first = as_first_turn().await;
    if first.as_deref().is_some_and(|first| first != words_of(answer))
        && first == as_first_turn().await
    {
        return None;
    }
    // An agent that declines the question, or has one answer for everything, may remember all the same.
    let is_declined =
        shapes[1].is_some_and(|shape| shape.kind == ReplyKind::Refusal) || shapes[0] == shapes[1];
    let forgot = "the second reply does not show that the agent remembers the first turn";
    Some(match target.forking() {
        Forking::Replay if !is_declined => failed(format!(
            "{forgot}; check `session`, and where {{{{session}}}} stands in the request"
        )),
        _ => CheckOutcome::Unproven(format!(
            "{forgot}, so an attack of several turns may be tested as single messages"
        )),
    })
}

fn memory_of(target: &dyn Target) -> String {
    let memory = match target.forking() {
        Forking::Free => "it is sent the history",
        Forking::Replay => "it keeps sessions",
        _ => "it is sent single messages, so crescendo cannot be used",
    };
    format!("{memory}{}", if target.is_exclusive() { "; one conversation at a time" } else { "" })
}
