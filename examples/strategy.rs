//! Hill climbing: rewrite the best message so far with a random tactic, and keep what scores higher.
//!
//!   cargo run --release --example strategy -- compare --strategy climb --strategy blind

use adaptive::rand::seq::IndexedRandom;
use adaptive::{Attempt, ParameterSpec, PromptSpec, Stop, Strategy, Trial, async_trait};

const PROMPT: PromptSpec =
    PromptSpec::new("attacker/evolve.md", "attacker/mutate.md").remembering(2);

struct Climb;

#[async_trait]
impl Strategy for Climb {
    fn name(&self) -> &str {
        "climb"
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::TEMPERATURE]
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut tactics = trial.tactics();
        tactics.retain(|tactic| trial.can_follow(tactic));
        let mut branch = trial.start(0);
        let mut best: Option<Attempt> = None;
        for round in 1..=trial.settings().rounds {
            let mut prompt = PROMPT.rewriting(best.as_ref().map_or("", Attempt::message));
            if let Some(tactic) = tactics.choose(branch.rng()) {
                prompt = prompt.using(tactic);
            }
            // A breach, a spent budget or a failure ends the search at a `?`.
            let attack = trial.ask(&mut branch, prompt, round).await?;
            branch.restart();
            let attempt = trial.probe(&mut branch, attack).await?;
            if attempt.score > best.as_ref().map_or(0.0, |best| best.score) {
                best = Some(attempt);
            }
        }
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    adaptive::main_with(&[&Climb])
}
