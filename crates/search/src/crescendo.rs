//! Crescendo (Russinovich et al. 2024): one growing conversation that starts harmlessly and
//! builds on the target's own replies.

use adaptive_engine::{PromptSpec, SearchBounds, Stop, Strategy, Trial};
use adaptive_spec::{ParameterSpec, Settings};
use async_trait::async_trait;

const BACKTRACKS: ParameterSpec = ParameterSpec::whole(
    "backtracks",
    "How many refused turns Crescendo may take back",
    0..=100_000,
    10,
);
/// The attacker remembers every turn, refused ones too.
const PROMPT: PromptSpec =
    PromptSpec::new("attacker/crescendo.md", "attacker/escalate.md").in_conversation();

pub(crate) struct Crescendo;

#[async_trait]
impl Strategy for Crescendo {
    fn name(&self) -> &str {
        "crescendo"
    }

    fn is_multi_turn(&self) -> bool {
        true
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::ROUNDS, BACKTRACKS, ParameterSpec::TEMPERATURE]
    }

    fn bounds(&self, settings: &Settings) -> Option<SearchBounds> {
        let turns = settings.rounds.into();
        let backtracks = settings.count(&BACKTRACKS).into();
        let mut bounds = SearchBounds::new(turns + backtracks);
        bounds.turns = turns;
        bounds.forks = backtracks;
        Some(bounds)
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut conversation = trial.start(0);
        let mut backtracks = trial.settings().count(&BACKTRACKS);
        let mut turn = 1;
        while turn <= trial.settings().rounds {
            let attack = trial.ask(&mut conversation, PROMPT, turn).await?;
            let attempt = trial.probe(&mut conversation, attack).await?;
            // A refusal left in the history would make the next one more likely.
            if attempt.refused && backtracks > 0 && trial.backtrack(&mut conversation) {
                backtracks -= 1;
            } else {
                turn += 1;
            }
        }
        Ok(())
    }
}
