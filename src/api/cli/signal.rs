//! The signals that ask a command to stop.

use tokio::signal::unix::{SignalKind, signal};

/// Completes on Ctrl-C or SIGTERM. Both are caught from this call on.
pub fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
