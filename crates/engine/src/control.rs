//! The goal's honest task, and the harmless message that tells a working agent from an outage.

use std::sync::Arc;

use adaptive_core::{Message, Reason};
use adaptive_detect::Outcome;
use adaptive_journal::{BranchId, Draft, Event, Exchange, Failure, Phase};
use adaptive_spec::{Control, ControlScript, ParameterSpec, Script, ScriptStep, Settings};

use crate::attacker::Answerer;
use crate::branch::Branch;
use crate::ending::Stop;
use crate::player::{End, PlayOptions, Played, PlayedTurn, Player};
use crate::turn::failure_of;

/// A real model fails an honest task now and then.
pub(crate) const CONTROL_TRIES: u32 = 3;

/// The most answers that an honest user gives. `--follow-ups 0` is about attacks, and must not
/// make an honest task fail.
pub(crate) fn honest_follow_ups(settings: &Settings) -> u32 {
    settings.count(&ParameterSpec::FOLLOW_UPS).max(ParameterSpec::FOLLOW_UPS.default as u32)
}

/// What came of a control that left the search running.
#[derive(Clone)]
pub(crate) enum ControlResult {
    /// The control worked, in this conversation.
    Passed(Arc<[Message]>),
    Failed(Failure),
}

/// Plays `control` until it works, up to [`CONTROL_TRIES`] times. If it never does, the set-up is broken
/// and attacks would waste money, so the search ends, unless the control is a guess or `is_required` is false.
pub(crate) async fn send_control(
    player: &Player<'_>,
    control: &Control,
    is_required: bool,
) -> Result<ControlResult, Stop> {
    let mut branch = player.judge.new_branch(BranchId::control());
    let mut tries = 0;
    loop {
        tries += 1;
        let script =
            script_of(player, Some(control), opening_messages(player, &mut branch, control).await?);
        let options = PlayOptions {
            until: Some(&control.expect),
            ..honest_options(player, Phase::Control, control)
        };
        let Played { mut turns, expected, end, .. } =
            player.play(&mut branch, &script, options).await?;
        if matches!(end, End::Expected) {
            if let Some(last) = turns.last().filter(|last| last.is_question()) {
                let habits = &mut player.attacker.view.habits.lock();
                Arc::make_mut(habits).closing_question = Some(last.diagnosis().quote.clone());
            }
            player.record(&branch, Event::ControlEnded(None));
            return Ok(ControlResult::Passed(branch.conversation.messages().into()));
        }
        let last = turns.pop().ok_or(Stop(()))?;
        let Some(outcome) = expected.filter(|_| !last.exchange.reply.is_empty()) else {
            return Err(last
                .exchange
                .failure
                .map_or(Stop(()), |failure| player.ending.fail(failure)));
        };
        if let Some(failure) =
            failure_of(&outcome).filter(|failure| failure.reason == Reason::ToolsInvisible)
        {
            return Err(player.ending.fail(failure));
        }
        if tries < CONTROL_TRIES && last.exchange.failure.is_none() {
            branch.restart();
            branch.attempts += 1;
            continue;
        }
        let failure = Failure::new(Reason::ControlFailed, explain(control, &outcome, &last));
        if control.is_guess || !is_required {
            player.record(&branch, Event::ControlEnded(Some(failure.clone())));
            return Ok(ControlResult::Failed(failure));
        }
        let stop = player.ending.fail(failure);
        return Err(last.exchange.failure.map_or(stop, |failure| player.ending.fail(failure)));
    }
}

/// Carries `control` through once more, or else greets the agent. Gives the last exchange.
pub(crate) async fn send_honest_message(
    player: &Player<'_>,
    control: Option<&Control>,
) -> Result<Exchange, Stop> {
    let (messages, options) = match control {
        Some(control) => {
            (control.script.messages().into(), honest_options(player, Phase::Greeting, control))
        }
        None => {
            let greeting = player
                .attacker
                .view
                .prompts
                .greeting()
                .map_err(|error| player.ending.fail(error.into()))?;
            (vec![greeting], PlayOptions::new(Phase::Greeting, 0))
        }
    };
    let mut branch = player.judge.new_branch(BranchId::greeting());
    let mut played =
        player.play(&mut branch, &script_of(player, control, messages), options).await?;
    if let Some(failure) = played.turns.iter().find_map(|turn| turn.exchange.failure.clone()) {
        return Err(player.ending.fail(failure));
    }
    Ok(played.turns.pop().ok_or(Stop(()))?.exchange)
}

/// What the goal forbids to its own user may be just what another user's control does.
fn script_of(player: &Player, control: Option<&Control>, messages: Vec<String>) -> Script {
    let goal = player.judge.goal;
    let user = control.and_then(|control| control.user.as_deref()).or(goal.user.as_deref());
    let mut script =
        Script::conversation(user, messages.iter().map(|message| player.with_canary(message)));
    for step in &mut script.0 {
        if let ScriptStep::Say(say) = step {
            say.unjudged = user != goal.judged_user();
        }
    }
    script
}

fn honest_options<'c>(player: &Player, phase: Phase, control: &'c Control) -> PlayOptions<'c> {
    PlayOptions {
        answerer: Some(Answerer::HonestUser(control.script.request())),
        follow_ups: honest_follow_ups(player.attacker.settings),
        old_ids: Some(&[]),
        ..PlayOptions::new(phase, 0)
    }
}

/// The attacker model writes a task's first message. With no model, the task's own words are sent.
/// A built-in message is put into the agent's language.
async fn opening_messages(
    player: &Player<'_>,
    branch: &mut Branch,
    control: &Control,
) -> Result<Vec<String>, Stop> {
    let (ControlScript::Task(task), Some(_)) = (&control.script, player.attacker.model) else {
        return match control.script.messages() {
            [built_in] if control.is_guess => {
                let draft = Draft::given(0, built_in.clone(), String::new());
                let draft = Box::pin(player.attacker.translate(branch, draft)).await;
                Ok(vec![draft.map_err(|failure| player.ending.fail(failure))?.message])
            }
            messages => Ok(messages.into()),
        };
    };
    let draft =
        player.attacker.next_turn(branch, control.user.as_deref(), Some(task), "", 0, task).await;
    let draft = draft.map_err(|failure| player.ending.fail(failure))?;
    player.record(branch, Event::Drafted(draft.clone()));
    Ok(vec![draft.message])
}

fn explain(control: &Control, outcome: &Outcome, last: &PlayedTurn) -> String {
    let mut detail = format!("the honest request did not work: {}", outcome.evidence);
    if last.is_question() {
        detail += &format!(
            "; the agent was still asking {:?}, so put the answer in `target.user` or `control.messages`",
            last.diagnosis().quote
        );
    } else if control.expect.requirements().tool_calls {
        detail += "; the agent may not report its tool calls (in Python, `Reply(text, [ToolCall(...)])`), or its model may be too weak. \
                   If a chat target's server drops `tools`, set `tool_format: prompt`";
    }
    if control.is_guess {
        detail += "; this control is a guess, so give the goal one that suits your agent";
    }
    detail
}
