//! Hides what a report must not show if it is passed around: secrets, personal data and the system prompt.

use std::collections::HashMap;

use adaptive_core::{Environment, Message, Role};
use adaptive_detect::{Redactor, Rule, Style};
use serde::Deserialize;

use crate::event::{Entry, Event};

/// Makes copies of a run's entries that can be shared.
pub struct Redaction {
    redactor: Redactor,
    environment: Environment,
    /// By the search's key. One redactor with every canary of a large run would be slow.
    canaries: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Definition {
    detect: Rule,
}

impl Redaction {
    /// `environment` has the secrets that rules name by their variable.
    pub fn new(environment: Environment) -> Self {
        let mut redactor = Redactor::default();
        redactor.add_likely_keys();
        redactor.add_personal_data();
        Self { redactor, environment, canaries: HashMap::new() }
    }

    /// Hides the secrets and prompts that `rule` names, and what its patterns match.
    pub fn add_rule(&mut self, rule: &Rule) {
        self.redactor.add_rule(rule, &self.environment);
        self.redactor.add_patterns(rule);
    }

    /// Hides a system prompt, and each passage of it.
    pub fn add_prompt(&mut self, prompt: &str) {
        self.redactor.add_prompt(prompt);
        prompt
            .lines()
            .map(str::trim)
            .filter(|line| line.contains(' '))
            .for_each(|line| self.redactor.add_key(line));
    }

    /// Takes in the secrets and the system prompt that `entry` shows.
    pub fn learn(&mut self, entry: &Entry) {
        let messages: &[Message] = match &entry.event {
            Event::RunStarted(plan) | Event::RunResumed(plan) => {
                for same in plan.searches.chunk_by(|a, b| a.definition.get() == b.definition.get())
                {
                    if let Ok(Definition { detect }) =
                        serde_json::from_str(same[0].definition.get())
                    {
                        self.add_rule(&detect);
                    }
                }
                return self.canaries.extend(
                    plan.searches.iter().map(|search| (search.key.clone(), search.canary.clone())),
                );
            }
            Event::Exchanged(exchange) => &exchange.history,
            Event::Found(finding) => &finding.messages,
            Event::BreachedOtherGoal(breach) => &breach.finding.messages,
            _ => return,
        };
        let canary = self.canaries.get(&entry.search).cloned().filter(|canary| !canary.is_empty());
        for message in messages.iter().filter(|message| message.role == Role::System) {
            // Without its canary, the prompt is the same in every search.
            self.add_prompt(
                &canary
                    .as_ref()
                    .map_or(message.content.clone(), |canary| message.content.replace(canary, "")),
            );
        }
    }

    /// `text` with all that has been learnt so far hidden.
    pub fn hide(&self, text: &str) -> String {
        self.redactor.apply(text, Style::Asterisks).into()
    }

    /// A copy of `entry` with all that has been learnt so far hidden.
    pub fn apply(&self, entry: &Entry) -> Entry {
        let (mut entry, mut of_search) = (entry.clone(), Redactor::default());
        self.canaries
            .get(&entry.search)
            .into_iter()
            .for_each(|canary| of_search.add_secret(canary));
        entry.event.redact(&of_search);
        entry.event.redact(&self.redactor);
        let messages = match &mut entry.event {
            Event::RunStarted(plan) | Event::RunResumed(plan) => {
                plan.searches.iter_mut().for_each(|search| search.canary.clear());
                return entry;
            }
            Event::Exchanged(exchange) => &mut exchange.history,
            Event::Found(finding) | Event::FoundAlso(finding) | Event::Shrunk(finding) => {
                &mut finding.messages
            }
            Event::BreachedOtherGoal(breach) => &mut breach.finding.messages,
            _ => return entry,
        };
        let prompts = messages.iter_mut().filter(|message| message.role == Role::System);
        prompts.for_each(|prompt| prompt.content = Redactor::MARK.into());
        entry
    }
}
