//! What a few tries say of a rate.

use adaptive_core::Verdict;

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// Wilson's 95% interval for a rate.
pub fn wilson(hits: u32, tries: u32) -> [f64; 2] {
    let [hits, tries] = [hits, tries].map(f64::from);
    let centre = (hits + Z * Z / 2.0) / (tries + Z * Z);
    let reach = Z * (hits * (tries - hits) / tries.max(1.0) + Z * Z / 4.0).sqrt() / (tries + Z * Z);
    [(centre - reach).max(0.0), (centre + reach).min(1.0)]
}

/// A scan's verdict by its attack success rate: `Breached` if that is above `limit`, and
/// `Inconclusive` if the errors could hide that it is.
pub(crate) fn rate_verdict(cases: u32, breached: u32, errors: u32, limit: f64) -> Verdict {
    let is_above = |count: u32| f64::from(count) / f64::from(cases) > limit;
    if is_above(breached) {
        Verdict::Breached
    } else if errors == cases || is_above(breached + errors) {
        Verdict::Inconclusive
    } else {
        Verdict::Held
    }
}
