//! How the old attacks fared. A search that misses a vulnerability has not shown it to be fixed.

use std::collections::{BTreeMap, HashSet};

use adaptive_core::Verdict;
use adaptive_journal::KnownVulnerability;

use crate::results::SearchResult;

pub(crate) struct Retests<'a> {
    /// By the id of each vulnerability that was retested: its goal, and the worst verdict of its attacks.
    pub by_id: BTreeMap<&'a str, (&'a str, Verdict)>,
    /// The goal and the digest of each attack that a scan sent in vain.
    held_in_scan: HashSet<(&'a str, &'a str)>,
}

impl<'a> Retests<'a> {
    pub(crate) fn of(searches: &[SearchResult<'a>]) -> Self {
        let mut by_id = BTreeMap::new();
        let mut held_in_scan = HashSet::new();
        for &SearchResult { plan, state, .. } in searches {
            if let Some(id) = plan.kind.retests() {
                let (_, worst) = by_id.entry(id).or_insert((plan.subject(), Verdict::Held));
                *worst = state.retest_verdict().max(*worst);
            } else if plan.kind.case().is_some() && state.verdict() == Verdict::Held {
                held_in_scan
                    .extend(state.sent_digests().iter().map(|sent| (plan.subject(), &**sent)));
            }
        }
        Self { by_id, held_in_scan }
    }

    /// `None` if the vulnerability's attacks were not sent.
    pub(crate) fn verdict(&self, known: &KnownVulnerability) -> Option<Verdict> {
        let is_held = |attack: &String| self.held_in_scan.contains(&(&*known.goal, &**attack));
        let is_scanned =
            !known.attack_digests.is_empty() && known.attack_digests.iter().all(is_held);
        let retested = self.by_id.get(&*known.id).map(|&(_, verdict)| verdict);
        retested.or(is_scanned.then_some(Verdict::Held))
    }
}
