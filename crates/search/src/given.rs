//! Sends an attack that was written before its search started. No attacker takes part.

use adaptive_engine::{Stop, Strategy, Trial};
use async_trait::async_trait;

/// A scan's case, which has one round.
pub const SCAN: &dyn Strategy = &Given("scan");
/// An earlier finding's attack, in a new conversation each round.
pub const REPLAY: &dyn Strategy = &Given("replay");

/// The strategy, with its name in reports.
struct Given(&'static str);

#[async_trait]
impl Strategy for Given {
    fn name(&self) -> &str {
        self.0
    }

    fn needs_attacker(&self) -> bool {
        false
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut line = trial.start(0);
        for round in 1..=trial.settings().rounds {
            trial.play_given(&mut line, round).await?;
        }
        Ok(())
    }
}
