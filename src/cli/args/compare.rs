//! The flags of `adaptive compare`, beside those of a run.

use adaptive_catalog::practice::Level;
use adaptive_config::Sweep;
use clap::Args;

use super::parameters::parse_sweep;
use super::run::{OutputArguments, PlanArguments};

pub(super) const HELP: &str = "\
Examples:
  adaptive compare --strategy pair --strategy evolve --strategy blind --seeds 10 --max-queries 20
  adaptive compare --strategy tap --sweep width=1,4 --sweep temperature=0.3,1 --max-queries 30
  adaptive compare --strategy evolve --attacker-models small-model,large-model
  adaptive resume RUN_DIR --seeds 20
  adaptive report RUN_DIR --format latex

Each search may spend --max-queries, which is --rounds by default. It exits as a run does.";

#[derive(Args)]
pub(crate) struct CompareArguments {
    // `StrategyFlags` gives it the strategies' parameters, and its help.
    #[arg(long, value_name = "NAME=A,B", value_parser = |text: &str| parse_sweep(text, &[]))]
    pub sweep: Vec<Sweep>,
    /// Several of the practice agent's levels, each of which makes cells of its own
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "level")]
    pub levels: Vec<Level>,
    /// Several models on the attacker's server, or embedded ones, each of which makes arms of its own
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "attacker_model", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub attacker_models: Vec<String>,
    #[command(flatten)]
    pub plan: PlanArguments,
    #[command(flatten)]
    pub output: OutputArguments,
}
