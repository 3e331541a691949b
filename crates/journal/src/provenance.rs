//! What was tested, when and how, for whoever signs a release on the report.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The system under test, as its owner names it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "system")]
pub struct System {
    /// Such as "Help desk".
    pub name: Option<String>,
    /// Such as a commit or a release's number.
    pub version: Option<String>,
    /// Such as "staging".
    pub environment: Option<String>,
}

/// How a run was started.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunOrigin {
    /// When, in UTC, such as 2026-12-31T09:30:00Z.
    #[schemars(with = "String")]
    pub started: Timestamp,
    /// The command line with its keys hidden, or an empty text if a program started the run.
    pub command: String,
    /// The version of adaptive.
    pub tool_version: String,
    /// The SHA-256 of the config's text, if there is a config.
    pub config_digest: Option<String>,
}

impl RunOrigin {
    /// A run that starts now.
    pub fn now(command: String, config_digest: Option<String>) -> Self {
        Self {
            started: now(),
            command,
            tool_version: env!("CARGO_PKG_VERSION").into(),
            config_digest,
        }
    }

    /// The seconds from its start to `time`.
    pub fn seconds_until(&self, time: Timestamp) -> u64 {
        (time.as_second() - self.started.as_second()).try_into().unwrap_or(0)
    }
}

/// What leads to a reply in the agent's own logs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogKeys {
    /// When the reply came, in UTC.
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// The server's id for the conversation, or else the one that it was sent.
    pub session: String,
    /// The id of its trace, if traces are read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
}

impl LogKeys {
    /// For a reply that has just come.
    pub fn now(session: String, trace_id: Option<String>) -> Self {
        Self { time: now(), session, trace_id }
    }
}

/// To the second.
pub(crate) fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}
