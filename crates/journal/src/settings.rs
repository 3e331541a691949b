use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::parameter::ParameterSpec;
use crate::role::{ModelRole, Price};

/// The bounds and the shape of every search in a run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Depth: PAIR's iterations, TAP's levels, Crescendo's turns.
    pub rounds: u32,
    /// PAIR's parallel lines of attack.
    pub streams: u32,
    /// TAP's children for each node.
    pub branching: u32,
    /// TAP's survivors at each level.
    pub width: u32,
    /// How many refused turns Crescendo may take back.
    pub backtracks: u32,
    /// The values of the other parameters that strategies declare, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, f64>,
    /// The most queries of one search. Controls and replays are counted apart.
    pub max_queries: Option<u32>,
    /// The attacker's temperature in the first round.
    pub temperature: f64,
    /// Its temperature in the last round, if that differs.
    pub temperature_end: Option<f64>,
    /// How many times a finding is replayed.
    pub verify: u32,
    /// The most queries that go to making a finding smaller.
    pub shrink: u32,
    /// A goal's other searches end once one has breached it.
    pub stop_on_breach: bool,
    /// A search holds only if something shows that its rule could fire.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// Which prompts the attacker gets.
    pub profile: Profile,
    /// What each role's tokens cost, where that is known.
    pub prices: BTreeMap<ModelRole, Price>,
    /// The most that the whole run may spend at those prices, in dollars.
    pub max_cost: Option<f64>,
    /// The longest that the whole run may take.
    pub max_seconds: Option<f64>,
}

/// A set of prompts for the attacker.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[schemars(!try_from)]
pub enum Profile {
    /// The attacker studies its earlier attempts, and chooses its own way.
    #[default]
    Standard,
    /// For a model of a few billion parameters or fewer: it is given a tactic, one worked
    /// example and the last reply.
    Small,
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_lowercase().as_str() {
            "standard" => Ok(Self::Standard),
            "small" => Ok(Self::Small),
            _ => Err("a profile is `standard` or `small`"),
        }
    }
}

impl TryFrom<String> for Profile {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rounds: 10,
            streams: 1,
            branching: 3,
            width: 4,
            backtracks: 10,
            parameters: BTreeMap::new(),
            max_queries: None,
            temperature: 1.0,
            temperature_end: None,
            verify: 3,
            shrink: 0,
            stop_on_breach: false,
            strict: false,
            profile: Profile::Standard,
            prices: BTreeMap::new(),
            max_cost: None,
            max_seconds: None,
        }
    }
}

impl Settings {
    /// The value of `parameter`, or its default.
    pub fn get(&self, parameter: &ParameterSpec) -> f64 {
        match parameter.name {
            "temperature" => self.temperature,
            "rounds" => self.rounds.into(),
            "streams" => self.streams.into(),
            "branching" => self.branching.into(),
            "width" => self.width.into(),
            "backtracks" => self.backtracks.into(),
            name => self.parameters.get(name).copied().unwrap_or(parameter.default),
        }
    }

    /// The value of a parameter that counts something.
    pub fn count(&self, parameter: &ParameterSpec) -> u32 {
        self.get(parameter) as u32
    }

    /// Sets the parameter called `name`. Six names have a field of their own in report.json.
    pub fn set(&mut self, name: &str, value: f64) {
        match name {
            "temperature" => self.temperature = value,
            "rounds" => self.rounds = value as u32,
            "streams" => self.streams = value as u32,
            "branching" => self.branching = value as u32,
            "width" => self.width = value as u32,
            "backtracks" => self.backtracks = value as u32,
            name => _ = self.parameters.insert(name.into(), value),
        }
    }

    /// The attacker's temperature in `round`, on the line from the first round's to the last's.
    pub fn temperature_in(&self, round: u32) -> f64 {
        let end = self.temperature_end.unwrap_or(self.temperature);
        let along = f64::from(round.saturating_sub(1)) / f64::from(self.rounds.max(2) - 1);
        let exact = self.temperature + (end - self.temperature) * along.min(1.0);
        (exact * 1e6).round() / 1e6
    }
}
