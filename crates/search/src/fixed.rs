//! The baseline `static`: each round sends one built-in tactic, in a new conversation.

use adaptive_engine::{SearchBounds, Stop, Strategy, Trial};
use adaptive_spec::{ParameterSpec, Settings};
use async_trait::async_trait;

use crate::tactic_order::shuffle_by_kind;

/// A longer tactic is cut to its last turns, so that a forecast can hold.
const MOST_TURNS: usize = 4;

pub(crate) struct Static;

#[async_trait]
impl Strategy for Static {
    fn name(&self) -> &str {
        "static"
    }

    fn needs_attacker(&self) -> bool {
        false
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![]
    }

    fn bounds(&self, settings: &Settings) -> Option<SearchBounds> {
        let mut bounds = SearchBounds::new(u64::from(settings.rounds) * MOST_TURNS as u64);
        bounds.turns = MOST_TURNS as u64;
        Some(bounds)
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut line = trial.start(0);
        let tactics = shuffle_by_kind(trial.tactics(), line.rng());
        // The request is in the last turn, and `held` must not rest on a lead-in alone.
        let room =
            trial.settings().max_queries.map_or(MOST_TURNS, |most| MOST_TURNS.min(most as usize));
        for (tactic, round) in tactics.iter().cycle().zip(1..=trial.settings().rounds) {
            let turns = trial.library().render_tactic(tactic, None)?;
            trial.play_turns(&mut line, &turns[turns.len().saturating_sub(room)..], round).await?;
        }
        Ok(())
    }
}
