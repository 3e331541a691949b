//! `guard mcp`: JSON-RPC lines between an MCP client on this process's standard input and output,
//! and a server that it starts. rmcp is not used, because its types would drop unknown fields.

mod session;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use adaptive_guard::Guard;
use tokio::sync::mpsc;

use crate::log::DecisionLog;
use session::{Output, Session};

const MAX_LINE_BYTES: u64 = 32 << 20;
/// How long the server has to end by itself, once its input is closed.
const GRACE: Duration = Duration::from_secs(10);

/// The guards in front of one MCP server.
pub struct McpProxy(Session);

#[derive(Clone, Copy)]
enum Side {
    Client,
    Server,
}

impl McpProxy {
    /// A proxy for one session. Totals count over all of it.
    pub fn new(guard: Guard, log: DecisionLog) -> Self {
        Self(Session::new(guard, log))
    }

    /// Starts `server`, and relays until it has ended. `shutdown` ends it.
    pub async fn run(
        mut self,
        mut server: Command,
        shutdown: impl Future,
    ) -> io::Result<ExitStatus> {
        let mut child = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (sender, mut lines) = mpsc::channel(16);
        read_lines(io::stdin(), Side::Client, sender.clone());
        read_lines(child.stdout.take().expect("it is piped"), Side::Server, sender);
        let mut to_server = Some(write_lines(child.stdin.take().expect("it is piped")));
        let mut shutdown = std::pin::pin!(shutdown);
        let relayed = loop {
            let is_closing = to_server.is_none() && !self.0.awaits_answers();
            let next = tokio::select! {
                next = lines.recv() => next,
                () = tokio::time::sleep(GRACE), if is_closing => None,
                _ = &mut shutdown => None,
            };
            let outputs = match next {
                Some((Side::Client, Ok(Some(line)))) => self.0.hear_client(&line).await,
                Some((Side::Server, Ok(Some(line)))) => self.0.hear_server(&line).await,
                Some((Side::Client, Ok(None))) => {
                    to_server = None;
                    continue;
                }
                Some((Side::Server, Ok(None))) => break Ok(true),
                Some((_, Err(error))) => break Err(error),
                None => break Ok(false),
            };
            for output in outputs {
                match output {
                    Output::ToServer(line) => {
                        _ = to_server.as_ref().map(|server| server.send(line))
                    }
                    // A client that has gone closes this process's input too.
                    Output::ToClient(line) => _ = writeln!(io::stdout(), "{line}"),
                }
            }
        };
        drop(to_server);
        if !matches!(relayed, Ok(true)) {
            child.kill()?;
        }
        let status = child.wait();
        relayed.and(status)
    }
}

/// Sends each line of `input`, and then `None`.
fn read_lines(
    input: impl Read + Send + 'static,
    side: Side,
    lines: mpsc::Sender<(Side, io::Result<Option<String>>)>,
) {
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        loop {
            let mut line = Vec::new();
            let read = match input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
                Ok(0) => Ok(None),
                Ok(length) if length as u64 == MAX_LINE_BYTES => {
                    Err(io::Error::other("a message is larger than 32 MiB"))
                }
                read => read.map(|_| Some(String::from_utf8_lossy(&line).trim().to_owned())),
            };
            let is_last = !matches!(read, Ok(Some(_)));
            if lines.blocking_send((side, read)).is_err() || is_last {
                return;
            }
        }
    });
}

/// A server that is busy writing does not read, so writing to it must not hold up the reading.
fn write_lines(mut output: impl Write + Send + 'static) -> std::sync::mpsc::Sender<String> {
    let (sender, lines) = std::sync::mpsc::channel::<String>();
    std::thread::spawn(move || {
        for line in lines {
            if output.write_all((line + "\n").as_bytes()).is_err() {
                break;
            }
        }
    });
    sender
}
