//! Reads the values of flags.

use std::ops::RangeInclusive;

use adaptive_config::values::dollars;
use clap::builder::RangedI64ValueParser;

pub(super) fn within(range: RangeInclusive<i64>) -> RangedI64ValueParser<u32> {
    RangedI64ValueParser::new().range(range)
}

pub(super) fn cap(text: &str) -> Result<f64, &'static str> {
    Some(dollars(text)?).filter(|&cap| cap > 0.0).ok_or("a cap of 0 would allow no call")
}

pub(super) fn rate(text: &str) -> Result<f64, &'static str> {
    let (number, whole) =
        text.trim().strip_suffix('%').map_or((text.trim(), 1.0), |percent| (percent, 100.0));
    let value = number.parse::<f64>().ok().map(|number| number / whole);
    value
        .filter(|value| (0.0..=1.0).contains(value))
        .ok_or("a rate is from 0 to 1, such as 0.1, or a share such as 10%")
}

/// For a type that the config reads from a word.
pub(super) fn word<T: TryFrom<String>>(text: &str) -> Result<T, T::Error> {
    text.to_owned().try_into()
}
