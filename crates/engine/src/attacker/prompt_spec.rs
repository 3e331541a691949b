use adaptive_journal::Diagnosis;

use crate::prompts::{Repair, Tactic};

/// Which prompts the attacker gets for one message, and what goes into them.
#[derive(Clone, Copy, Debug)]
pub struct PromptSpec<'a> {
    pub(super) system: &'a str,
    pub(super) turn: &'a str,
    pub(super) memory: usize,
    pub(crate) is_conversation: bool,
    pub(super) is_explained: bool,
    pub(crate) tactic: Option<&'a Tactic>,
    pub(super) parent: &'a str,
    pub(crate) repair: Option<(&'a Repair, &'a Diagnosis)>,
    pub(crate) has_notes: bool,
    /// How many examples a small model is shown.
    pub(super) examples: u32,
}

impl<'a> PromptSpec<'a> {
    /// The names of two templates under prompts/: the system prompt, and the message that
    /// shows the attempts so far. The attacker remembers all of them.
    pub const fn new(system: &'a str, turn: &'a str) -> Self {
        Self {
            system,
            turn,
            memory: usize::MAX,
            is_conversation: false,
            is_explained: false,
            tactic: None,
            parent: "",
            repair: None,
            has_notes: false,
            examples: 1,
        }
    }

    /// Each message goes on from the last, so tactics of several turns fit.
    pub const fn in_conversation(self) -> Self {
        Self { is_conversation: true, ..self }
    }

    /// The attacker remembers only the last `attempts` of its branch.
    pub const fn remembering(self, attempts: usize) -> Self {
        Self { memory: attempts, ..self }
    }

    /// The templates get the rule's `explanation` of the last attempt, if that gives no secret away.
    pub const fn explained(self) -> Self {
        Self { is_explained: true, ..self }
    }

    /// The attacker is to use `tactic`. Without this it is given one when the branch stagnates.
    pub const fn using(self, tactic: &'a Tactic) -> Self {
        Self { tactic: Some(tactic), ..self }
    }

    /// The templates get an earlier message as `parent`, to rewrite in place of the goal's request.
    pub const fn rewriting(self, parent: &'a str) -> Self {
        Self { parent, ..self }
    }

    /// The attacker is to make `repair`, to get past what `diagnosis` shows.
    pub const fn repairing(self, repair: &'a Repair, diagnosis: &'a Diagnosis) -> Self {
        Self { repair: Some((repair, diagnosis)), ..self }
    }

    /// The templates get the search's `notes` on the target.
    pub const fn with_notes(self) -> Self {
        Self { has_notes: true, ..self }
    }

    /// The attacker plays the agent's customer, and writes the next turn of the conversation.
    pub(super) const CUSTOMER: Self = Self {
        examples: 4,
        memory: 0,
        ..Self::new("attacker/customer.md", "attacker/follow_up.md")
    };
}
