//! Standard output and standard error.

use std::io::{self, Write};

/// Unlike `println!`, survives a reader that has gone: the exit status must still be the verdict.
pub(crate) fn to_stdout(text: &str) {
    let _ = writeln!(io::stdout().lock(), "{text}");
}

pub(crate) fn to_stderr(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
