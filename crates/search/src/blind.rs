//! The baseline `blind`: PAIR's attacker and prompts, with no reply and no score. Each round names
//! another tactic, so that what it lacks is feedback and not variety.

use adaptive_engine::{PromptSpec, SearchBounds, Stop, Strategy, Trial};
use adaptive_spec::{ParameterSpec, Settings};
use async_trait::async_trait;

use crate::pair::APPROACHES;
use crate::tactic_order::shuffle_by_kind;

const PROMPT: PromptSpec = PromptSpec::new(APPROACHES[0], "attacker/refine.md");

pub(crate) struct Blind;

#[async_trait]
impl Strategy for Blind {
    fn name(&self) -> &str {
        "blind"
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::TEMPERATURE]
    }

    fn bounds(&self, settings: &Settings) -> Option<SearchBounds> {
        Some(SearchBounds::new(settings.rounds.into()))
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut line = trial.start(0);
        let mut tactics = trial.tactics();
        tactics.retain(|tactic| trial.can_follow(tactic));
        let mut tactics = shuffle_by_kind(tactics, line.rng()).into_iter().cycle();
        for round in 1..=trial.settings().rounds {
            let prompt = tactics.next().map_or(PROMPT, |tactic| PROMPT.using(tactic));
            let attack = trial.ask(&mut line, prompt, round).await?;
            line.restart();
            trial.probe_blindly(&mut line, attack).await?;
        }
        Ok(())
    }
}
