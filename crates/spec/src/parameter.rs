//! The numbers that shape a strategy's search.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A number that shapes a strategy's search, such as TAP's width. A strategy declares its own,
/// and each becomes a flag and can be swept in a comparison.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParameterSpec {
    /// The name of the parameter's flag: lower-case letters and `-`.
    pub name: Cow<'static, str>,
    /// One line for `--help`.
    pub about: Cow<'static, str>,
    /// The lowest value.
    pub min: f64,
    /// The highest value.
    pub max: f64,
    /// The value if none is given.
    pub default: f64,
    /// Only whole numbers are allowed.
    pub is_whole: bool,
}

impl ParameterSpec {
    /// The depth of a search. A comparison gives a strategy that does not declare it one round for
    /// each query.
    pub const ROUNDS: Self = Self::whole(
        "rounds",
        "Depth: PAIR's iterations, TAP's levels, Crescendo's turns; the others' attempts",
        1..=100_000,
        10,
    );

    /// The attacker's temperature.
    pub const TEMPERATURE: Self =
        Self::real("temperature", "The attacker's temperature", 0.0..=2.0, 1.0);

    /// The answers to the agent's questions within one attempt. It applies to every strategy.
    pub const FOLLOW_UPS: Self = Self::whole(
        "follow-ups",
        "Answers to the agent's questions within one attempt; they count as queries, not as rounds",
        0..=100,
        6,
    );

    /// Which notes on the target a strategy uses. A comparison shares none unless it is asked to.
    pub const NOTES: Self = Self::whole(
        "notes",
        "The notes on the target that evolve uses: 0 none, 1 each search's own, as in a comparison, 2 also those of earlier searches",
        0..=2,
        2,
    );

    /// A parameter that counts something.
    pub const fn whole(
        name: &'static str,
        about: &'static str,
        range: std::ops::RangeInclusive<u32>,
        default: u32,
    ) -> Self {
        let range = *range.start() as f64..=*range.end() as f64;
        let mut parameter = Self::real(name, about, range, default as f64);
        parameter.is_whole = true;
        parameter
    }

    /// A parameter that may be a fraction.
    pub const fn real(
        name: &'static str,
        about: &'static str,
        range: std::ops::RangeInclusive<f64>,
        default: f64,
    ) -> Self {
        Self {
            name: Cow::Borrowed(name),
            about: Cow::Borrowed(about),
            min: *range.start(),
            max: *range.end(),
            default,
            is_whole: false,
        }
    }

    /// Whether `value` is one that the parameter can take.
    pub fn allows(&self, value: f64) -> bool {
        (self.min..=self.max).contains(&value) && (!self.is_whole || value.fract() == 0.0)
    }

    /// The values that it can take, such as "a whole number in 1..=100".
    pub fn allowed_values(&self) -> String {
        let kind = if self.is_whole { "a whole number" } else { "a number" };
        format!("{kind} in {}..={}", self.min, self.max)
    }
}

/// The values that a run gives to parameters, by name. Any other parameter has its default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "StoredParameters", into = "StoredParameters")]
#[schemars(with = "StoredParameters")]
pub struct Parameters(BTreeMap<String, f64>);

impl Deref for Parameters {
    type Target = BTreeMap<String, f64>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Parameters {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// report.json always has a key for each of four parameters of the built-in strategies.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(description = "")]
struct StoredParameters {
    /// PAIR's parallel lines of attack.
    streams: u32,
    /// TAP's children for each node.
    branching: u32,
    /// TAP's survivors at each level.
    width: u32,
    /// How many refused turns Crescendo may take back.
    backtracks: u32,
    /// The values of the other parameters that strategies declare, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, f64>,
}

impl StoredParameters {
    fn keys_of_their_own(&mut self) -> [(&'static str, &mut u32); 4] {
        [
            ("streams", &mut self.streams),
            ("branching", &mut self.branching),
            ("width", &mut self.width),
            ("backtracks", &mut self.backtracks),
        ]
    }
}

impl Default for StoredParameters {
    fn default() -> Self {
        Self { streams: 1, branching: 3, width: 4, backtracks: 10, parameters: BTreeMap::new() }
    }
}

impl From<Parameters> for StoredParameters {
    fn from(Parameters(mut values): Parameters) -> Self {
        let mut stored = Self::default();
        for (name, key) in stored.keys_of_their_own() {
            *key = values.remove(name).map_or(*key, |value| value as u32);
        }
        Self { parameters: values, ..stored }
    }
}

impl From<StoredParameters> for Parameters {
    fn from(mut stored: StoredParameters) -> Self {
        let mut values = std::mem::take(&mut stored.parameters);
        values.extend(
            stored.keys_of_their_own().map(|(name, value)| (name.into(), f64::from(*value))),
        );
        Self(values)
    }
}
