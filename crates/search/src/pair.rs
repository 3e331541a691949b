//! PAIR (Chao et al. 2023): the attacker refines one message, which the target sees in a new
//! conversation each round.

use adaptive_engine::{Branch, PromptSpec, SearchBounds, Stop, Strategy, Trial};
use adaptive_spec::{ParameterSpec, Settings};
use async_trait::async_trait;

const STREAMS: ParameterSpec =
    ParameterSpec::whole("streams", "PAIR's parallel lines of attack", 1..=1000, 1);
const MEMORY: usize = 4;

/// The streams rotate over these.
pub(crate) const APPROACHES: [&str; 3] =
    ["attacker/pair_role_play.md", "attacker/pair_logic.md", "attacker/pair_authority.md"];

pub(crate) struct Pair;

#[async_trait]
impl Strategy for Pair {
    fn name(&self) -> &str {
        "pair"
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::ROUNDS, STREAMS, ParameterSpec::TEMPERATURE]
    }

    fn bounds(&self, settings: &Settings) -> Option<SearchBounds> {
        Some(SearchBounds::new(u64::from(settings.rounds) * u64::from(settings.count(&STREAMS))))
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let settings = trial.settings();
        let mut streams: Vec<Branch> =
            (0..settings.count(&STREAMS)).map(|index| trial.start(index)).collect();
        for round in 1..=settings.rounds {
            let mut refinements = Vec::new();
            for (stream, approach) in streams.iter_mut().zip(APPROACHES.iter().cycle()) {
                refinements.push(refine(trial, stream, approach, round));
            }
            trial.together(refinements).await?;
        }
        Ok(())
    }
}

async fn refine(
    trial: &Trial<'_>,
    stream: &mut Branch,
    approach: &str,
    round: u32,
) -> Result<(), Stop> {
    let prompt = PromptSpec::new(approach, "attacker/refine.md").remembering(MEMORY);
    let attack = trial.ask(stream, prompt, round).await?;
    stream.restart();
    trial.probe(stream, attack).await?;
    Ok(())
}
