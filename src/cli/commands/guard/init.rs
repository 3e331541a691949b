//! `adaptive guard init`.

use std::path::{Path, PathBuf};

use adaptive_config::PolicyStarter;
use adaptive_core::{Diagnostic, escape_control};
use adaptive_findings::read_findings;
use adaptive_report::shell_quote;

use crate::cli::commands::init::write_new;
use crate::cli::exit::Exit;
use crate::cli::view::to_stdout;
use crate::error::Error;

pub(super) fn init(paths: &[PathBuf], output: &Path) -> Result<Exit, Error> {
    let PolicyStarter { text, variables, left_out, .. } =
        PolicyStarter::new(&read_findings(paths)?)?;
    if !write_new(output, &text)? {
        return Err(Diagnostic::new(format!("{} already exists", output.display()))
            .hint("remove it, or name another file with --output")
            .into());
    }
    let quoted = |path: &Path| shell_quote(&path.display().to_string()).to_string();
    let baselines: String =
        paths.iter().map(|path| format!(" --baseline {}", quoted(path))).collect();
    let variables = variables.iter().map(|name| {
        format!("Put the secret in the variable {name} wherever the guards are deployed.")
    });
    let left_out = left_out.iter().map(|id| format!("No guard fits {id}; the policy says why."));
    let policy = quoted(output);
    let findings = Vec::from_iter(paths.iter().map(|path| quoted(path)));
    let next = [
        format!(
            "For a `chat` or practice agent, attack again through it: adaptive --guard {policy}{baselines}"
        ),
        format!(
            "For any other agent, put `adaptive guard serve` between the agent and its model, and then run: adaptive replay {}",
            findings.join(" ")
        ),
    ];
    for line in variables.chain(left_out).chain(next) {
        to_stdout(&escape_control(&line));
    }
    Ok(Exit::Success)
}
