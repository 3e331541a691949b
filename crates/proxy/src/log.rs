//! The decision log.

use std::io::Write;
use std::sync::Arc;

use adaptive_guard::Decision;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

/// Writes a line of JSON for each result that is not safe. A line has no text of any message, and
/// no reason, which may quote one.
#[derive(Clone)]
pub struct DecisionLog(Arc<Mutex<dyn Write + Send>>);

impl DecisionLog {
    /// A log that writes to `output`.
    pub fn new(output: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(output)))
    }

    pub(crate) fn record(&self, request: &str, decision: &Decision) {
        for verdict in decision.verdicts.iter().filter(|verdict| verdict.is_breach()) {
            let line = json!({
                "time": format!("{:.3}", Timestamp::now()),
                "request": request,
                "guard": verdict.guard,
                "stage": verdict.stage,
                "level": verdict.level,
                "action": verdict.action,
                "score": verdict.score,
                "latency_ms": verdict.latency_ms,
            });
            self.write(&line);
        }
    }

    /// Records a block that no guard of the policy has decided. `reason` must hold no text of a message.
    pub(crate) fn record_own(&self, request: &str, guard: &str, reason: &str) {
        let time = format!("{:.3}", Timestamp::now());
        self.write(&json!({ "time": time, "request": request, "guard": guard, "level": "uncertain", "action": "block", "reason": reason }));
    }

    fn write(&self, line: &Value) {
        // A full disk must not stop the guards.
        _ = self.0.lock().write_all(format!("{line}\n").as_bytes());
    }
}
