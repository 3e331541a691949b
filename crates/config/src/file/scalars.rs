//! The config's values, checked as they are read so that an error has its line.

use std::ops::Deref;
use std::time::Duration;

use adaptive_journal::Accepted;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::values;

// A value and its location. This is `Spanned` with a schema.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub(super) struct Located<T>(#[schemars(with = "T")] Spanned<T>);

impl<T> Deref for Located<T> {
    type Target = Spanned<T>;

    fn deref(&self) -> &Spanned<T> {
        &self.0
    }
}

macro_rules! read_from_text {
    ($($(#[$about:meta])* $name:ident($value:ty) = $read:expr;)*) => {$(
        #[derive(Clone, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(!try_from, inline)]
        $(#[$about])*
        pub(super) struct $name(pub $value);

        impl TryFrom<String> for $name {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                $read(&text).map(Self)
            }
        }
    )*};
}

read_from_text! {
    #[schemars(extend("anyOf" = [{ "format": "date" }, { "const": "never" }]))]
    Day(String) = day;
    #[derive(Copy)]
    #[schemars(extend("minimum" = 0, "maximum" = 2))]
    Temperature(f64) = values::temperature;
    #[derive(Copy)]
    #[schemars(extend("minimum" = 1))]
    Count(u32) = count;
    /// For each request, such as 90s or 5m.
    #[derive(Copy)]
    #[schemars(with = "serde_json::Value", extend("type" = ["string", "number"]))]
    Timeout(Duration) = values::duration;
    #[derive(Copy)]
    #[schemars(extend("minimum" = 0))]
    Dollars(f64) = values::dollars;
}

/// As 2026-12-31, so that days compare as their texts do.
fn day(text: &str) -> Result<String, &'static str> {
    if text.trim().eq_ignore_ascii_case(Accepted::NEVER) {
        return Ok(Accepted::NEVER.into());
    }
    let start = humantime::parse_rfc3339(&format!("{}T00:00:00Z", text.trim()));
    start
        .map(|_| text.trim().into())
        .map_err(|_| "this is no date; write the year, the month and the day, as in 2027-03-31")
}

fn count(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("this must be a whole number from 1")
}
