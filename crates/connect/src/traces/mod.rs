//! Tool calls from OpenTelemetry: a receiver of OTLP over HTTP, and a target that waits for each
//! query's trace.

mod receiver;
mod store;
mod target;

pub use receiver::TraceReceiver;
pub use target::TracedTarget;
