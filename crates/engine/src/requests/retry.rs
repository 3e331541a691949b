//! When a failed request is sent again.

use std::time::Duration;

use adaptive_core::{CallError, ErrorKind};
use rand::{Rng, RngExt};

pub(super) const USUAL_RETRIES: u32 = 3;
/// The pause doubles so many times, and then stays as it is.
const MOST_DOUBLINGS: u32 = 5;
/// A server that asks for a longer wait is treated as down.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The pause before the next try, or `None` to give up.
pub(crate) fn wait(
    error: &CallError,
    retries_so_far: u32,
    has_timed_out: bool,
    jitter: &mut impl Rng,
) -> Option<Duration> {
    let first = match error.kind {
        // Each try costs a whole time-out.
        ErrorKind::TimedOut if has_timed_out => return None,
        ErrorKind::Unreachable | ErrorKind::Transient | ErrorKind::TimedOut => {
            Duration::from_millis(250)
        }
        ErrorKind::RateLimited => Duration::from_secs(2),
        _ => return None,
    };
    let backoff = (first * 2u32.pow(retries_so_far.min(MOST_DOUBLINGS)))
        .mul_f64(jitter.random_range(0.5..=1.0));
    Some(error.retry_after.unwrap_or(backoff)).filter(|wait| *wait <= LONGEST_WAIT)
}
