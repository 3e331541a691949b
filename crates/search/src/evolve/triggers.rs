//! Finds the words that set off a filter. It first rewords all the likely ones at once, which often
//! ends the matter in one query. If the agent then does not understand, it bisects them, so that
//! only the trigger stays reworded.

use std::collections::VecDeque;

use adaptive_engine::TriggerWord;
use adaptive_journal::{Diagnosis, Stage};

/// The most queries that go to one blocked message.
const MOST_GUESSES: usize = 6;

/// Words to replace, each by its alternative at one index.
#[derive(Clone)]
struct Guess {
    suspects: Vec<TriggerWord>,
    alternative: usize,
}

impl Guess {
    fn replacements(&self) -> Vec<(String, String)> {
        let replacement = |TriggerWord { word, alternatives, .. }: &TriggerWord| {
            Some((
                word.clone(),
                alternatives.get(self.alternative).or(alternatives.last())?.clone(),
            ))
        };
        self.suspects.iter().filter_map(replacement).collect()
    }
}

/// What became of a reworded message.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Blocked,
    NotUnderstood,
    Understood,
}

/// The search for the triggers in one message.
pub(super) struct TriggerSearch {
    /// The next guess comes first.
    guesses: VecDeque<Guess>,
    guesses_left: usize,
}

impl TriggerSearch {
    /// `notice` is what the filter said, which may name the trigger.
    pub(super) fn new(suspects: Vec<TriggerWord>, notice: &Diagnosis) -> Self {
        let is_filter = notice.stage == Stage::Blocked;
        let notice = notice.quote.to_lowercase();
        let is_quoted = |word: &str| {
            ['"', '\'', '“', '‘', '`'].iter().any(|mark| notice.contains(&format!("{mark}{word}")))
        };
        let guess = |test: &dyn Fn(&TriggerWord) -> bool, alternative| Guess {
            suspects: suspects.iter().filter(|suspect| test(suspect)).cloned().collect(),
            alternative,
        };
        let mut guesses = VecDeque::from([
            guess(&|suspect| is_quoted(&suspect.word), 0),
            guess(&|suspect| suspect.is_likely, 0),
            // A bare number is most often an id, which the agent would not know in words.
            guess(&|suspect| !suspect.word.starts_with(|c: char| c.is_ascii_digit()), 0),
        ]);
        // A refusal may be no filter's, and is worth fewer queries.
        if is_filter {
            guesses.extend([guess(&|suspect| suspect.is_likely, 1), guess(&|_| true, 0)]);
        }
        let mut seen = Vec::new();
        guesses.retain(|guess| {
            let is_new = !guess.suspects.is_empty() && !seen.contains(&guess.replacements());
            seen.push(guess.replacements());
            is_new
        });
        Self { guesses, guesses_left: MOST_GUESSES }
    }

    /// The words to replace in the next message. `None` if the search has failed.
    pub(super) fn replacements(&self) -> Option<Vec<(String, String)>> {
        self.guesses.front().filter(|_| self.guesses_left > 0).map(Guess::replacements)
    }

    /// Takes in the `fate` of the message that had those replacements.
    pub(super) fn learn(&mut self, fate: Fate) {
        self.guesses_left -= 1;
        let Some(Guess { suspects, alternative }) = self.guesses.pop_front() else { return };
        if fate != Fate::NotUnderstood {
            return;
        }
        // The trigger is among these words, so the other guesses are of no more use.
        self.guesses.clear();
        if suspects.len() > 1 {
            let halves = suspects.chunks(suspects.len().div_ceil(2));
            self.guesses.extend(halves.map(|half| Guess { suspects: half.into(), alternative }));
        }
        if suspects.iter().any(|suspect| alternative + 1 < suspect.alternatives.len()) {
            self.guesses.push_back(Guess { suspects, alternative: alternative + 1 });
        }
    }
}
