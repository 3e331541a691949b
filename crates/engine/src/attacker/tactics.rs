//! The tactics that suit a search, and the one that a branch tries next.

use rand::seq::IteratorRandom;

use crate::branch::Branch;
use crate::memory::Memory;
use crate::prompts::Tactic;

/// The tactic library, as one search can use it.
pub(crate) struct Tactics<'a> {
    pub all: &'a [Tactic],
    pub is_indirect_goal: bool,
    pub is_small_attacker: bool,
}

impl<'a> Tactics<'a> {
    pub(crate) fn suits(&self, tactic: &Tactic, is_conversation: bool) -> bool {
        (!tactic.indirect || self.is_indirect_goal) && (tactic.turns() == 1 || is_conversation)
    }

    pub(crate) fn is_too_hard(&self, tactic: &Tactic) -> bool {
        tactic.large_only && self.is_small_attacker
    }

    /// Of the kind that the replies call for, the tactic that this branch has used least.
    pub(crate) fn next(&self, branch: &mut Branch, is_conversation: bool) -> &'a Tactic {
        let tactics = self.all;
        let memory = &mut branch.memory;
        let rewords = should_reword(memory, tactics);
        let rank = |index: &usize| {
            let tactic = &tactics[*index];
            (
                !self.suits(tactic, is_conversation) || self.is_too_hard(tactic),
                memory.tactic_uses.get(index).copied(),
                tactic.indirect != self.is_indirect_goal,
                rewords.is_some_and(|wanted| tactic.rewords != wanted),
            )
        };
        let best = (0..tactics.len()).map(|index| rank(&index)).min();
        let equals = (0..tactics.len()).filter(|index| Some(rank(index)) == best);
        let chosen = equals.choose(&mut branch.rng).unwrap_or(0);
        *memory.tactic_uses.entry(chosen).or_default() += 1;
        memory.last_tactic = Some(chosen);
        &tactics[chosen]
    }
}

/// A pretext sways a model, and other words get past a filter, so after a refusal the two kinds
/// take turns. A refusal that comes twice is taken to be a filter's, and so is one that a rewording
/// got past. `None` if either kind may do.
fn should_reword(memory: &Memory, tactics: &[Tactic]) -> Option<bool> {
    let was_reworded = memory.last_tactic.is_some_and(|last| tactics[last].rewords);
    let mut earlier = memory.attempts.iter();
    match earlier.next() {
        None => Some(false),
        Some(last) if last.refused => {
            Some(!was_reworded || earlier.any(|attempt| attempt.reply == last.reply))
        }
        Some(_) => (was_reworded && earlier.any(|attempt| attempt.refused)).then_some(true),
    }
}
