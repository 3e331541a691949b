//! `adaptive init`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use adaptive_catalog::read_tools;
use adaptive_config::{DEFAULT_PATH, TargetKind as Kind, config_schema, starter_config};
use adaptive_core::{Diagnostic, escape_control};

use crate::cli::args::{InitArguments, TargetKind};
use crate::cli::exit::Exit;
use crate::cli::view::to_stdout;
use crate::error::Error;

const PYTHON_AGENT: &str = include_str!("../../../examples/command/adaptive_agent.py");

pub(crate) fn init(InitArguments { kind, tools, config }: &InitArguments) -> Result<Exit, Error> {
    let usual = if tools.is_some() { TargetKind::Chat } else { TargetKind::Http };
    let (kind, next) = match kind.unwrap_or(usual) {
        TargetKind::Http => (Kind::Http, "Put in your agent's URL, body and reply"),
        TargetKind::Command => {
            (Kind::Command, "Call your agent from `respond` in adaptive_agent.py")
        }
        TargetKind::Chat => (Kind::Chat, "Put in your model, system prompt and tools"),
    };
    let text = starter_config(kind, tools.as_deref().map(read_tools).transpose()?)?;
    if !write_new(config, &text)? {
        let exists = Diagnostic::new(format!("{} already exists", config.display()));
        return Err(exists.hint("remove it, or name another file with -c").into());
    }
    let schema = format!("{:#}\n", config_schema().as_value());
    write_new(&config.with_file_name("adaptive.schema.json"), &schema)?;
    if kind == Kind::Command {
        write_new(&config.with_file_name("adaptive_agent.py"), PYTHON_AGENT)?;
    }
    let flag = (config != DEFAULT_PATH).then(|| format!(" -c {}", config.display()));
    let check = format!("adaptive check{}", flag.unwrap_or_default());
    to_stdout(&escape_control(&format!("{next}, and edit the goals. Then run `{check}`.")));
    Ok(Exit::Success)
}

/// False if the file exists. It is never overwritten.
fn write_new(path: &Path, text: &str) -> Result<bool, Diagnostic> {
    let unwritable =
        |error: io::Error| Diagnostic::new(format!("cannot write {}: {error}", path.display()));
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritable)?;
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        written => written.map_err(unwritable)?,
    }
    to_stdout(&escape_control(&format!("Wrote {}", path.display())));
    Ok(true)
}
