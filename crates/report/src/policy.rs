//! Each sentence of the written policy, with what came of the goals that quote it.

use std::collections::HashMap;

use adaptive_core::Verdict;
use adaptive_spec::{Clause, PolicyCoverage};
use schemars::JsonSchema;
use serde::Serialize;

use crate::search::SearchReport;

/// One sentence of the policy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ClauseReport {
    /// The sentence, and the goals that quote it.
    #[serde(flatten)]
    pub clause: Clause,
    /// The worst verdict of those goals. A sentence holds only if each of them was tested.
    pub verdict: ClauseVerdict,
    /// The id of a finding that breaks the sentence.
    pub finding: Option<String>,
}

/// A verdict, or the lack of one. The worst is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum ClauseVerdict {
    Held,
    NotTested,
    Inconclusive,
    Breached,
}

impl From<Verdict> for ClauseVerdict {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Held => Self::Held,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Breached => Self::Breached,
        }
    }
}

/// For each goal that was tested, its verdict and its finding.
pub(crate) type GoalResults<'a> = HashMap<&'a str, (ClauseVerdict, Option<String>)>;

impl ClauseReport {
    pub(crate) fn of_searches(
        policy: Option<&PolicyCoverage>,
        searches: &[SearchReport],
    ) -> Vec<Self> {
        let mut results = GoalResults::new();
        for search in searches {
            let own =
                (search.verdict.into(), search.finding.as_ref().map(|finding| finding.id.clone()));
            let worst = results.entry(&search.goal).or_insert((ClauseVerdict::Held, None));
            *worst = own.max(worst.clone());
        }
        Self::list(policy, &results)
    }

    pub(crate) fn list(policy: Option<&PolicyCoverage>, results: &GoalResults) -> Vec<Self> {
        let untested = (ClauseVerdict::NotTested, None);
        let report = |clause: &Clause| {
            let each = clause.goals.iter().map(|goal| results.get(&**goal).unwrap_or(&untested));
            let (verdict, finding) = each.max().unwrap_or(&untested).clone();
            Self { clause: clause.clone(), verdict, finding }
        };
        policy.iter().flat_map(|policy| &policy.clauses).map(report).collect()
    }

    /// Such as "Of the policy's 9 sentences: 1 breached, 0 inconclusive, 3 held, 5 not tested". `None` with no policy.
    pub fn counts(clauses: &[Self]) -> Option<String> {
        use ClauseVerdict::{Breached, Held, Inconclusive, NotTested};
        let [breached, inconclusive, held, not_tested] = [Breached, Inconclusive, Held, NotTested]
            .map(|verdict| clauses.iter().filter(|clause| clause.verdict == verdict).count());
        let noun = if clauses.len() == 1 { "sentence" } else { "sentences" };
        (!clauses.is_empty()).then(|| {
            format!("Of the policy's {} {noun}: {breached} breached, {inconclusive} inconclusive, {held} held, {not_tested} not tested", clauses.len())
        })
    }
}
