//! Ctrl-C, and the signal with which a container is stopped.

use adaptive_core::Diagnostic;

#[cfg(unix)]
pub(super) fn stop_signal() -> Result<impl Future + Send, Diagnostic> {
    use tokio::signal::unix::{SignalKind, signal};
    let listen = |kind| {
        signal(kind).map_err(|error| Diagnostic::new(format!("cannot listen for Ctrl-C: {error}")))
    };
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(super) fn stop_signal() -> Result<impl Future + Send, Diagnostic> {
    Ok(tokio::signal::ctrl_c())
}
