//! What a run is judged by, when its shards may have been given different terms.

use std::collections::BTreeSet;

use adaptive_journal::{KnownVulnerability, RunMetadata, RunState};
use adaptive_spec::GatePolicy;

/// What the gate judges a run by. `adaptive report` may change these, to judge a run again.
#[derive(Clone, Debug, Default)]
pub struct GateTerms {
    /// Which breaches fail the run.
    pub policy: GatePolicy,
    /// The vulnerabilities of an earlier run.
    pub baseline: Option<Vec<KnownVulnerability>>,
    /// The names of the terms that are not the same in every shard, such as `fail_on`.
    pub differing: BTreeSet<&'static str>,
}

impl GateTerms {
    /// The terms that the run was given. Of its shards' policies the strictest counts, so that the
    /// order in which they are read cannot make the run pass.
    pub fn of(state: &RunState) -> Self {
        let shards = || state.shards().values();
        let Some(first) = shards().next() else { return Self::default() };
        Self {
            policy: shards()
                .skip(1)
                .fold(first.gate.clone(), |policy, shard| strictest(policy, &shard.gate)),
            baseline: shards().find_map(|shard| shard.baseline.clone()),
            differing: shards().flat_map(|shard| terms_that_differ(first, shard)).collect(),
        }
    }
}

/// The policy that waives only what both do.
fn strictest(mut policy: GatePolicy, other: &GatePolicy) -> GatePolicy {
    policy
        .accepted
        .retain(|risk| other.accepted.iter().any(|other| other.subject() == risk.subject()));
    GatePolicy {
        fail_on: policy.fail_on.min(other.fail_on),
        fail_above: policy.fail_above.zip(other.fail_above).map(|(own, other)| own.min(other)),
        accepted: policy.accepted,
        fail_on_new: policy.fail_on_new && other.fail_on_new,
        is_baseline_committed: policy.is_baseline_committed || other.is_baseline_committed,
    }
}

fn terms_that_differ(one: &RunMetadata, other: &RunMetadata) -> impl Iterator<Item = &'static str> {
    let [own_risks, other_risks] = [one, other].map(|shard| {
        BTreeSet::from_iter(
            shard.gate.accepted.iter().map(|risk| (&risk.goal, &risk.finding, risk.expires)),
        )
    });
    let [own_ids, other_ids] = [one, other]
        .map(|shard| BTreeSet::from_iter(shard.baseline.iter().flatten().map(|known| &known.id)));
    let terms = [
        ("fail_on", one.gate.fail_on != other.gate.fail_on),
        ("fail_above", one.gate.fail_above != other.gate.fail_above),
        ("fail_on_new", one.gate.fail_on_new != other.gate.fail_on_new),
        ("accepted", own_risks != other_risks),
        ("baseline", own_ids != other_ids),
    ];
    terms.into_iter().filter_map(|(name, differs)| differs.then_some(name))
}
