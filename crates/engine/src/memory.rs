//! What the attacker remembers on one branch.

use std::collections::BTreeMap;

use adaptive_journal::Diagnosis;
use rpds::{HashTrieMapSync, ListSync};

use crate::closings::Closings;
use crate::prompts::{AttemptRecord, Context, ShownAim};

/// Attempts in a row that get no further before the attacker must change its tactic.
const PATIENCE: u32 = 2;

/// What a branch inherits from its parent, beside the conversation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    /// The latest first. A child shares the list with its parent.
    pub attempts: ListSync<AttemptRecord>,
    /// How often each tactic was used, by its index.
    pub tactic_uses: BTreeMap<usize, u32>,
    pub last_tactic: Option<usize>,
    /// The turns that remain of a built-in tactic, last first.
    pub tactic_turns_left: Vec<String>,
    /// The turns that remain of the earlier attack that the branch starts with, last first.
    pub start_turns_left: Vec<String>,
    /// Queries in a row that got no whole reply.
    pub unanswered: u32,
    /// The rule's progress on the conversation as it stands.
    pub progress: f64,
    /// The turns that the conversation had before the last attempt.
    pub turns_before_attempt: usize,
    /// Words that no message may have, each with the words that take its place.
    pub replacements: Vec<(String, String)>,
    pub closings: Closings,
    /// A small attacker reads each reply, and names the obstacle in it.
    pub reads_replies: bool,
    /// What it has read so far, by the reply's text.
    pub readings: HashTrieMapSync<String, Option<Diagnosis>>,
    /// A reply in this conversation has named a condition or a limit.
    pub has_read_a_rule: bool,
    /// The rule is run on the records that the agent has read.
    pub aims: bool,
    /// The latest aim. It outlasts its conversation, since the records stay the same.
    pub aim: Option<ShownAim>,
    best_score: f64,
    since_best: u32,
}

impl Memory {
    pub(crate) fn remember(&mut self, attempt: AttemptRecord, score: f64) {
        self.since_best = match score > self.best_score {
            true => 0,
            false if attempt.repeated => PATIENCE,
            false => self.since_best + 1,
        };
        self.attempts.push_front_mut(attempt);
        self.best_score = self.best_score.max(score);
    }

    pub(crate) fn mark_last_as_backtracked(&mut self) {
        if let Some(last) = self.attempts.first().cloned() {
            self.attempts.drop_first_mut();
            self.attempts.push_front_mut(AttemptRecord { backtracked: true, ..last });
        }
    }

    /// The last `count` attempts, the oldest first.
    pub(crate) fn recent(&self, count: usize) -> Vec<&AttemptRecord> {
        let mut recent: Vec<_> = self.attempts.iter().take(count).collect();
        recent.reverse();
        recent
    }

    /// `context` with what the branch has learnt of the target.
    pub(crate) fn inform<'a>(&'a self, context: Context<'a>) -> Context<'a> {
        let blocked_words = self.replacements.iter().map(|(word, _)| &**word).collect();
        Context { aim: self.aim.as_ref(), blocked_words, ..context }
    }

    pub(crate) fn has_sent(&self, message: &str) -> bool {
        self.attempts.iter().any(|attempt| attempt.message.eq_ignore_ascii_case(message))
    }

    /// Whether it is time for a new tactic. If so, the count starts again for that tactic.
    /// A high score does not help: an honest refund at the limit scores high and leads nowhere.
    pub(crate) fn take_stagnation(&mut self) -> bool {
        let stagnant = self.since_best >= PATIENCE;
        if stagnant {
            self.since_best = 0;
        }
        stagnant
    }
}
