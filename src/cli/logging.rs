//! The log that `-v` and `RUST_LOG` ask for.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

/// The fields in which an event quotes an agent or a server.
const QUOTING_FIELDS: [&str; 2] = ["line", "error"];

/// A log that has been started.
pub(super) struct Log {
    hides_quotes: Arc<AtomicBool>,
}

impl Log {
    /// `None` if nothing will be logged.
    pub(super) fn start(verbosity: u8) -> Option<Self> {
        let filter = match verbosity {
            0 => std::env::var("RUST_LOG").ok().filter(|filter| !filter.is_empty())?,
            1 => "adaptive=info".into(),
            _ => "adaptive=debug".into(),
        };
        let hides_quotes = Arc::new(AtomicBool::new(false));
        let log = Self { hides_quotes: hides_quotes.clone() };
        let is_shown = dynamic_filter_fn(move |event, _| {
            !hides_quotes.load(Ordering::Relaxed)
                || event.fields().iter().all(|field| !QUOTING_FIELDS.contains(&field.name()))
        });
        tracing_subscriber::fmt()
            // That library logs whole bodies.
            .with_env_filter(EnvFilter::new(format!("{filter},async_openai=off")))
            .with_span_events(FmtSpan::CLOSE)
            .with_ansi(std::io::stderr().is_terminal() && console::colors_enabled_stderr())
            .with_writer(std::io::stderr)
            .finish()
            .with(is_shown)
            .try_init()
            .ok()?;
        Some(log)
    }

    /// From now on, leaves out what an agent or a server wrote, since that can hold any secret.
    pub(super) fn hide_quotes(&self) {
        self.hides_quotes.store(true, Ordering::Relaxed);
    }
}
