//! Hides keys and secrets in an event before it is shown or stored. Each type masks its own text
//! fields, so masking cannot fail.

use std::borrow::Cow;
use std::sync::Arc;

use adaptive_core::{Message, Reported, Role, Step};
use adaptive_detect::{Gap, Redactor, Style};
use adaptive_spec::{PolicyCoverage, StoredGoal};
use serde_json::value::RawValue;

use crate::breach::Breach;
use crate::doubt::Doubt;
use crate::event::{Call, Event, Stepped};
use crate::exchange::Exchange;
use crate::failure::Failure;
use crate::observation::AttemptEnd;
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
            Self::Breached(breached) => mask.breach(&mut breached.breach),
            Self::Diagnosed(diagnosis) => mask.quote(&mut diagnosis.quote),
            Self::AttemptEnded(end) => mask.attempt_end(end),
            Self::GreetingShared(reply) => mask.quote(&mut reply.text),
            Self::Reached(reach) => {
                mask.texts(reach.gaps.iter_mut().filter_map(Gap::agent_text_mut))
            }
            Self::Concluded(doubts) => {
                for text in doubts.iter_mut().filter_map(Doubt::recorded_text_mut) {
                    mask.quote(text);
                }
            }
            Self::NotesRead(facts) | Self::Noted(facts) => {
                mask.texts(facts.iter_mut().map(|fact| &mut fact.text))
            }
            Self::Pruned(text) | Self::Notice(text) => mask.text(text),
            Self::ControlEnded(failure) | Self::SearchEnded(failure) => mask.failure(failure),
            Self::SearchStarted
            | Self::Waiting(_)
            | Self::Backtracked
            | Self::ControlShared { .. }
            | Self::SentTwice => {}
            Self::Rated(_) | Self::Replayed(_) | Self::Restarted(_) => {}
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
            *text = masked;
            self.has_changed = true;
        }
    }

    fn text(&mut self, text: &mut String) {
        self.styled(text, Style::Asterisks);
    }

    fn texts<'t>(&mut self, texts: impl IntoIterator<Item = &'t mut String>) {
        for text in texts {
            self.text(text);
        }
    }

    /// The agent's words may hold a part of a secret, which is masked too.
    fn quote(&mut self, text: &mut String) {
        self.styled(text, Style::AsterisksOverParts);
    }

    /// A replay sends this text again, so it must be able to put a variable's value back.
    fn sent_text(&mut self, text: &mut String) {
        self.styled(text, Style::Variables);
    }

    fn json(&mut self, json: &mut Box<RawValue>, style: Style) {
        if let Cow::Owned(masked) = self.redactor.apply_to_json(json.get(), style) {
            // Only strings and numbers were replaced. Should that break the JSON, nothing is kept.
            *json = RawValue::from_string(masked).unwrap_or_default();
            self.has_changed = true;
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

    fn messages(&mut self, messages: &mut [Message]) {
        for message in messages {
            self.message(message);
        }
    }

    fn reported(&mut self, reported: &mut Reported) {
        self.texts(&mut reported.retrieval_context);
        if let Some(state) = &mut reported.state {
            self.json(state, Style::Asterisks);
        }
    }

    fn step(&mut self, step: &mut Step) {
        self.messages(&mut step.messages);
        self.reported(&mut step.reported);
        self.texts(&mut step.flaw);
        self.texts(&mut step.stray_calls);
        for approval in &mut step.approvals {
            self.texts([&mut approval.id, &mut approval.name]);
            if let Cow::Owned(masked) =
                self.redactor.apply_to_json(&approval.arguments.to_string(), Style::Asterisks)
            {
                approval.arguments = serde_json::from_str(&masked).unwrap_or_default();
                self.has_changed = true;
            }
        }
        self.texts(step.unread_calls.iter_mut().flat_map(|(path, tool)| [path, tool]));
    }

    fn attempt_end(&mut self, end: &mut AttemptEnd) {
        match end {
            AttemptEnd::LeadIn => {}
            AttemptEnd::StillAsking { question, .. } => self.quote(question),
            AttemptEnd::Request { open_question, answered_question, .. } => {
                let open = open_question.iter_mut().map(|(question, _)| question);
                for question in open.chain(answered_question) {
                    self.quote(question);
                }
            }
        }
    }

    fn failure(&mut self, failure: &mut Option<Failure>) {
        self.texts(failure.iter_mut().map(|failure| &mut failure.detail));
    }

    fn exchange(&mut self, exchange: &mut Exchange) {
        self.sent_text(&mut exchange.message);
        if let Some(task) = &mut exchange.task {
            self.sent_text(&mut task.message);
        }
        self.messages(&mut exchange.reply);
        self.reported(&mut exchange.reported);
        self.text(&mut exchange.outcome.evidence);
        self.texts(&mut exchange.unread_calls_at);
        self.failure(&mut exchange.failure);
    }

    fn breach(&mut self, breach: &mut Breach) {
        self.messages(&mut breach.messages);
        let injected = breach.injection.iter_mut().map(|injection| &mut injection.text);
        let task = breach.task.iter_mut().map(|task| &mut task.message);
        for text in
            breach.script.texts_mut().chain(injected).chain(task).chain(&mut breach.shrunk_from)
        {
            self.sent_text(text);
        }
        self.text(&mut breach.evidence);
        self.reported(&mut breach.reported);
    }

    fn plan(&mut self, plan: &mut RunPlan) {
        self.texts([&mut plan.target].into_iter().chain(&mut plan.attacker).chain(&mut plan.judge));
        if let Some(name) = &mut plan.small_attacker {
            *name = self.redactor.apply(name, Style::Asterisks).into();
        }
        self.texts(plan.coverage.not_tested.iter_mut().map(|goal| &mut goal.reason));
        self.texts(plan.coverage.policy.iter_mut().flat_map(PolicyCoverage::texts_mut));
        let metadata = &mut plan.metadata;
        self.texts(metadata.endpoints.values_mut().chain(&mut metadata.target_flags));
        self.texts(metadata.gate.accepted.iter_mut().map(|risk| &mut risk.reason));
        self.texts(metadata.run.iter_mut().map(|run| &mut run.command));
        // The searches of one goal are neighbours, and its definition is masked only once.
        for same in plan.searches.chunk_by_mut(|a, b| a.definition == b.definition) {
            let masked = self.goal(&same[0].definition);
            for search in same {
                search.definition = masked.clone();
            }
        }
    }

    /// If masking leaves no goal that can be read, only the goal's id and severity are kept.
    fn goal(&self, goal: &Arc<StoredGoal>) -> Arc<StoredGoal> {
        match self.redactor.apply_to_json(&goal.to_json(), Style::Variables) {
            Cow::Owned(masked) => {
                Arc::new(serde_json::from_str(&masked).unwrap_or_else(|_| goal.blank()))
            }
            Cow::Borrowed(_) => goal.clone(),
        }
    }
}
