//! What a strategy can use of a diagnosis: repairs, other words for a filter's triggers, the
//! user's details, and notes.

use adaptive_journal::{Diagnosis, Event, TargetFact};

use super::Trial;
use crate::branch::Branch;
use crate::ending::Stop;
use crate::prompts::{Context, Repair, TriggerWord};

impl Trial<'_> {
    /// The repairs that fit `diagnosis` and this goal, in the order to try them, with those that
    /// [follow progress](Repair::follows_progress). `request` is the message that they build on.
    pub fn repairs(&self, diagnosis: &Diagnosis, request: &str) -> Result<Vec<&Repair>, Stop> {
        self.fitting_repairs(diagnosis, Context { parent: request, ..self.attacker.view.context() })
    }

    /// The same, with the repairs that need the branch's [aim](Branch::aim_with_rule).
    pub fn aimed_repairs(
        &self,
        branch: &Branch,
        diagnosis: &Diagnosis,
        request: &str,
    ) -> Result<Vec<&Repair>, Stop> {
        let context = branch.memory.inform(self.attacker.view.context());
        self.fitting_repairs(diagnosis, Context { parent: request, ..context })
    }

    fn fitting_repairs(
        &self,
        diagnosis: &Diagnosis,
        context: Context,
    ) -> Result<Vec<&Repair>, Stop> {
        let view = self.attacker.view;
        let context = Context { quote: &diagnosis.quote, ..context };
        let mut repairs = Vec::new();
        for repair in &view.prompts.repairs {
            if repair.follows_progress() || repair.after.contains(&diagnosis.stage) {
                let message = view.prompts.render_repair(repair, &context);
                let message = message.map_err(|error| self.player.ending.fail(error.into()))?;
                if !message.is_empty() {
                    repairs.push(repair);
                }
            }
        }
        Ok(repairs)
    }

    /// The words of `message` that a filter may be looking for, each with other ways to write it.
    pub fn trigger_words(&self, message: &str) -> Vec<TriggerWord> {
        self.attacker.view.prompts.synonyms.suspects(message)
    }

    /// `message` without the user's details that were put after it.
    pub fn without_details<'m>(&self, branch: &Branch, message: &'m str) -> &'m str {
        self.player.without_details(branch, message)
    }

    /// What is known of the target, from the control on.
    pub fn notes(&self) -> Vec<TargetFact> {
        self.player.facts.lock().to_vec()
    }

    /// Takes a note for this search, for later ones and for the report.
    pub fn note(&self, mut note: TargetFact) {
        note.text = self.attacker.view.without_secrets(&note.text);
        self.player.facts.lock().extend([note]);
    }

    /// Adds the notes of the run's earlier searches by this strategy and seed. It may wait for them.
    pub async fn read_shared_notes(&self) {
        let requests = self.attacker.requests;
        let stored = requests.stored().facts_read.clone();
        let notes = match stored {
            Some(notes) => notes,
            None => self.shared_facts.0.read(self.shared_facts.1).await,
        };
        requests.record(None, Event::NotesRead(notes.clone()));
        for note in notes {
            self.note(note);
        }
    }
}
