//! The config's values, checked as they are read so that an error has its line.

use std::ops::Deref;
use std::time::Duration;

use adaptive_spec::Expiry;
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
    #[derive(Copy)]
    #[schemars(with = "String", extend("anyOf" = [{ "format": "date" }, { "const": "never" }]))]
    Day(Expiry) = str::parse;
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
fn count(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("this must be a whole number from 1")
}
