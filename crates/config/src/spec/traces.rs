//! Where an agent's spans are received.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use adaptive_core::{Diagnostic, Environment};
use serde::{Deserialize, Serialize};

use super::endpoint::Spans;
use crate::environment::Expander;

/// The receiver of an agent's OpenTelemetry spans. docs/deployments.md describes each field under its key.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct TracesSpec {
    /// An address, or a port on loopback. It may hold `${NAME}`.
    pub listen: String,
    /// The longest wait for a query's spans, after its reply.
    pub timeout: Duration,
    /// The longest gap between two batches of one trace.
    pub settle: Duration,
    /// Where its keys are written.
    #[serde(skip)]
    pub spans: Spans,
}

/// The OpenTelemetry SDKs export every 5 seconds.
impl Default for TracesSpec {
    fn default() -> Self {
        let timeout = Duration::from_secs(15);
        let settle = Duration::from_secs(6);
        Self { listen: "127.0.0.1:4318".into(), timeout, settle, spans: Spans::default() }
    }
}

impl TracesSpec {
    /// The address to listen at.
    pub fn address(&self, environment: &Environment) -> Result<SocketAddr, Diagnostic> {
        let written =
            Expander::new(environment).expand(self.listen.trim(), self.spans.of("listen"))?;
        let written = written.trim_start_matches("http://").split('/').next().unwrap_or_default();
        let on_loopback = written
            .trim_start_matches(':')
            .parse()
            .ok()
            .map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
        let named = || written.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6);
        on_loopback.or_else(named).ok_or_else(|| {
            self.spans
                .error("listen", "`listen` is not an address")
                .hint("write it like 127.0.0.1:4318, or only the port")
        })
    }
}
