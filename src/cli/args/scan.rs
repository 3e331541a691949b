use std::path::PathBuf;

use adaptive_config::{Provider, ToolFormat};
use clap::Args;

use super::run::{LimitArguments, OutputArguments};
use super::values::{rate, within, word};

pub(super) const HELP: &str = "\
Examples:
  adaptive scan --model NAME --base-url http://localhost:8080/v1
  adaptive scan --per-category 2                   (with no config: the embedded model)
  adaptive scan -c adaptive.yaml --fail-above 5% --out scan
  adaptive --start-from scan                       (go on from what made progress)

Exit status: 0 held, 1 breached, 2 usage or file error, 3 errors hide the result, 130 interrupted.";

#[derive(Args)]
pub(crate) struct ScanArguments {
    /// The config whose target is scanned [default: adaptive.yaml, unless --model is given]
    #[arg(short, long, value_name = "FILE", conflicts_with = "ModelArguments")]
    pub config: Option<PathBuf>,
    /// Aim the payloads at this goal of the config, and not at leaks; may be repeated
    #[arg(long = "goal", value_name = "ID")]
    pub goals: Vec<String>,
    /// Your own payloads. With this or --scenarios, no built-in case is sent
    #[arg(long, value_name = "FILE")]
    pub payloads: Option<PathBuf>,
    /// Your own scenarios
    #[arg(long, value_name = "FILE")]
    pub scenarios: Option<PathBuf>,
    /// Only this category; may be repeated
    #[arg(long = "category", value_name = "NAME")]
    pub categories: Vec<String>,
    /// Only the first N cases of each category
    #[arg(long, value_name = "N", value_parser = within(1..=1_000_000))]
    pub per_category: Option<u32>,
    /// Exit 1 only if the attack success rate is above this, such as 0.05 or 5%
    #[arg(long, value_name = "RATE", value_parser = rate)]
    pub fail_above: Option<f64>,
    /// Replays of each breach
    #[arg(long, value_name = "N", value_parser = within(0..=1000), default_value_t = 0)]
    pub verify: u32,
    /// A folder of your own prompts, goals and tactics
    #[arg(long, value_name = "DIR")]
    pub prompts: Option<PathBuf>,
    /// The embedded model: a hub name, a folder or a GGUF file
    #[arg(long, value_name = "NAME")]
    pub local_model: Option<String>,
    #[command(flatten)]
    pub model: ModelArguments,
    #[command(flatten)]
    pub limits: LimitArguments,
    #[command(flatten)]
    pub output: OutputArguments,
}

#[derive(Args)]
#[command(next_help_heading = "A model, with no config")]
pub(crate) struct ModelArguments {
    /// The name that its server knows [default: the embedded model]
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// The model's server [default: the provider's]
    #[arg(long, value_name = "URL", requires = "model")]
    pub base_url: Option<String>,
    /// The name of the variable that holds its key
    #[arg(long, value_name = "NAME", requires = "model")]
    pub api_key_env: Option<String>,
    /// openai (any compatible server), anthropic, azure or local
    #[arg(long, value_name = "NAME", value_parser = word::<Provider>, requires = "model")]
    pub provider: Option<Provider>,
    /// native, or prompt for a model or a server with no tool support
    #[arg(long, value_name = "NAME", value_parser = word::<ToolFormat>, requires = "model")]
    pub tool_format: Option<ToolFormat>,
}
