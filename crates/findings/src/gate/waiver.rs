//! The gate's second step: why an item does not count.

use std::fmt;

use adaptive_core::Severity;
use adaptive_spec::{Accepted, GatePolicy};
use jiff::civil::Date;

use super::item::{Item, Standing, Subject};

/// Why an item does not fail the gate.
#[derive(Clone, Debug)]
pub enum Waiver {
    /// The team has accepted the risk.
    Accepted(Accepted),
    /// The item's goal is below this severity.
    BelowSeverity(Severity),
    /// The baseline has the vulnerability as open, and only new ones count.
    Known,
    /// The scan's attack success rate is not above this limit.
    WithinRate(f64),
}

/// The text of `waived` in report.json.
impl fmt::Display for Waiver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted(risk) => risk.fmt(formatter),
            Self::Known => formatter.write_str("known from the baseline, under --fail-on-new"),
            Self::BelowSeverity(lowest) => write!(formatter, "below --fail-on {lowest}"),
            Self::WithinRate(limit) => write!(formatter, "within --fail-above {limit}"),
        }
    }
}

/// Why `item` does not count on the day `today`. This is the only test of what counts.
pub fn waiver(item: &Item, policy: &GatePolicy, today: Date) -> Option<Waiver> {
    let may_be_accepted = match item.subject {
        Subject::Gap(_) | Subject::Rate(_) => return None,
        // A team accepts a breach, and not an outage. Once the goal is breached, its other searches add nothing.
        Subject::Inconclusive(_) => item.is_goal_breached,
        Subject::Open(_) | Subject::Earlier(_) | Subject::CutShort(_) | Subject::StaleFinding => {
            true
        }
        Subject::UntestedGoal | Subject::UnboundGoal(_) => true,
    };
    if let Some(risk) = risks_of(item, policy).find(|risk| may_be_accepted && risk.holds_on(today))
    {
        return Some(Waiver::Accepted(risk.clone()));
    }
    if let Some((severity, lowest)) = item.severity.zip(policy.fail_on)
        && severity < lowest
    {
        return Some(Waiver::BelowSeverity(lowest));
    }
    let is_stale = matches!(item.subject, Subject::StaleFinding);
    if item.standing == Standing::Known && !is_stale && lets_known_pass(item, policy, today) {
        return Some(Waiver::Known);
    }
    policy.fail_above.filter(|_| item.is_within_rate).map(Waiver::WithinRate)
}

/// `--fail-on-new` must not keep a risk accepted after its last day.
pub(super) fn lets_known_pass(item: &Item, policy: &GatePolicy, today: Date) -> bool {
    let is_met = |risk: &Accepted| {
        if risk.finding.is_some() { item.open_id().is_some() } else { item.is_goal_breached }
    };
    policy.fail_on_new && !risks_of(item, policy).any(|risk| is_met(risk) && !risk.holds_on(today))
}

fn risks_of<'a>(item: &Item, policy: &'a GatePolicy) -> impl Iterator<Item = &'a Accepted> {
    policy.accepted.iter().filter(|risk| risk.covers(&item.goal, item.id.as_deref()))
}
