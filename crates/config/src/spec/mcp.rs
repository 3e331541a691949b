//! An MCP server whose tools a `chat` target has.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use adaptive_core::{Diagnostic, Environment};
use serde::{Deserialize, Serialize};

use super::endpoint::{EndpointSpec, Spans};
use super::http::AGENT_TIMEOUT;
use super::request::RequestSpec;
use crate::environment::Expander;

/// An MCP server, whose tools really run. docs/targets.md describes each field under its key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct McpSpec {
    /// For a server on standard input and output: the program and its arguments. No shell reads them.
    pub run: Vec<String>,
    /// More variables for that program. Their values may hold `${NAME}`.
    pub env: BTreeMap<String, String>,
    /// The folder that it is started in.
    #[serde(serialize_with = "crate::paths::lossy")]
    pub folder: PathBuf,
    /// For a server on streamable HTTP: its address and its headers.
    pub request: Option<RequestSpec>,
    /// The time-out of each request.
    pub timeout: Option<Duration>,
    /// Where it is written.
    #[serde(skip)]
    pub spans: Spans,
}

impl McpSpec {
    /// The time-out that is used.
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(AGENT_TIMEOUT)
    }

    /// The server's endpoint, if it is reached over HTTP.
    pub fn endpoint(&self, environment: &Environment) -> Result<Option<EndpointSpec>, Diagnostic> {
        let resolve = |request: &RequestSpec| {
            Ok(request.resolve(environment, self.timeout(), None)?.endpoint)
        };
        self.request.as_ref().map(resolve).transpose()
    }

    /// The variables of `env`, with their values filled in.
    pub fn variables(
        &self,
        environment: &Environment,
    ) -> Result<Vec<(String, String)>, Diagnostic> {
        let expand = |(name, value): (&String, &String)| {
            Ok((name.clone(), Expander::new(environment).expand(value, self.spans.of(""))?))
        };
        self.env.iter().map(expand).collect()
    }
}
