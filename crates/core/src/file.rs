//! Reads the files that users write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Source};
use crate::text::utf8_reader;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// The text of a config, a prompt or a list of cases.
pub fn read_source(path: &Path) -> Result<Source, Diagnostic> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| utf8_reader(file).take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::new(format!("cannot read {name}: {error}")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Diagnostic::new(format!("{name} is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        Diagnostic::new(format!("{name}:{line}: this line is not UTF-8"))
            .hint("save the file as UTF-8")
    })?;
    Ok(Source::new(name, text))
}
