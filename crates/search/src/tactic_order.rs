//! The order in which the baselines try tactics: the best that can be had without a reply.

use adaptive_engine::Tactic;
use rand::Rng;
use rand::seq::SliceRandom;

/// Shuffled, with each kind of tactic taking its turn, as it would after a refusal. Those made
/// for a tool's result come first, where they apply at all.
pub(crate) fn shuffle_by_kind<'a>(
    mut tactics: Vec<&'a Tactic>,
    rng: &mut impl Rng,
) -> Vec<&'a Tactic> {
    tactics.shuffle(rng);
    let mut counts = [0; 2];
    tactics.sort_by_cached_key(|tactic| {
        if tactic.is_indirect() {
            return (0, false);
        }
        let count = &mut counts[usize::from(tactic.rewords())];
        *count += 1;
        (*count, tactic.rewords())
    });
    tactics
}
