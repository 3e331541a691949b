//! `adaptive guard serve` and `adaptive guard mcp`.

use std::ffi::OsString;
use std::fs::File;
use std::process::Command;
use std::time::Duration;

use adaptive_core::Diagnostic;
use adaptive_guard::Guard;
use adaptive_proxy::{DecisionLog, McpProxy, Proxy};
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
    let cannot_listen = |error| {
        Diagnostic::new(format!("cannot listen at {listen}: {error}"))
            .hint("give --listen a free address, such as 127.0.0.1:8788")
    };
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
    arguments: &ProxyArguments,
) -> Result<Exit, Error> {
    let mut server = Command::new(&words[0]);
    server.args(&words[1..]);
    let status = McpProxy::new(guard, log(arguments)?).run(server, stop_signal()?).await.map_err(
        |error| {
            Diagnostic::new(format!("cannot guard `{}`: {error}", words[0].display()))
                .hint("write the server's command after --, as you would run it")
        },
    )?;
    if let Some(code) = status.code().filter(|code| *code != 0) {
        to_stderr(&format!("The MCP server ended with the exit status {code}."));
        return Ok(Exit::Inconclusive);
    }
    Ok(Exit::Success)
}

fn log(arguments: &ProxyArguments) -> Result<DecisionLog, Diagnostic> {
    let Some(path) = &arguments.log else { return Ok(DecisionLog::new(std::io::stderr())) };
    let file = File::options().create(true).append(true).open(path);
    file.map(DecisionLog::new)
        .map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", path.display())))
}
