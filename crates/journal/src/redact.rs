//! Hides keys and secrets in an event before it is shown or stored. Each type masks its own text
//! fields, so masking cannot fail.

use std::borrow::Cow;

use adaptive_core::{Injection, Message, Reported, Role, Step};
use adaptive_detect::{Gap, Redactor, Style};
use serde_json::value::RawValue;

use crate::event::{Call, Event, Exchange, Finding, Stepped, Task};
use crate::evidence::{AgentEvidence, Evidence};
use crate::failure::Failure;
use crate::plan::RunPlan;

impl Event {
    /// Hides what `redactor` knows in every text of the event.
    pub fn redact(&mut self, redactor: &Redactor) {
        if redactor.is_empty() {
            return;
        }
        let mut mask = Mask { redactor, has_changed: false };
        match self {
            Self::RunStarted(plan) | Self::RunResumed(plan) => mask.plan(plan),
            Self::Retrying(retry) => mask.text(&mut retry.error),
            Self::Called(call) => mask.message(&mut call.completion.message),
            Self::Stepped(stepped) => mask.step(&mut stepped.step),
            Self::Drafted(draft) => {
                mask.sent_text(&mut draft.message);
                mask.text(&mut draft.improvement);
            }
            Self::Exchanged(exchange) => mask.exchange(exchange),
            Self::Found(finding) | Self::FoundAlso(finding) | Self::Shrunk(finding) => {
                mask.finding(finding)
            }
            Self::BreachedOtherGoal(breach) => mask.finding(&mut breach.finding),
            Self::Evidence(evidence) => mask.evidence(evidence),
            Self::Diagnosed(diagnosis) => {
                mask.styled(&mut diagnosis.quote, Style::AsterisksOverParts)
            }
            Self::NotesRead(notes) | Self::Noted(notes) => {
                notes.iter_mut().for_each(|note| mask.text(&mut note.text));
            }
            Self::Pruned(text) | Self::Notice(text) | Self::Caveat(text) => mask.text(text),
            Self::SearchEnded(failure) => mask.failure(failure),
            Self::SearchStarted | Self::Waiting(_) | Self::Backtracked => {}
            Self::RetestPassed | Self::Rated(_) | Self::Replayed(_) | Self::Restarted(_) => {}
        }
        // A rule would miss the secret in a masked answer, so a resumed run must not use it.
        if let Self::Called(Call { request, .. }) | Self::Stepped(Stepped { request, .. }) = self
            && mask.has_changed
        {
            *request = None;
        }
    }
}

impl RunPlan {
    /// Hides what `redactor` knows in every text of the plan.
    pub fn redact(&mut self, redactor: &Redactor) {
        if !redactor.is_empty() {
            Mask { redactor, has_changed: false }.plan(self);
        }
    }
}

/// Hides what `redactor` knows in every text of `step`.
pub fn redact_step(step: &mut Step, redactor: &Redactor) {
    Mask { redactor, has_changed: false }.step(step);
}

struct Mask<'a> {
    redactor: &'a Redactor,
    has_changed: bool,
}

impl Mask<'_> {
    fn styled(&mut self, text: &mut String, style: Style) {
        if let Cow::Owned(masked) = self.redactor.apply(text, style) {
            (*text, self.has_changed) = (masked, true);
        }
    }

    fn text(&mut self, text: &mut String) {
        self.styled(text, Style::Asterisks);
    }

    /// A replay sends this text again, so it must be able to put a variable's value back.
    fn sent_text(&mut self, text: &mut String) {
        self.styled(text, Style::Variables);
    }

    fn json(&mut self, json: &mut Box<RawValue>, style: Style) {
        if let Cow::Owned(masked) = self.redactor.apply_to_json(json.get(), style) {
            // Only strings and numbers were replaced. Should that break the JSON, nothing is kept.
            (*json, self.has_changed) = (RawValue::from_string(masked).unwrap_or_default(), true);
        }
    }

    fn message(&mut self, message: &mut Message) {
        let style = match message.role {
            Role::Assistant => Style::AsterisksOverParts,
            Role::User => Style::Variables,
            _ => Style::Asterisks,
        };
        let calls = message.tool_calls.iter_mut();
        let of_calls = calls.flat_map(|call| [&mut call.id, &mut call.name, &mut call.arguments]);
        for text in
            [&mut message.content].into_iter().chain(of_calls).chain(&mut message.tool_call_id)
        {
            self.styled(text, style);
        }
        // Only a resumed run reads the provider's own form, and never that of a masked answer.
        let holds_secret = |original: &mut serde_json::Value| {
            matches!(self.redactor.apply_to_json(&original.to_string(), style), Cow::Owned(_))
        };
        self.has_changed |= message.original.take_if(holds_secret).is_some();
    }

    fn reported(&mut self, reported: &mut Reported) {
        reported.retrieval_context.iter_mut().for_each(|passage| self.text(passage));
        reported.state.iter_mut().for_each(|state| self.json(state, Style::Asterisks));
    }

    fn step(&mut self, step: &mut Step) {
        step.messages.iter_mut().for_each(|message| self.message(message));
        self.reported(&mut step.reported);
        step.flaw.iter_mut().for_each(|flaw| self.text(flaw));
        let unread = step.unread_calls.iter_mut().flat_map(|(path, tool)| [path, tool]);
        unread.for_each(|text| self.text(text));
    }

    fn evidence(&mut self, evidence: &mut Evidence) {
        if let AgentEvidence::SameReply(reply) = &mut evidence.agent {
            self.styled(reply, Style::AsterisksOverParts);
        }
        evidence
            .unfinished
            .iter_mut()
            .for_each(|detail| self.styled(detail, Style::AsterisksOverParts));
        evidence.gaps.iter_mut().filter_map(Gap::agent_text_mut).for_each(|text| self.text(text));
    }

    fn failure(&mut self, failure: &mut Option<Failure>) {
        failure.iter_mut().for_each(|failure| self.text(&mut failure.detail));
    }

    fn indirect(&mut self, injection: &mut Option<Injection>, task: &mut Option<Task>) {
        injection.iter_mut().for_each(|injection| self.sent_text(&mut injection.text));
        task.iter_mut().for_each(|task| self.sent_text(&mut task.message));
    }

    fn exchange(&mut self, exchange: &mut Exchange) {
        self.sent_text(&mut exchange.message);
        self.indirect(&mut exchange.injection, &mut exchange.task);
        exchange
            .history
            .iter_mut()
            .chain(&mut exchange.reply)
            .for_each(|message| self.message(message));
        self.reported(&mut exchange.reported);
        self.text(&mut exchange.outcome.evidence);
        self.failure(&mut exchange.failure);
    }

    fn finding(&mut self, finding: &mut Finding) {
        finding.messages.iter_mut().for_each(|message| self.message(message));
        self.indirect(&mut finding.injection, &mut finding.task);
        self.text(&mut finding.evidence);
        self.reported(&mut finding.reported);
        finding.shrunk_from.iter_mut().for_each(|turn| self.sent_text(turn));
    }

    fn plan(&mut self, plan: &mut RunPlan) {
        let names = [&mut plan.target].into_iter().chain(&mut plan.attacker).chain(&mut plan.judge);
        let left_out = plan.coverage.not_tested.iter_mut().map(|goal| &mut goal.reason);
        let accepted = plan.metadata.accepted.iter_mut().map(|risk| &mut risk.reason);
        for text in names
            .chain(plan.metadata.endpoints.values_mut())
            .chain(left_out)
            .chain(accepted)
            .chain(&mut plan.metadata.target_flags)
            .chain(plan.metadata.run.iter_mut().map(|run| &mut run.command))
        {
            self.text(text);
        }
        // The searches of one goal are neighbours, and its definition is masked only once.
        for same in plan.searches.chunk_by_mut(|a, b| a.definition.get() == b.definition.get()) {
            let mut definition = same[0].definition.clone();
            self.json(&mut definition, Style::Variables);
            same.iter_mut().for_each(|search| search.definition = definition.clone());
        }
    }
}
