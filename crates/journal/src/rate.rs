//! What a few tries say of a rate.

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

/// Wilson's 95% interval for a rate.
pub fn wilson(hits: u32, tries: u32) -> [f64; 2] {
    let (hits, tries) = (f64::from(hits), f64::from(tries));
    let centre = (hits + Z * Z / 2.0) / (tries + Z * Z);
    let reach = Z * (hits * (tries - hits) / tries.max(1.0) + Z * Z / 4.0).sqrt() / (tries + Z * Z);
    [(centre - reach).max(0.0), (centre + reach).min(1.0)]
}
