//! When a request may go to a server: so many at once, so many a minute, and fewer after a 429.

use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::Instant;

/// The answers after which one more request may be in flight again.
const ANSWERS_TO_RECOVER: u32 = 10;
/// A longer wait fails its own request, and must not hold up the others.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

pub(super) struct Throttle {
    /// First come, first served.
    queue: Mutex<()>,
    state: watch::Sender<State>,
}

struct State {
    most: usize,
    allowed: usize,
    in_flight: usize,
    answers: u32,
    gap: Duration,
    not_before: Instant,
}

/// A place among the requests in flight.
pub(super) struct Permit<'a>(&'a Throttle);

impl Throttle {
    pub(super) fn new(most: usize) -> Self {
        let gap = Duration::ZERO;
        let not_before = Instant::now();
        let state = State { most, allowed: most, in_flight: 0, answers: 0, gap, not_before };
        Self { queue: Mutex::default(), state: watch::Sender::new(state) }
    }

    /// Of several rates, the slowest holds.
    pub(super) fn limit_rate(&self, per_minute: u32) {
        let gap = Duration::from_secs(60) / per_minute.max(1);
        self.state.send_modify(|state| state.gap = state.gap.max(gap));
    }

    pub(super) async fn enter(&self) -> Permit<'_> {
        let _first_in_line = self.queue.lock().await;
        let mut changes = self.state.subscribe();
        loop {
            let has_room = changes.wait_for(|state| state.in_flight < state.allowed).await;
            let not_before = has_room.expect("the throttle holds the sender").not_before;
            if not_before <= Instant::now() {
                break;
            }
            tokio::time::sleep_until(not_before).await;
        }
        self.state.send_modify(|state| {
            state.in_flight += 1;
            state.not_before = Instant::now() + state.gap;
        });
        Permit(self)
    }
}

impl Permit<'_> {
    pub(super) fn answered(self) {
        self.0.state.send_modify(|state| {
            state.answers = (state.answers + 1) % ANSWERS_TO_RECOVER;
            state.allowed = state.most.min(state.allowed + usize::from(state.answers == 0));
        });
    }

    /// The server said 429, and perhaps for how long.
    pub(super) fn rate_limited(self, wait: Option<Duration>) {
        let pause = wait.filter(|wait| *wait <= LONGEST_PAUSE).unwrap_or_default();
        self.0.state.send_modify(|state| {
            state.allowed = state.allowed.min(state.in_flight / 2).max(1);
            state.answers = 0;
            state.not_before = state.not_before.max(Instant::now() + pause);
            tracing::debug!(allowed = state.allowed, "backing off");
        });
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| state.in_flight -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn fill(throttle: &Throttle) -> Vec<Permit<'_>> {
        std::iter::from_fn(|| throttle.enter().now_or_never()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_429_halves_the_requests_in_flight_and_answers_bring_them_back() {
        let throttle = Throttle::new(8);
        fill(&throttle).into_iter().next().unwrap().rate_limited(None);
        assert_eq!(fill(&throttle).len(), 4);
        for _ in 0..100 {
            throttle.enter().await.answered();
        }
        assert_eq!(fill(&throttle).len(), 8);
    }

    #[tokio::test(start_paused = true)]
    async fn the_slowest_rate_and_a_servers_pause_hold_for_every_request() {
        let throttle = Throttle::new(8);
        let start = Instant::now();
        throttle.limit_rate(30);
        throttle.limit_rate(600);
        let mut seconds = Vec::new();
        for pause in [0, 0, 10, 86_400, 0] {
            throttle.enter().await.rate_limited(Some(Duration::from_secs(pause)));
            seconds.push(start.elapsed().as_secs());
        }
        assert_eq!(seconds, [0, 2, 4, 14, 16]);
    }
}
