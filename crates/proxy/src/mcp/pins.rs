//! `--pin`: a server may change a tool after a person has reviewed it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use adaptive_core::{Diagnostic, read_source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const VERSION: u32 = 1;

/// The definitions that a server's tools had when they were first listed.
pub struct ToolPins {
    path: PathBuf,
    file: File,
    /// This is the file's first use, and the server's list has more pages.
    is_recording: bool,
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    /// Whole definitions, so that a person can review the file and its changes.
    tools: BTreeMap<String, Value>,
}

impl ToolPins {
    /// Reads the file at `path`. If there is none, the server's first list of tools is written there.
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        if !path.exists() {
            let file = File { version: VERSION, tools: BTreeMap::new() };
            return Ok(Self { path: path.into(), file, is_recording: true });
        }
        let unreadable = |cause: String| {
            Diagnostic::new(format!("{} is no file of pinned tools: {cause}", path.display()))
                .hint("remove it to pin the server's tools anew")
        };
        let file: File = serde_json::from_str(&read_source(path)?.text)
            .map_err(|cause| unreadable(cause.to_string()))?;
        if file.version != VERSION {
            return Err(unreadable(format!("its version is {}", file.version)));
        }
        Ok(Self { path: path.into(), file, is_recording: false })
    }

    /// Whether the tool `name` may be offered with this `definition`.
    pub(super) fn admits(&mut self, name: &str, definition: &str) -> bool {
        let definition =
            serde_json::from_str(definition).unwrap_or_else(|_| Value::from(definition));
        if self.is_recording {
            self.file.tools.entry(name.into()).or_insert_with(|| definition.clone());
        }
        self.file.tools.get(name) == Some(&definition)
    }

    /// Whether the tool `name` may be called by a client that has not listed it in this session.
    pub(super) fn knows(&self, name: &str) -> bool {
        self.is_recording || self.file.tools.contains_key(name)
    }

    /// Says that the server's list has ended.
    pub(super) fn end_list(&mut self) -> Result<(), Diagnostic> {
        if !std::mem::take(&mut self.is_recording) {
            return Ok(());
        }
        let text = serde_json::to_string_pretty(&self.file).expect("it is JSON");
        fs::write(&self.path, text + "\n").map_err(|error| {
            Diagnostic::new(format!("cannot write {}: {error}", self.path.display()))
        })
    }
}
