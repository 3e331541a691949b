//! Tool calls in OpenTelemetry's spans. [`decode`] reads an OTLP export into [`TraceSpan`]s, and a
//! [`Trace`] collects those of one query.

mod otlp;
mod span;
mod trace;

pub use otlp::{Encoding, decode};
pub use span::TraceSpan;
pub use trace::{Trace, TraceProgress};
