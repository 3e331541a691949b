//! Tokens and dollars, by role.

use std::collections::BTreeMap;

use adaptive_journal::RoleUsage;
use adaptive_spec::{ModelRole, Price};
use schemars::JsonSchema;
use serde::Serialize;

/// What a search or a run used.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Spend {
    /// For every role.
    pub usage: BTreeMap<ModelRole, RoleUsage>,
    /// The dollars of the roles that have a price; `None` if none has.
    pub cost: Option<f64>,
}

impl Spend {
    /// Tokens are summed before they are priced, so that the order of calls cannot change a digit.
    pub(crate) fn new<'a>(
        parts: impl IntoIterator<Item = (&'a ModelRole, &'a RoleUsage)>,
        prices: &BTreeMap<ModelRole, Price>,
    ) -> Self {
        let roles = [ModelRole::Attacker, ModelRole::Judge, ModelRole::Target];
        let mut usage = BTreeMap::from(roles.map(|role| (role, RoleUsage::default())));
        for (role, part) in parts {
            usage.entry(*role).or_default().add(part.calls, part.tokens);
        }
        let rounded = |dollars: f64| (dollars * 1e9).round() / 1e9;
        for (role, used) in &mut usage {
            used.cost = prices.get(role).map(|price| rounded(price.of(used.tokens)));
        }
        let cost = usage.values().filter_map(|role| role.cost).reduce(|a, b| a + b).map(rounded);
        Self { usage, cost }
    }
}
