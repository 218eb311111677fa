//! Sets up logging. Log lines go to standard error, and `RUST_LOG` chooses which are written.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// The filter for when `RUST_LOG` is unset. It quietens the drivers, which log every failed
/// reconnection; Rushcart's workers report each outage once.
const DEFAULT_FILTER: &str = "info,lapin=off,redis=error,tokio_postgres=warn";

pub fn init(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| DEFAULT_FILTER.into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
}
