//! Reads the values that the config and the command line share.

use std::time::Duration;

/// A model's temperature.
pub fn temperature(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value| (0.0..=2.0).contains(value));
    value.ok_or("a temperature is a number from 0 to 2, such as 0.7")
}

/// A time such as 90s or 5m. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
    let value =
        humantime::parse_duration(text).or_else(|_| humantime::parse_duration(&format!("{text}s")));
    value
        .ok()
        .filter(|value| !value.is_zero() && *value <= YEAR)
        .ok_or("a time looks like 90s or 5m, and is at most a year")
}

/// An amount of money, with or without its `$`.
pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let value = text.trim().trim_start_matches('$').parse().ok();
    value
        .filter(|value| (0.0..1e12).contains(value))
        .ok_or("an amount is a number of dollars, such as 2.50")
}
