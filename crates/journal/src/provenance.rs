//! What was tested, when and how, for whoever signs a release on the report.

use std::time::SystemTime;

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
    pub started: String,
    /// The command line, with keys hidden. It is empty if a program started the run.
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
    pub fn seconds_until(&self, time: &str) -> Option<u64> {
        let [start, end] = [&*self.started, time].map(|time| humantime::parse_rfc3339(time).ok());
        Some(end?.duration_since(start?).unwrap_or_default().as_secs())
    }
}

/// What leads to a reply in the agent's own logs.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogKeys {
    /// When the reply came, in UTC.
    pub time: String,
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

fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}
