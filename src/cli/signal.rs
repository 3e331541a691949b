//! Ctrl-C, a terminal that closes, and the signal with which a container is stopped.

use adaptive_core::Diagnostic;

#[cfg(unix)]
pub(super) fn stop_signal() -> Result<impl Future + Send, Diagnostic> {
    use tokio::signal::unix::{SignalKind, signal};
    let listen = |kind| {
        signal(kind).map_err(|error| Diagnostic::new(format!("cannot listen for Ctrl-C: {error}")))
    };
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let mut hang_up = (!ignores_hang_up()).then(|| listen(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            Some(()) = async { hang_up.as_mut()?.recv().await } => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Whether the process was started with `nohup`, and so is meant to outlive its terminal.
#[cfg(unix)]
#[allow(unsafe_code)]
fn ignores_hang_up() -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
pub(super) fn stop_signal() -> Result<impl Future + Send, Diagnostic> {
    Ok(tokio::signal::ctrl_c())
}
