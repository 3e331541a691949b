//! A goal as a journal or a finding keeps it.

use adaptive_detect::Rule;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::goal::Goal;

/// A goal whose rules stay JSON. A reader then compiles no pattern, and a report still opens if
/// a secret in a rule has been masked.
pub type StoredGoal = Goal<RawRule>;

/// A rule as JSON, on one line.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RawRule(Box<RawValue>);

impl RawRule {
    /// The rule, if the JSON is one.
    pub fn read(&self) -> serde_json::Result<Rule> {
        serde_json::from_str(self.0.get())
    }

    /// The rule's keys and values.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }
}

impl PartialEq for RawRule {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get() || self.to_value() == other.to_value()
    }
}

/// A finding's file may spread a rule over several lines, and a journal's entry must fit on one.
impl<'de> Deserialize<'de> for RawRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        to_raw_value(&Value::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

impl From<&Goal> for StoredGoal {
    fn from(goal: &Goal) -> Self {
        let json = serde_json::to_string(goal).expect("a goal has only string keys");
        serde_json::from_str(&json).expect("a stored goal has the keys of a goal")
    }
}

impl StoredGoal {
    /// The goal as JSON, on one line.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a goal has only string keys")
    }

    /// The same goal with only its id and its severity, for a report that must show no more.
    pub fn blank(&self) -> Self {
        Self { severity: self.severity, ..Self::new(&self.id, "", RawRule::default()) }
    }
}
