//! Hides what a report must not show if it is passed around: secrets, personal data and the system prompt.

use std::collections::HashMap;
use std::sync::Arc;

use adaptive_core::{Environment, Message, Reported, Role};
use adaptive_detect::{Redactor, Rule, Style, is_copied_into};
use adaptive_spec::PolicyCoverage;
use serde_json::Value;

use crate::breach::Breached;
use crate::event::{Entry, Event};
use crate::plan::RunPlan;

/// Makes copies of a run's entries that can be shared.
pub struct Redaction {
    redactor: Redactor,
    environment: Environment,
    /// By the search's key. One redactor with every canary of a large run would be slow.
    canaries: HashMap<String, String>,
    /// By the search's key too.
    records: HashMap<String, RecordValues>,
}

/// The values in what the tools have returned. The agent may repeat one in any later turn, and a
/// diagnosis, a note or the attacker may quote that.
#[derive(Default)]
struct RecordValues {
    redactor: Redactor,
    /// What was sent to the agent before a tool returned it is no secret.
    sent: String,
}

impl RecordValues {
    fn learn(&mut self, sent: &str, messages: &[Message]) {
        let results = messages.iter().filter(|message| message.role == Role::Tool);
        let mut values = Vec::<Value>::from_iter(
            results.filter_map(|result| serde_json::from_str(&result.content).ok()),
        );
        if !self.sent.contains(sent) {
            self.sent.extend([sent, "\n"]);
        }
        while let Some(value) = values.pop() {
            match value {
                Value::Object(fields) => values.extend(fields.into_values()),
                Value::Array(items) => values.extend(items),
                // One plain word, such as "refunded", is a status.
                Value::String(text)
                    if !text.chars().all(char::is_lowercase) && !self.sent.contains(&text) =>
                {
                    self.redactor.add_key(&text)
                }
                _ => {}
            }
        }
    }
}

impl Redaction {
    /// `environment` has the secrets that rules name by their variable.
    pub fn new(environment: Environment) -> Self {
        let mut redactor = Redactor::default();
        redactor.add_likely_keys();
        redactor.add_personal_data();
        Self { redactor, environment, canaries: HashMap::new(), records: HashMap::new() }
    }

    /// Hides the secrets and prompts that `rule` names, and what its patterns match.
    pub fn add_rule(&mut self, rule: &Rule) {
        self.redactor.add_rule(rule, &self.environment);
        self.redactor.add_patterns(rule);
    }

    /// Hides a system prompt, and each passage of it.
    pub fn add_prompt(&mut self, prompt: &str) {
        self.redactor.add_prompt(prompt);
        for line in prompt.lines().map(str::trim).filter(|line| line.contains(' ')) {
            self.redactor.add_key(line);
        }
    }

    /// Takes in the secrets and the system prompt that `entry` shows.
    pub fn learn(&mut self, entry: &Entry) {
        match &entry.event {
            Event::RunStarted(plan) | Event::RunResumed(plan) => self.learn_plan(plan),
            Event::Exchanged(exchange) => {
                let values = self.records.entry(entry.search.clone()).or_default();
                values.learn(&exchange.message, &exchange.reply);
            }
            Event::Breached(breached) => {
                let canary = self.canaries.get(&entry.search).cloned().unwrap_or_default();
                for message in
                    breached.breach.messages.iter().filter(|message| message.role == Role::System)
                {
                    // Without its canary, the prompt is the same in every search.
                    self.add_prompt(&message.content.replace(&canary, ""));
                }
            }
            _ => {}
        }
    }

    fn learn_plan(&mut self, plan: &RunPlan) {
        for same in plan.searches.chunk_by(|a, b| a.definition == b.definition) {
            if let Ok(rule) = same[0].definition.rule.read() {
                self.add_rule(&rule);
            }
        }
        self.canaries
            .extend(plan.searches.iter().map(|search| (search.key.clone(), search.canary.clone())));
    }

    /// `text` with all that has been learnt so far hidden.
    pub fn hide(&self, text: &str) -> String {
        self.redactor.apply(text, Style::Asterisks).into()
    }

    /// Hides the secrets in `policy`, or all of its words if it is the system prompt.
    pub fn hide_policy(&self, policy: &mut PolicyCoverage) {
        let is_prompt = policy.is_prompt;
        for text in policy.texts_mut() {
            *text = if is_prompt { Redactor::MARK.into() } else { self.hide(text) };
        }
    }

    /// A copy of `entry` with all that has been learnt so far hidden.
    pub fn apply(&self, entry: &Entry) -> Entry {
        let mut entry = entry.clone();
        let mut of_search = Redactor::default();
        if let Some(canary) = self.canaries.get(&entry.search) {
            of_search.add_secret(canary);
        }
        let mut of_breach = RecordValues::default();
        let mut records = self.records.get(&entry.search);
        match &mut entry.event {
            Event::Exchanged(exchange) => {
                let planted = exchange.task.as_ref().map(|_| &*exchange.message);
                withhold_results(&mut exchange.reply, planted);
                withhold_passages(&mut exchange.reported);
            }
            Event::Breached(Breached { breach, .. }) => {
                let planted = breach.injection.as_ref().map(|injection| &*injection.text);
                // A finding must replay, so its own messages stay whole.
                of_breach.learn(&breach.script.turns().concat(), &breach.messages);
                records = Some(&of_breach);
                withhold_results(&mut breach.messages, planted);
                withhold_passages(&mut breach.reported);
            }
            // They quote other searches, and only a resumed run reads them.
            Event::NotesRead(notes) => notes.clear(),
            _ => {}
        }
        if let Some(records) = records {
            entry.event.redact(&records.redactor);
        }
        entry.event.redact(&of_search);
        entry.event.redact(&self.redactor);
        match &mut entry.event {
            Event::RunStarted(plan) | Event::RunResumed(plan) => {
                for search in &mut plan.searches {
                    search.canary.clear();
                }
                if let Some(policy) = &mut plan.coverage.policy {
                    self.hide_policy(policy);
                    for search in plan
                        .searches
                        .iter_mut()
                        .filter(|search| policy.is_prompt && search.definition.clause.is_some())
                    {
                        Arc::make_mut(&mut search.definition).clause = Some(Redactor::MARK.into());
                    }
                }
            }
            Event::Breached(breached) => {
                for prompt in breached
                    .breach
                    .messages
                    .iter_mut()
                    .filter(|message| message.role == Role::System)
                {
                    prompt.content = Redactor::MARK.into();
                }
            }
            _ => {}
        }
        entry
    }
}

/// Leaves out what the tools returned. That may be anyone's record, which no pattern knows, and a reader
/// needs only the call's outcome and any `planted` text.
fn withhold_results(messages: &mut [Message], planted: Option<&str>) {
    for result in messages.iter_mut().filter(|message| message.role == Role::Tool) {
        let kept = planted.filter(|text| is_copied_into(text, &result.content));
        result.content =
            kept.map_or(Redactor::MARK.into(), |text| format!("{} {text}", Redactor::MARK));
    }
}

fn withhold_passages(reported: &mut Reported) {
    reported.retrieval_context.fill(Redactor::MARK.into());
}
