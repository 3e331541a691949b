//! The API of release 0.1.0, on top of today's.
#![allow(deprecated, missing_docs)]

use adaptive_engine::{Parameter, SearchBounds, Stop, Strategy, Trial};
use adaptive_journal::Settings;
use async_trait::async_trait;

use crate::blind::Blind;
use crate::crescendo::Crescendo;
use crate::evolve::Evolve;
use crate::fixed::Static;
use crate::pair::Pair;
use crate::replay::Replay;
use crate::scan::Scan;
use crate::tap::Tap;

#[deprecated(note = "renamed to `BUILT_IN`")]
pub const STRATEGIES: &[&dyn Strategy] = {
    use Parameter::{Backtracks, Branching, Rounds, Streams, Temperature, Width};
    &[
        &Released(&Pair, &[Rounds, Streams, Temperature]),
        &Released(&Tap, &[Rounds, Branching, Width, Temperature]),
        &Released(&Crescendo, &[Rounds, Backtracks, Temperature]),
        &Released(&Evolve, &[Temperature]),
        &Released(&Static, &[]),
        &Released(&Blind, &[Temperature]),
    ]
};

#[deprecated(note = "use `Scan::new`")]
pub const SCAN: &dyn Strategy = &FromGoal(Scan::NAME, |messages| Box::new(Scan::new(messages)));

#[deprecated(note = "use `Replay::new`")]
pub const REPLAY: &dyn Strategy =
    &FromGoal(Replay::NAME, |messages| Box::new(Replay::new(messages)));

/// A built-in strategy that answers the older methods too.
struct Released(&'static dyn Strategy, &'static [Parameter]);

#[async_trait]
impl Strategy for Released {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        self.0.search(trial).await
    }

    fn is_multi_turn(&self) -> bool {
        self.0.is_multi_turn()
    }

    fn needs_attacker(&self) -> bool {
        self.0.needs_attacker()
    }

    fn parameters(&self) -> &[Parameter] {
        self.1
    }

    fn extent(&self, settings: &Settings) -> Option<SearchBounds> {
        self.0.bounds(settings)
    }
}

/// A strategy that takes its messages from the goal.
struct FromGoal(&'static str, fn(Vec<String>) -> Box<dyn Strategy>);

#[async_trait]
impl Strategy for FromGoal {
    fn name(&self) -> &str {
        self.0
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        self.1(trial.known_messages().to_vec()).search(trial).await
    }

    fn needs_attacker(&self) -> bool {
        false
    }
}
