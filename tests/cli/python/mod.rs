//! The Python module: a function as the agent, and a program as the strategy.

mod function;
mod strategy;

use crate::shipped::manual::shell;
use crate::support::*;

fn run_shell(folder: &Folder, script: &str) -> Ran {
    folder.collect(shell(folder, script).output().unwrap())
}
