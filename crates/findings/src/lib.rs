//! From the verdicts of a run's searches to the decision on a release.
//!
//! [`RunResults`] gives each breach the id of its vulnerability, [`compare_with_baseline`] says what
//! became of the earlier ones, and [`gate`] says whether the run passes.
//!
//! This crate is internal to adaptive, and any release may change it.

mod baseline;
mod earlier_attacks;
mod gate;
mod grouping;
mod ids;
mod rate;
mod results;
mod retests;
mod stored;
mod terms;
#[cfg(test)]
mod testing;

pub use baseline::{
    BaselineStatus, BaselineVulnerability, Retest, compare_with_baseline, retests_of_replay,
};
pub use earlier_attacks::{EarlierAttack, read_earlier_attacks};
pub use gate::{
    AcceptedRisk, Gate, GateStatus, Item, RunGap, Standing, Subject, Waiver, gate, ledger, waiver,
};
pub use grouping::{VulnerabilityGroup, group_by_vulnerability};
pub use rate::wilson;
pub use results::{IdentifiedBreach, RunResults, Scope, SearchResult};
pub use stored::{has_finding_files, read_baseline, read_findings};
pub use terms::GateTerms;
