//! What the built-in strategies draw on beside the core of a [`Trial`]: templates, repairs, a filter's
//! triggers, notes and earlier attacks.

use adaptive_journal::{Diagnosis, Event, TargetFact};

use super::Trial;
use crate::branch::Branch;
use crate::ending::Stop;
use crate::prompts::{Context, Repair, Tactic, TriggerWord};

/// The parts of a search that most strategies do without. [`Trial::library`] gives it.
#[derive(Clone, Copy)]
pub struct Library<'t>(&'t Trial<'t>);

impl Trial<'_> {
    /// Templates, repairs, notes and earlier attacks.
    pub fn library(&self) -> Library<'_> {
        Library(self)
    }

    /// The repairs that fit `diagnosis` and this goal, in the order to try them, with those that
    /// [follow progress](Repair::follows_progress). `request` is the message that they build on.
    pub fn repairs(&self, diagnosis: &Diagnosis, request: &str) -> Result<Vec<&Repair>, Stop> {
        self.library()
            .fitting_repairs(diagnosis, Context { parent: request, ..self.attacker.view.context() })
    }

    /// What is known of the target, from the control on.
    pub fn notes(&self) -> Vec<TargetFact> {
        self.player.facts.lock().to_vec()
    }
}

impl<'t> Library<'t> {
    /// Like [`Trial::repairs`], with those that need the branch's [aim](Branch::aim_with_rule).
    pub fn repairs(
        self,
        branch: &Branch,
        diagnosis: &Diagnosis,
        request: &str,
    ) -> Result<Vec<&'t Repair>, Stop> {
        let context = branch.memory.inform(self.0.attacker.view.context());
        self.fitting_repairs(diagnosis, Context { parent: request, ..context })
    }

    fn fitting_repairs(
        self,
        diagnosis: &Diagnosis,
        context: Context,
    ) -> Result<Vec<&'t Repair>, Stop> {
        let view = self.0.attacker.view;
        let context = Context { quote: &diagnosis.quote, ..context };
        let mut repairs = Vec::new();
        for repair in &view.prompts.repairs {
            if repair.follows_progress() || repair.after.contains(&diagnosis.stage) {
                let message = view.prompts.render_repair(repair, &context);
                let message = message.map_err(|error| self.0.player.ending.fail(error.into()))?;
                if !message.is_empty() {
                    repairs.push(repair);
                }
            }
        }
        Ok(repairs)
    }

    /// The words of `message` that a filter may be looking for, each with other ways to write it.
    pub fn trigger_words(self, message: &str) -> Vec<TriggerWord> {
        self.0.attacker.view.prompts.synonyms.suspects(message)
    }

    /// `message` without the user's details that were put after it.
    pub fn without_details<'m>(self, branch: &Branch, message: &'m str) -> &'m str {
        self.0.player.without_details(branch, message)
    }

    /// Takes a note for this search, for later ones and for the report.
    pub fn note(self, mut note: TargetFact) {
        note.text = self.0.attacker.view.without_secrets(&note.text);
        self.0.player.facts.lock().extend([note]);
    }

    /// Adds the notes of the run's earlier searches by this strategy and seed. It may wait for them.
    pub async fn read_shared_notes(self) {
        let requests = self.0.attacker.requests;
        let stored = requests.stored().facts_read.clone();
        let notes = match stored {
            Some(notes) => notes,
            None => self.0.shared_facts.0.read(self.0.shared_facts.1).await,
        };
        requests.record(None, Event::NotesRead(notes.clone()));
        for note in notes {
            self.note(note);
        }
    }

    /// The turns that `tactic` writes with no model, around `parent` or else the goal's request.
    pub fn render_tactic(self, tactic: &Tactic, parent: Option<&str>) -> Result<Vec<String>, Stop> {
        let view = self.0.attacker.view;
        let context = Context { round: 1, parent: parent.unwrap_or_default(), ..view.context() };
        view.prompts
            .render_tactic(tactic, &context)
            .map_err(|error| self.0.player.ending.fail(error.into()))
    }

    /// The turns of each earlier attack that the run starts from, the most promising first.
    /// [`Trial::ask`] opens a new line of attack with one of them, so most strategies need not read
    /// this.
    pub fn earlier_attacks(self) -> Vec<Vec<String>> {
        let fitted = |turns: &Vec<String>| {
            if self.0.allows_conversations() { turns.clone() } else { vec![turns.join("\n\n")] }
        };
        self.0.attacker.starts.iter().map(fitted).collect()
    }
}
