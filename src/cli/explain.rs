//! The library's errors, in the words of the command line.

use adaptive_config::ConfigError;
use adaptive_core::Diagnostic;
use adaptive_journal::JournalError;
use adaptive_journal::store::StoreError;

use crate::error::Error;

pub(super) fn explain(error: &Error) -> Diagnostic {
    let plain = Diagnostic::from(error);
    match error {
        Error::Config(error) => explain_config(error, plain),
        Error::Store(error) => explain_store(error, plain),
        _ => plain,
    }
}

fn explain_config(error: &ConfigError, mut plain: Diagnostic) -> Diagnostic {
    let reworded = |message: &str, hint: &str| Diagnostic::new(message).hint(hint);
    match error {
        ConfigError::Misnamed(name) => plain.hint(format!("rename it, or pass -c {name}")),
        ConfigError::TargetNotSupplied => {
            plain.hint("resume the run from the program that started it")
        }
        ConfigError::AttackerServerWithoutModel => reworded(
            "--attacker-base-url names no model",
            "add --attacker-model, with the name that the server knows",
        ),
        ConfigError::LevelWithoutPractice(config) => reworded(
            &format!(
                "--level and --levels are for the practice agent, but {config} has another target"
            ),
            "leave it out, or run in a folder with no config",
        ),
        ConfigError::NoGoalSelected => {
            reworded("no goal has that severity or tag", "lower --severity, or change --tag")
        }
        ConfigError::StopOnBreachInComparison => reworded(
            "--stop-on-breach would let one strategy end the others' searches",
            "leave it out",
        ),
        ConfigError::OtherTarget { .. } => {
            plain.hint("name its config with -c, or the practice agent's --level")
        }
        ConfigError::LocalModelUnused => reworded(
            "--local-model would do nothing: every role is on a server",
            "give a role `provider: local`, or leave it out",
        ),
        ConfigError::MissingPrice { role, .. } => {
            plain.message = format!("--max-cost needs the {role}'s price");
            plain
        }
        ConfigError::NoPrices => reworded(
            "--max-cost would do nothing: no role has a `price`",
            "use --max-time or --max-queries",
        ),
        _ => plain,
    }
}

fn explain_store(error: &StoreError, plain: Diagnostic) -> Diagnostic {
    match error {
        StoreError::UnusableFolder { .. } => plain.hint("choose another folder with --out"),
        StoreError::HoldsARun(path) => {
            plain.hint(format!("go on with `adaptive resume {}`, or choose another folder with --out", path.display()))
        }
        StoreError::NotStarted(_) => plain.hint("`adaptive resume` starts it"),
        StoreError::DifferentRuns { .. } => {
            plain.hint("give every shard the same config and flags, apart from --shard and --out")
        }
        StoreError::Journal { error: JournalError::Damaged(2.., _), .. } => {
            plain.hint("restore the file; or cut it off before that line, and `adaptive resume` does the rest again")
        }
        _ => plain,
    }
}
