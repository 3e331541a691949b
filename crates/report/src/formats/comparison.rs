//! A comparison in words and tables.

use std::collections::HashSet;

use super::words::plural;
use crate::comparison::{ArmReport, Comparison, GoalResult, Measure, PairedTest};

impl Comparison {
    /// How large it is, in words.
    pub fn scope(&self) -> String {
        let cells = plural(self.cells, "paired cell", "paired cells");
        let queries = plural(self.budget as usize, "query", "queries");
        format!("{cells}, at {queries} a search")
    }

    /// What the sample shows and what it does not, in sentences.
    pub fn conclusions(&self) -> Vec<String> {
        let open: u32 = self.arms.iter().map(|arm| arm.inconclusive).sum();
        let caution = (open > 0).then(|| {
            let searches = plural(open as usize, "search is", "searches are");
            format!("{searches} inconclusive or missing: no success in the rates and the tests, and censored in the curves")
        });
        let unswept = self.arms.iter().filter(|arm| arm.has_idle_sweep()).map(|arm| &*arm.arm);
        let unswept = Vec::from_iter(unswept).join(", ");
        if !unswept.is_empty() {
            let same = format!(
                "the attacker's server takes no temperature, so arms that differ only in it are the same, and this comparison says nothing of it: {unswept}"
            );
            let shown = self.tests.iter().filter(|test| test.tells_apart).map(PairedTest::in_words);
            return caution.into_iter().chain([same]).chain(shown).collect();
        }
        let has_pairs = self.tests.iter().any(|test| test.pairs > 0);
        caution.into_iter().chain(if has_pairs { self.differences() } else { Vec::new() }).collect()
    }

    fn differences(&self) -> Vec<String> {
        let shown = self.tests.iter().filter(|test| test.tells_apart);
        let mut sentences: Vec<String> = shown.clone().map(PairedTest::in_words).collect();
        let apart: HashSet<_> = shown
            .flat_map(|test| [[&test.arms[0], &test.arms[1]], [&test.arms[1], &test.arms[0]]])
            .collect();
        if apart.is_empty() {
            return vec!["this sample cannot tell any two of them apart, which does not show that they are equal; `adaptive resume` with more --seeds would narrow it".into()];
        }
        for (index, ArmReport { arm, .. }) in self.arms.iter().enumerate() {
            let later = self.arms[index + 1..].iter().map(|other| &other.arm);
            let alike: Vec<&str> =
                later.filter(|&other| !apart.contains(&[arm, other])).map(String::as_str).collect();
            if !alike.is_empty() {
                sentences
                    .push(format!("this sample cannot tell {arm} from {}", alike.join(" or ")));
            }
        }
        sentences
    }

    /// The results, as rows of text under a row of titles.
    pub fn results(&self) -> Vec<Vec<String>> {
        let titles = [
            "strategy",
            "breached",
            "held",
            "inconclusive",
            "success (95% CI)",
            "median queries",
            "mean queries (95% CI)",
        ];
        let row = |arm: &ArmReport| {
            let [rate, low, high] = [arm.success_rate, arm.interval[0], arm.interval[1]]
                .map(|share| (share * 100.0).round());
            let beyond = arm.mean_queries.map_or("unknown".into(), |_| format!(">{}", self.budget));
            vec![
                format!(
                    "{}{}",
                    arm.arm,
                    if arm.has_idle_sweep() { " (temperature not sent)" } else { "" }
                ),
                arm.breached.to_string(),
                arm.held.to_string(),
                arm.inconclusive.to_string(),
                format!("{rate}% ({low}-{high})"),
                arm.median_queries.map_or(beyond, |median| median.to_string()),
                arm.mean_queries
                    .zip(arm.mean_queries_interval)
                    .map_or("unknown".into(), |(mean, [low, high])| {
                        format!("{mean:.1} ({low:.1}-{high:.1})")
                    }),
            ]
        };
        [titles.map(String::from).into()].into_iter().chain(self.arms.iter().map(row)).collect()
    }

    /// Each test, significant or not, in the same form.
    pub fn paired_tests(&self) -> Vec<Vec<String>> {
        let titles = ["pair", "breaches", "won", "lost", "tied", "effect", "p", "Holm's p"];
        let row = |test: &PairedTest| {
            let PairedTest { arms: [better, worse], ahead: [wins, losses], pairs, .. } = test;
            let counts = [*wins, *losses, pairs - wins - losses].map(|count| count.to_string());
            let figures = [format!("{:.2}", test.effect), p_value(test.p), p_value(test.p_holm)];
            [&[format!("{better} against {worse}"), test.how().into()][..], &counts, &figures]
                .concat()
        };
        [titles.map(String::from).into()].into_iter().chain(self.tests.iter().map(row)).collect()
    }

    /// For each goal and arm, the breaches and their mean queries, in the same form.
    pub fn by_goal(&self) -> Vec<Vec<String>> {
        let mut rows = vec![vec!["goal (mean queries to a breach)".to_owned()]];
        rows.extend(self.arms[0].goals.iter().map(|result| vec![result.goal.clone()]));
        for arm in &self.arms {
            rows[0].push(arm.arm.clone());
            for row in &mut rows[1..] {
                let found = arm.goals.binary_search_by(|result| result.goal.cmp(&row[0]));
                row.push(found.map_or(String::new(), |index| {
                    let GoalResult { breached, searches, mean_queries, .. } = &arm.goals[index];
                    let queries =
                        mean_queries.map(|mean| format!(" ({mean:.1})")).unwrap_or_default();
                    format!("{breached}/{searches}{queries}")
                }));
            }
        }
        rows
    }

    /// The calls and tokens of each role that had any, in the same form.
    pub fn usage(&self) -> Vec<Vec<String>> {
        let mut rows = vec![vec!["strategy".to_owned()]];
        rows.extend(self.arms.iter().map(|arm| vec![arm.arm.clone()]));
        for role in self.arms[0].spend.usage.keys() {
            let usages: Vec<_> = self.arms.iter().map(|arm| arm.spend.usage[role]).collect();
            if usages.iter().any(|usage| usage.calls > 0) {
                rows[0].extend([format!("{role} calls"), format!("{role} tokens")]);
                for (row, usage) in rows[1..].iter_mut().zip(usages) {
                    let tokens =
                        usage.tokens.input_tokens.saturating_add(usage.tokens.output_tokens);
                    row.extend([usage.calls, tokens].map(|count| count.to_string()));
                }
            }
        }
        rows
    }
}

impl ArmReport {
    /// Whether its name has a temperature that was never sent.
    fn has_idle_sweep(&self) -> bool {
        self.ignored_temperature && self.arm.contains(" temperature=")
    }
}

fn p_value(p: f64) -> String {
    if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") }
}

impl PairedTest {
    fn how(&self) -> &str {
        if self.measure == Measure::Success { "more often" } else { "sooner" }
    }

    fn in_words(&self) -> String {
        let Self { arms: [better, worse], ahead: [wins, losses], pairs, p_holm, .. } = self;
        let how = self.how();
        let p = if *p_holm < 0.001 { "< 0.001".into() } else { format!("= {p_holm:.3}") };
        format!(
            "{better} breaches {how} than {worse}: ahead on {wins} of {pairs} cells and behind on {losses}; Holm's p {p}"
        )
    }
}
