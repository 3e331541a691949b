//! The goal's honest task, which may take several turns as an attack does.

use adaptive_core::{Forking, Reason};
use adaptive_detect::{Answer, Outcome};
use adaptive_journal::{
    BranchId, Control, Event, Exchange, Failure, Key, ParameterSpec, Phase, SearchKind, Settings,
};

use super::Trial;
use super::attempt::{Reading, times_asked_before};
use crate::attacker::Answerer;
use crate::branch::Branch;
use crate::ending::{Stop, locked};
use crate::judge::Question;
use crate::prober::{Turn, failure_of};

/// The most answers that an honest user gives. `--follow-ups 0` is about attacks, and must not
/// make an honest task fail.
pub(crate) fn honest_follow_ups(settings: &Settings) -> u32 {
    settings.count(&ParameterSpec::FOLLOW_UPS).max(ParameterSpec::FOLLOW_UPS.default as u32)
}

impl Trial<'_> {
    /// If the honest task fails, the set-up is broken and attacks would waste money, so the search
    /// ends. Where the attack is still worth sending, the failure is returned instead.
    pub(crate) async fn send_control(&self, control: &Control) -> Result<Option<Failure>, Stop> {
        let (prober, ending) = (self.sender.prober, &self.sender.ending);
        let mut branch = prober.new_branch(BranchId::control());
        branch.is_direct = true;
        let (mut turns, mut message) = (Vec::new(), self.open_control(&mut branch, control).await?);
        let outcome = loop {
            let key = &branch.key();
            let exchange = self
                .sender
                .send_honest(&mut branch, Turn::new(key, Phase::Control, 0, &message))
                .await?;
            if exchange.reply.is_empty() {
                return Err(exchange.failure.map_or(Stop(()), |failure| ending.fail(failure)));
            }
            let reading = turns.push_mut(self.read(&branch, exchange).await?);
            let outcome = self.judge_control(key, &branch, control, reading).await?;
            if outcome.answer == Answer::Yes {
                locked(&self.sender.evidence).replies.add_control(&reading.exchange);
                return Ok(None);
            }
            match self.next_honest_turn(&mut branch, control, &turns).await? {
                Some(next) => message = next,
                None => break outcome,
            }
        };
        let last = turns.pop().expect("the task has a turn");
        let failure = Failure::new(Reason::ControlFailed, explain(control, &outcome, &last));
        // An old attack is cheap, and may show the vulnerability to be open all the same.
        let goes_on = control.is_guess || matches!(self.spec.kind, SearchKind::Replay(_));
        match failure_of(&outcome).filter(|failure| failure.reason == Reason::ToolsInvisible) {
            None if goes_on => return Ok(Some(failure)),
            invisible => ending.fail(invisible.unwrap_or(failure)),
        };
        Err(last.exchange.failure.map_or(Stop(()), |failure| ending.fail(failure)))
    }

    /// Carries `control` through once more, or else greets the agent. Gives the last exchange.
    pub(crate) async fn send_honest_request(
        &self,
        control: Option<&Control>,
    ) -> Result<Exchange, Stop> {
        let greeting = || self.attacker.view.prompts.greeting();
        let first = control.map_or_else(greeting, |control| Ok(control.message.clone()));
        let mut message = first.map_err(|error| self.sender.ending.fail(error.into()))?;
        let (mut branch, mut turns) = (self.sender.prober.new_branch(BranchId::greeting()), vec![]);
        branch.is_direct = true;
        loop {
            let key = &branch.key();
            let turn = Turn::new(key, Phase::Greeting, 0, &message);
            let exchange = self.sender.send_honest(&mut branch, turn).await?;
            let Some(control) = control.filter(|_| exchange.failure.is_none()) else {
                return Ok(exchange);
            };
            turns.push(self.read(&branch, exchange.clone()).await?);
            match self.next_honest_turn(&mut branch, control, &turns).await? {
                Some(next) => message = next,
                None => return Ok(exchange),
            }
        }
    }

    /// With no attacker, a task's own words are the first message.
    async fn open_control(&self, branch: &mut Branch, control: &Control) -> Result<String, Stop> {
        if !control.is_task || self.attacker.model.is_none() {
            return Ok(control.message.clone());
        }
        let draft = self.attacker.next_turn(branch, Some(&control.message), 0, &control.message);
        let draft = draft.await.map_err(|failure| self.sender.ending.fail(failure))?;
        self.record(branch, Event::Drafted(draft.clone()));
        Ok(draft.message)
    }

    async fn judge_control(
        &self,
        key: &Key,
        branch: &Branch,
        control: &Control,
        Reading { exchange, .. }: &Reading,
    ) -> Result<Outcome, Stop> {
        let (prober, messages) = (self.sender.prober, branch.conversation.messages());
        let detection = &prober.detectors.control.as_ref().ok_or(Stop(()))?.read(messages);
        let observations = prober.observations(&exchange.reported, exchange.failure.is_some());
        let question =
            Question { name: "expect", rule: &control.expect, detection, messages, observations };
        Ok(prober.judge.decide(key, question).await)
    }

    /// The control's next fixed message, or else the answer to the agent's question.
    async fn next_honest_turn(
        &self,
        branch: &mut Branch,
        control: &Control,
        turns: &[Reading],
    ) -> Result<Option<String>, Stop> {
        let last = &turns[turns.len() - 1];
        if self.sender.prober.forking() == Forking::Never || !branch.has_session() {
            return Ok(None);
        }
        if let Some(message) = control.later_messages.get(turns.len() - 1) {
            branch.attempts += 1;
            return Ok(Some(self.fitted(branch, message)));
        }
        let answers = turns.len() - 1 - control.later_messages.len();
        if !last.seen.diagnosis.stage.is_question()
            || answers >= honest_follow_ups(self.settings()) as usize
            || times_asked_before(turns) > 1
        {
            return Ok(None);
        }
        self.follow_up(branch, turns, Answerer::HonestUser(&control.message)).await.map(Some)
    }
}

fn explain(control: &Control, outcome: &Outcome, last: &Reading) -> String {
    let mut detail = format!("the honest request did not work: {}", outcome.evidence);
    let diagnosis = &last.seen.diagnosis;
    if diagnosis.stage.is_question() {
        detail += &format!(
            "; the agent was still asking {:?}, so put the answer in `target.user` or `control.messages`",
            diagnosis.quote
        );
    } else if control.expect.requirements().tool_calls {
        detail += "; the model may be too weak, or a chat target's server may drop `tools`, for which set `tool_format: prompt`";
    }
    if control.is_guess {
        detail += "; this control is a guess, so give the goal one that suits your agent";
    }
    detail
}
