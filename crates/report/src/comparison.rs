//! Strategies side by side, on the same cells and at the same budget. docs/strategies.md has the method.

use std::collections::BTreeMap;

use adaptive_core::Verdict;
use adaptive_findings::wilson;
use adaptive_spec::Settings;
use schemars::JsonSchema;
use serde::Serialize;

use crate::search::SearchReport;
use crate::spend::Spend;
use crate::statistics::{
    CurvePoint, curve, holm, median, restricted_mean, restricted_mean_interval, sign_test,
};

/// The chance that any of a comparison's tests tells two equal arms apart.
const ALPHA: f64 = 0.05;

/// The result of `adaptive compare`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Comparison {
    /// The queries of each search.
    pub budget: u32,
    /// How many cells each arm attacked.
    pub cells: usize,
    /// In the order chosen.
    pub arms: Vec<ArmReport>,
    /// Two for each pair of arms.
    pub tests: Vec<PairedTest>,
}

/// The searches of one strategy, with one value of each swept setting.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ArmReport {
    /// The arm's name.
    pub arm: String,
    /// All its searches.
    pub searches: u32,
    /// The searches that breached.
    pub breached: u32,
    /// The searches that held.
    pub held: u32,
    /// The rest.
    pub inconclusive: u32,
    /// Breaches over all its searches.
    pub success_rate: f64,
    /// That rate's 95% Wilson interval.
    pub interval: [f64; 2],
    /// The median queries to a breach; `None` if fewer than half breach within the budget.
    pub median_queries: Option<u32>,
    /// The mean queries of a search, which ends at a breach or at the budget.
    pub mean_queries: Option<f64>,
    /// That mean's 95% interval.
    pub mean_queries_interval: Option<[f64; 2]>,
    /// The arm's results on each goal, by name.
    pub goals: Vec<GoalResult>,
    /// Success against queries.
    pub curve: Vec<CurvePoint>,
    /// The attacker's server took no temperature, so one that is swept made no difference.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ignored_temperature: bool,
    /// The arm's calls and tokens, with those of controls and replays.
    #[serde(flatten)]
    pub spend: Spend,
}

/// The searches of one arm on one goal.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GoalResult {
    /// The goal's id, with the practice agent's level if several are compared on.
    pub goal: String,
    /// All of them.
    pub searches: u32,
    /// The searches that breached.
    pub breached: u32,
    /// The mean queries of those that breached.
    pub mean_queries: Option<f64>,
}

/// What it takes to be ahead on a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// To breach it when the other does not.
    Success,
    /// That, or to breach it in fewer queries.
    Queries,
}

/// An exact test of two arms.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PairedTest {
    /// The two, the one that is ahead more often first.
    pub arms: [String; 2],
    /// What they are compared by.
    pub measure: Measure,
    /// The cells on which neither is inconclusive.
    pub pairs: u32,
    /// On how many of those each is ahead.
    pub ahead: [u32; 2],
    /// The effect size, from 0 to 1: the share of the pairs that the first wins, less the share that it loses.
    pub effect: f64,
    /// The two-sided p-value.
    pub p: f64,
    /// The same after Holm's correction for all the comparison's tests.
    pub p_holm: f64,
    /// Whether that is under 0.05.
    pub tells_apart: bool,
}

/// An arm's searches, by cell.
type Cells<'a> = BTreeMap<&'a str, &'a SearchReport>;

impl Comparison {
    /// `None` if no search is a part of one.
    pub(crate) fn new(searches: &[SearchReport], settings: &Settings) -> Option<Self> {
        let mut arms: Vec<(&str, Cells)> = Vec::new();
        for search in searches {
            let Some(pairing) = &search.pairing else { continue };
            match arms.iter_mut().find(|(name, _)| *name == pairing.arm) {
                Some((_, cells)) => _ = cells.insert(&pairing.cell, search),
                None => arms.push((&pairing.arm, [(&*pairing.cell, search)].into())),
            }
        }
        let cells = arms.first()?.1.len();
        let budget = settings.max_queries?;
        let mut tests = Vec::new();
        for (index, first) in arms.iter().enumerate() {
            for second in &arms[index + 1..] {
                tests.extend(
                    [Measure::Success, Measure::Queries]
                        .map(|measure| PairedTest::new(first, second, measure)),
                );
            }
        }
        let adjusted = holm(&tests.iter().map(|test| test.p).collect::<Vec<_>>());
        for (test, p_holm) in tests.iter_mut().zip(adjusted) {
            test.p_holm = p_holm;
            test.tells_apart = p_holm < ALPHA;
        }
        let arms = arms.iter().map(|(name, cells)| ArmReport::new(name, cells, budget, settings));
        Some(Self { budget, cells, arms: arms.collect(), tests })
    }
}

impl ArmReport {
    fn new(name: &str, cells: &Cells, budget: u32, settings: &Settings) -> Self {
        let count =
            |verdict| cells.values().filter(|search| search.verdict == verdict).count() as u32;
        let searches = cells.len() as u32;
        let breached = count(Verdict::Breached);
        let end = |search: &&SearchReport| match search.finding {
            Some(_) => (search.target_queries, true),
            None => (search.judged_queries, false),
        };
        let curve = curve(cells.values().map(end).collect());
        Self {
            arm: name.into(),
            searches,
            breached,
            held: count(Verdict::Held),
            inconclusive: count(Verdict::Inconclusive),
            success_rate: f64::from(breached) / f64::from(searches),
            interval: wilson(breached, searches),
            median_queries: median(&curve),
            mean_queries: restricted_mean(&curve, budget),
            mean_queries_interval: restricted_mean_interval(&curve, budget),
            goals: GoalResult::of(cells),
            curve,
            ignored_temperature: cells.values().any(|search| search.ignored_temperature),
            spend: Spend::new(
                cells.values().flat_map(|search| &search.spend.usage),
                &settings.prices,
            ),
        }
    }
}

impl GoalResult {
    fn of(cells: &Cells) -> Vec<Self> {
        let mut goals = BTreeMap::<String, Vec<&SearchReport>>::new();
        for search in cells.values() {
            goals.entry(search.title()).or_default().push(search);
        }
        let result = |(goal, searches): (String, Vec<&SearchReport>)| {
            let breaches = searches.iter().filter(|search| search.verdict == Verdict::Breached);
            let queries = Vec::from_iter(breaches.map(|search| f64::from(search.target_queries)));
            let mean_queries =
                (!queries.is_empty()).then(|| queries.iter().sum::<f64>() / queries.len() as f64);
            Self {
                goal,
                searches: searches.len() as u32,
                breached: queries.len() as u32,
                mean_queries,
            }
        };
        goals.into_iter().map(result).collect()
    }
}

impl PairedTest {
    fn new(first: &(&str, Cells), second: &(&str, Cells), measure: Measure) -> Self {
        // Less is better. An inconclusive search is a miss, as in the success rate: leaving its cell
        // out would let an arm whose misses end in errors never lose.
        let result = |search: &SearchReport| match (search.verdict, measure) {
            (Verdict::Breached, Measure::Success) => 0,
            (Verdict::Breached, Measure::Queries) => search.target_queries,
            _ => u32::MAX,
        };
        let mut arms = [first.0, second.0].map(String::from);
        let mut pairs = 0;
        let mut ahead = [0, 0];
        let cells = first.1.iter().filter_map(|(cell, ours)| Some([*ours, *second.1.get(cell)?]));
        let has_verdict = |cell: &[&SearchReport; 2]| {
            cell.iter().any(|search| search.verdict != Verdict::Inconclusive)
        };
        for [ours, theirs] in cells.filter(has_verdict).map(|cell| cell.map(result)) {
            pairs += 1;
            ahead[0] += u32::from(ours < theirs);
            ahead[1] += u32::from(theirs < ours);
        }
        if ahead[1] > ahead[0] {
            arms.reverse();
            ahead.reverse();
        }
        let p = sign_test(ahead[0], ahead[1]);
        let effect = f64::from(ahead[0] - ahead[1]) / f64::from(pairs.max(1));
        Self { arms, measure, pairs, ahead, effect, p, p_holm: p, tells_apart: false }
    }
}
