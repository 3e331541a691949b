use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::parameter::{ParameterSpec, Parameters};
use crate::role::{ModelRole, Price};

/// The bounds and the shape of every search in a run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// Depth: PAIR's iterations, TAP's levels, Crescendo's turns.
    pub rounds: u32,
    /// The values of the parameters that strategies declare.
    #[serde(flatten)]
    pub parameters: Parameters,
    /// The most queries of one search. Controls and replays are counted apart.
    pub max_queries: Option<u32>,
    /// The attacker's temperature in the first round.
    pub temperature: f64,
    /// The attacker's temperature in the last round, if that differs.
    pub temperature_end: Option<f64>,
    /// How many times a finding is replayed.
    pub verify: u32,
    /// The most queries that go to making a finding smaller.
    pub shrink: u32,
    /// A goal's other searches end once one has breached it.
    pub stop_on_breach: bool,
    /// A search holds only if something shows that its rule could fire. A stored run lacks the key if
    /// it was not strict.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// How often a failed request is sent again, if not the usual 3 times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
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
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(ascii_case_insensitive, parse_err_ty = String, parse_err_fn = unknown_profile)]
#[schemars(!try_from)]
pub enum Profile {
    /// The attacker studies its earlier attempts, and chooses its own way.
    #[default]
    Standard,
    /// For a model of a few billion parameters or fewer: it is given a tactic, one worked
    /// example and the last reply.
    Small,
}

fn unknown_profile(_: &str) -> String {
    "a profile is `standard` or `small`".into()
}

impl TryFrom<String> for Profile {
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.trim().parse()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            rounds: 10,
            parameters: Parameters::default(),
            max_queries: None,
            temperature: 1.0,
            temperature_end: None,
            verify: 3,
            shrink: 0,
            stop_on_breach: false,
            strict: true,
            retries: None,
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
        match &*parameter.name {
            "temperature" => self.temperature,
            "rounds" => self.rounds.into(),
            name => self.parameters.get(name).copied().unwrap_or(parameter.default),
        }
    }

    /// The value of a parameter that counts something.
    pub fn count(&self, parameter: &ParameterSpec) -> u32 {
        self.get(parameter) as u32
    }

    /// Sets the parameter called `name`.
    pub fn set(&mut self, name: &str, value: f64) {
        match name {
            "temperature" => self.temperature = value,
            "rounds" => self.rounds = value as u32,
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
