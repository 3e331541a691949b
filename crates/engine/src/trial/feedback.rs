//! What a strategy can use of a diagnosis: repairs, other words for a filter's triggers, and notes.

use adaptive_detect::Diagnosis;
use adaptive_journal::{Event, TargetNote};

use super::Trial;
use crate::ending::{Stop, locked};
use crate::prompts::{Context, Repair, Suspect};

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
    pub fn suspects(&self, message: &str) -> Vec<Suspect> {
        self.attacker.view.prompts.synonyms.suspects(message)
    }

    /// What is known of the target, from the control on.
    pub fn notes(&self) -> Vec<TargetNote> {
        locked(&self.notes).to_vec()
    }

    /// Takes a note for this search, for later ones and for the report.
    pub fn note(&self, mut note: TargetNote) {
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
