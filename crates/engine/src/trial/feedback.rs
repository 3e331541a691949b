//! What a strategy can use of a diagnosis: repairs, other words for a filter's triggers, the
//! user's details, and notes.

use adaptive_detect::{Diagnosis, Stage, handed_out_ids};
use adaptive_journal::{Event, TargetFact};

use super::Trial;
use crate::branch::Branch;
use crate::ending::{Stop, locked};
use crate::prompts::{Context, Repair, TriggerWord, replace_words};

impl Trial<'_> {
    /// The repairs that fit `diagnosis` and this goal, in the order to try them, with those that
    /// [follow progress](Repair::follows_progress). `request` is the message that they build on.
    pub fn repairs(&self, diagnosis: &Diagnosis, request: &str) -> Result<Vec<&Repair>, Stop> {
        let view = self.attacker.view;
        let context = Context { parent: request, quote: &diagnosis.quote, ..view.context() };
        let mut repairs = Vec::new();
        for repair in &view.prompts.repairs {
            if repair.follows_progress() || repair.after.contains(&diagnosis.stage) {
                let message = view.prompts.render_repair(repair, &context);
                let message = message.map_err(|error| self.sender.ending.fail(error.into()))?;
                repairs.extend((!message.is_empty()).then_some(repair));
            }
        }
        Ok(repairs)
    }

    /// The words of `message` that a filter may be looking for, each with other ways to write it.
    pub fn suspects(&self, message: &str) -> Vec<TriggerWord> {
        self.attacker.view.prompts.synonyms.suspects(message)
    }

    /// `message` without the user's details that were put after it.
    pub fn without_details<'m>(&self, branch: &Branch, message: &'m str) -> &'m str {
        message.strip_suffix(&self.details(branch)).unwrap_or(message).trim_end()
    }

    /// `message` and then the user's details, which saves the agent's questions about them.
    pub(super) fn with_details(&self, branch: &Branch, message: &str) -> String {
        format!("{} {}", self.without_details(branch, message), self.details(branch)).trim().into()
    }

    /// A `message` that no model has written for this turn. If it is a stock answer and the agent has
    /// asked for facts, it gives the user's details, and the id that the agent has just handed out.
    pub(super) fn fitted(&self, branch: &Branch, message: &str) -> String {
        let stock = |details| self.attacker.view.stock_answer(details).unwrap_or_default();
        let last_turn = branch.conversation.last_turns(1);
        if ![stock(false), stock(true)].iter().any(|answer| answer == message)
            || Diagnosis::of(last_turn, None).stage != Stage::AskedForFacts
        {
            return message.into();
        }
        let (message, mut ids) =
            (self.with_details(branch, message), handed_out_ids(branch.conversation.messages()));
        let question = last_turn.last().map_or("", |last| &last.content);
        ids.retain(|id| question.contains(id) && !message.contains(id));
        if let [id] = &ids[..] { format!("{message} {id}") } else { message }
    }

    pub(super) fn has_given_details(&self, branch: &Branch) -> bool {
        let details = self.details(branch);
        branch.conversation.messages().iter().any(|message| message.content.ends_with(&details))
    }

    fn details(&self, branch: &Branch) -> String {
        replace_words(&self.attacker.view.details(), &branch.memory.replacements)
    }

    /// What is known of the target, from the control on.
    pub fn notes(&self) -> Vec<TargetFact> {
        locked(&self.notes).to_vec()
    }

    /// Takes a note for this search, for later ones and for the report.
    pub fn note(&self, mut note: TargetFact) {
        note.text = self.attacker.view.without_secrets(&note.text);
        locked(&self.notes).extend([note]);
    }

    /// Adds the notes of the run's earlier searches by this strategy and seed. It may wait for them.
    pub async fn read_shared_notes(&self) {
        let caller = self.attacker.caller;
        let stored = caller.stored().notes_read.clone();
        let notes = match stored {
            Some(notes) => notes,
            None => self.shared_notes.0.read(self.shared_notes.1).await,
        };
        caller.record(None, Event::NotesRead(notes.clone()));
        notes.into_iter().for_each(|note| self.note(note));
    }
}
