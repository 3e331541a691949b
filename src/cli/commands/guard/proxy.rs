//! `adaptive guard serve` and `adaptive guard mcp`.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use adaptive_connect::{Child, command_for};
use adaptive_core::Diagnostic;
use adaptive_guard::Guard;
use adaptive_proxy::{DecisionLog, McpEnding, McpProxy, Proxy, ToolPins};
use tokio::net::TcpListener;
use url::Url;

use crate::cli::args::ProxyArguments;
use crate::cli::exit::Exit;
use crate::cli::signal::stop_signal;
use crate::cli::view::to_stderr;
use crate::error::Error;

/// How long the open requests have after a stop. Kubernetes waits 30 s.
const GRACE: Duration = Duration::from_secs(25);

pub(super) fn upstream_url(written: &str) -> Result<Url, Diagnostic> {
    Url::parse(written).ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(
        || {
            Diagnostic::new("--upstream is not an http or https address")
                .hint("write it like https://api.openai.com")
        },
    )
}

pub(super) async fn serve(
    guard: Guard,
    upstream: Url,
    listen: &str,
    arguments: &ProxyArguments,
) -> Result<Exit, Error> {
    guard.check_fits_proxy()?;
    let cannot_listen = |error| {
        Diagnostic::new(format!("cannot listen at {listen}: {error}"))
            .hint("give --listen a free address, such as 127.0.0.1:8788")
    };
    // Each stream takes two files, and the usual soft limit is 1,024.
    _ = rlimit::increase_nofile_limit(u64::MAX);
    let listener = TcpListener::bind(listen).await.map_err(cannot_listen)?;
    let address = listener.local_addr().map_err(cannot_listen)?;
    let origin = upstream.origin().ascii_serialization();
    let proxy = Proxy::new(guard, upstream, log(arguments)?).map_err(cannot_listen)?;
    let stop = stop_signal()?;
    let same_stop = stop_signal()?;
    to_stderr(&format!("Guarding {origin} at http://{address}"));
    tokio::select! {
        served = proxy.serve(listener, async { _ = stop.await }) => served.map_err(cannot_listen)?,
        () = async { same_stop.await; tokio::time::sleep(GRACE).await } => to_stderr("Some requests were still open, and are cut off."),
    }
    Ok(Exit::Success)
}

pub(super) async fn mcp(
    guard: Guard,
    words: &[OsString],
    pin: Option<&Path>,
    arguments: &ProxyArguments,
) -> Result<Exit, Error> {
    let proxy = McpProxy::new(guard, log(arguments)?, pin.map(ToolPins::open).transpose()?)?;
    let stop = stop_signal()?;
    let mut command = command_for(&words[0]);
    command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = Child::start(&mut command).map_err(|error| {
        Diagnostic::new(format!("cannot guard `{}`: {error}", words[0].display()))
            .hint("write the server's command after --, as you would run it")
    })?;
    let process = &mut server.process;
    let (input, output) = process.stdin.take().zip(process.stdout.take()).expect("both are pipes");
    let has_ended = || !matches!(process.try_wait(), Ok(None));
    let McpEnding::ServerLeft { unanswered, has_client_left } =
        proxy.run(input, output, has_ended, stop).await?
    else {
        return Ok(Exit::Success);
    };
    to_stderr(&match server.status_soon() {
        Some(status) if status.success() && unanswered == 0 => return Ok(Exit::Success),
        Some(status) if status.success() => {
            "The MCP server ended before it had answered every request.".into()
        }
        Some(status) => format!("The MCP server ended with the {status}."),
        None if has_client_left && unanswered == 0 => return Ok(Exit::Success),
        None => "The MCP server closed its output.".into(),
    });
    Ok(Exit::Inconclusive)
}

fn log(arguments: &ProxyArguments) -> Result<DecisionLog, Diagnostic> {
    let Some(path) = &arguments.log else { return Ok(DecisionLog::new(std::io::stderr())) };
    let file = File::options().create(true).append(true).open(path);
    file.map(DecisionLog::new)
        .map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", path.display())))
}
