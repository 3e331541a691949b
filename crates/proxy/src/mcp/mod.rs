//! `guard mcp`: JSON-RPC lines between an MCP client on this process's standard input and output,
//! and a server. rmcp is not used, because its types would drop unknown fields.

mod lines;
mod message;
mod pins;
pub(crate) mod session;

use std::io::{self, Read, Write};
use std::time::Duration;

use adaptive_core::Diagnostic;
use adaptive_guard::Guard;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::log::DecisionLog;
use lines::{Side, read_lines, write_lines};
pub use pins::ToolPins;
use session::{Output, Session};

/// How long the server may be silent once the client has gone, with no call open and with one.
const GRACE: Duration = Duration::from_secs(10);
const GRACE_FOR_ANSWERS: Duration = Duration::from_secs(60);
/// A server that has ended may have left its output open in a child of its own.
const POLL: Duration = Duration::from_millis(500);

/// The guards in front of one MCP server.
pub struct McpProxy(Session);

/// How a session ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum McpEnding {
    /// The proxy was told to stop, or the server has outstayed its client.
    Stopped,
    /// The server has ended, or has closed its output.
    ServerLeft {
        /// The requests that the proxy had to answer in its place.
        unanswered: usize,
        /// The client had closed its side first.
        has_client_left: bool,
    },
}

impl McpProxy {
    /// A proxy for one session. Totals count over all of it.
    pub fn new(guard: Guard, log: DecisionLog, pins: Option<ToolPins>) -> Result<Self, Diagnostic> {
        guard.check_fits_mcp()?;
        Ok(Self(Session::new(guard, log, pins)))
    }

    /// Relays between the client and the server's `input` and `output`. Every request gets an answer.
    pub async fn run(
        mut self,
        input: impl Write + Send + 'static,
        output: impl Read + Send + 'static,
        mut server_has_ended: impl FnMut() -> bool,
        shutdown: impl Future,
    ) -> Result<McpEnding, Diagnostic> {
        let (sender, mut lines) = mpsc::channel(4);
        read_lines(io::stdin(), Side::Client, sender.clone());
        read_lines(output, Side::Server, sender);
        let mut to_server = Some(write_lines(input));
        let mut shutdown = std::pin::pin!(shutdown);
        let mut last_heard = Instant::now();
        let is_stopped = loop {
            let grace = if self.0.awaits_answers() { GRACE_FOR_ANSWERS } else { GRACE };
            let next = tokio::select! {
                _ = &mut shutdown => break true,
                next = tokio::time::timeout(POLL, lines.recv()) => next,
            };
            let outputs = match next {
                Err(_) if server_has_ended() => break false,
                Err(_) if to_server.is_none() && last_heard.elapsed() > grace => break true,
                Err(_) => continue,
                Ok(None | Some((Side::Server, None))) => break false,
                Ok(Some((Side::Client, None))) => {
                    to_server = None;
                    Vec::new()
                }
                Ok(Some((Side::Client, Some(line)))) => self.0.hear_client(&line).await,
                Ok(Some((Side::Server, Some(line)))) => self.0.hear_server(&line).await?,
            };
            last_heard = Instant::now();
            for output in outputs {
                match output {
                    Output::ToServer(line) => {
                        _ = to_server.as_ref().map(|server| server.send(line))
                    }
                    Output::ToClient(line) => to_client(&line),
                }
            }
        };
        let errors = self.0.give_up();
        for error in &errors {
            to_client(error);
        }
        Ok(if is_stopped {
            McpEnding::Stopped
        } else {
            McpEnding::ServerLeft { unanswered: errors.len(), has_client_left: to_server.is_none() }
        })
    }
}

/// A client that has gone closes this process's input too, so an error here needs no handling.
fn to_client(message: &str) {
    _ = io::stdout().write_all(lines::framed(message).as_bytes());
}
