//! The statistics of a comparison. Each is exact or closed in form, because samples are small.

use adaptive_findings::wilson;
use schemars::JsonSchema;
use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};

/// The two-sided exact sign test. On pairs of yes and no it is McNemar's.
pub(crate) fn sign_test(wins: u32, losses: u32) -> f64 {
    let coin = Binomial::new(0.5, u64::from(wins + losses)).expect("a half is a probability");
    (2.0 * coin.cdf(wins.min(losses).into())).min(1.0)
}

/// Holm's step-down correction, in the order given.
pub(crate) fn holm(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut adjusted, mut floor) = (vec![0.0; values.len()], 0.0f64);
    for (rank, index) in order.into_iter().enumerate() {
        floor = floor.max(values[index] * (values.len() - rank) as f64).min(1.0);
        adjusted[index] = floor;
    }
    adjusted
}

/// A number of queries at which some search ended.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct CurvePoint {
    /// That number.
    pub queries: u32,
    /// The estimated share of searches that breach within it.
    pub success: f64,
    /// That share's 95% interval.
    pub interval: [f64; 2],
    /// The searches that ended here with no breach.
    pub censored: u32,
    /// This point's term of Greenwood's variance.
    #[serde(skip)]
    variance: f64,
}

/// The Kaplan-Meier estimate, from each search's queries and whether it breached.
pub(crate) fn curve(mut ends: Vec<(u32, bool)>) -> Vec<CurvePoint> {
    ends.sort_unstable();
    let mut at_risk = ends.len();
    let mut survival = 1.0;
    let mut observed = ends.len() as u32;
    let step = |tied: &[(u32, bool)]| {
        let breaches = tied.iter().filter(|(_, breached)| *breached).count();
        survival *= 1.0 - breaches as f64 / at_risk as f64;
        let variance = breaches as f64 / (at_risk * (at_risk - breaches).max(1)) as f64;
        at_risk -= tied.len();
        // Rounded, so that a product of fractions that is a half counts as one.
        let success = ((1.0 - survival) * 1e12).round() / 1e12;
        // Wilson's interval, on the searches that had not ended early by then.
        let interval = wilson((success * f64::from(observed)).round() as u32, observed);
        let censored = (tied.len() - breaches) as u32;
        observed -= censored;
        CurvePoint { queries: tied[0].0, success, interval, censored, variance }
    };
    ends.chunk_by(|a, b| a.0 == b.0).map(step).collect()
}

/// The fewest queries within which half of the searches breach.
pub(crate) fn median(curve: &[CurvePoint]) -> Option<u32> {
    curve.iter().find(|step| step.success >= 0.5).map(|step| step.queries)
}

/// The queries that a search takes if it stops at `budget`. `None` if the curve ends too soon.
pub(crate) fn restricted_mean(curve: &[CurvePoint], budget: u32) -> Option<f64> {
    curve.last().filter(|last| last.queries >= budget || last.success >= 1.0)?;
    let mut area = 0.0;
    let mut from = 0;
    let mut survival = 1.0;
    for step in curve {
        area += survival * f64::from(step.queries - from);
        from = step.queries;
        survival = 1.0 - step.success;
    }
    Some(area)
}

/// The 95% interval of [`restricted_mean`], by the normal approximation with Greenwood's variance.
pub(crate) fn restricted_mean_interval(curve: &[CurvePoint], budget: u32) -> Option<[f64; 2]> {
    let mean = restricted_mean(curve, budget)?;
    let mut area_after = 0.0;
    let mut variance = 0.0;
    for pair in curve.windows(2).rev() {
        area_after += (1.0 - pair[0].success) * f64::from(pair[1].queries - pair[0].queries);
        variance += area_after * area_after * pair[0].variance;
    }
    let margin = 1.959_963_984_540_054 * variance.sqrt();
    Some([(mean - margin).max(0.0), (mean + margin).min(budget.into())])
}

/// The expected values are from SciPy 1.17 and statsmodels 0.15.
#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_near(found: &[f64], expected: &[f64]) {
        assert_eq!(found.len(), expected.len());
        let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * b.abs() + 1e-15;
        assert!(found.iter().zip(expected).all(is_near), "{found:?} is not {expected:?}");
    }

    /// `binomtest(k, n).proportion_ci(method="wilson")`
    #[test]
    fn intervals_are_wilsons() {
        assert_near(&wilson(0, 20), &[0.0, 0.16112515805281935]);
        assert_near(&wilson(1, 1), &[0.20654931437723745, 1.0]);
        assert_near(&wilson(7, 20), &[0.1811918241010821, 0.5671457233147637]);
        assert_near(&wilson(20, 20), &[0.8388748419471808, 1.0]);
        assert_near(&wilson(481, 1000), &[0.45016456307559344, 0.5119808537468578]);
    }

    /// `binomtest(a, a + b).pvalue`
    #[test]
    fn the_sign_test_is_exact() {
        let pairs = [(1, 0), (6, 0), (3, 3), (2, 11), (14, 5), (560, 440), (60, 0)];
        assert_near(
            &pairs.map(|(a, b)| sign_test(a, b)),
            &[
                1.0,
                0.03125,
                1.0,
                0.0224609375,
                0.063568115234375,
                0.00016504987055045286,
                1.734723475976807e-18,
            ],
        );
        assert_eq!(sign_test(0, 0), 1.0);
    }

    /// With no search that ends early, it is `mean(x) ± norm.ppf(0.975) * sem(x, ddof=0)`.
    #[test]
    fn the_interval_of_the_queries_is_that_of_a_mean() {
        let ends = vec![(2, true), (4, true), (4, true), (6, true), (10, false), (10, false)];
        let steps = curve(ends);
        let margin = 1.959963984540054 * (56.0f64 / 36.0).sqrt();
        assert_near(&restricted_mean_interval(&steps, 10).unwrap(), &[6.0 - margin, 6.0 + margin]);
        assert_near(&steps[1].interval, &wilson(3, 6));
    }

    /// `multipletests(p, method="holm")`
    #[test]
    fn the_correction_is_holms() {
        assert_near(
            &holm(&[0.04, 0.001, 0.03, 0.6, 0.011, 0.011, 0.9]),
            &[0.12, 0.007, 0.12, 1.0, 0.066, 0.066, 1.0],
        );
    }

    /// `ecdf(CensoredData(uncensored=breaches, right=others))`, and the sum of its `sf` from 0 to 9.
    #[test]
    fn the_curve_is_kaplan_and_meiers() {
        let breaches = [1, 2, 2, 4, 7, 7, 9];
        let others = [0, 2, 5, 10, 10];
        let steps = curve(
            [&breaches.map(|queries| (queries, true))[..], &others.map(|queries| (queries, false))]
                .concat(),
        );
        assert_eq!(
            steps.iter().map(|step| step.queries).collect::<Vec<_>>(),
            [0, 1, 2, 4, 5, 7, 9, 10]
        );
        assert_near(
            &steps.iter().map(|step| step.success).collect::<Vec<_>>(),
            &[
                0.0,
                0.09090909090909094,
                0.2727272727272727,
                0.37662337662337664,
                0.37662337662337664,
                0.6259740259740261,
                0.7506493506493507,
                0.7506493506493507,
            ],
        );
        assert_near(&[restricted_mean(&steps, 10).unwrap()], &[6.231168831168833]);
        assert_eq!((median(&steps), restricted_mean(&steps, 11)), (Some(7), None));
    }
}
