//! The user's own prompts, laid over the files of the engine and of the catalogue.

use adaptive_catalog::{Catalog, Overlay, TacticLibrary};
use adaptive_core::Diagnostic;
use adaptive_engine::{PromptError, Prompts};

fn built_in_files() -> Vec<(&'static str, &'static str)> {
    [Prompts::FILES, Catalog::FILES].concat()
}

/// Refuses a file that no crate would read.
pub(crate) fn check_overlay(overlay: &Overlay) -> Result<(), Diagnostic> {
    overlay.check_names(&built_in_files())
}

pub(super) fn overlay_digest(overlay: &Overlay) -> Result<String, Diagnostic> {
    overlay.digest(&built_in_files())
}

/// Each prompt is rendered once here, so that a mistake in one costs no request.
pub(super) fn engine_prompts(overlay: &Overlay) -> Result<Prompts, Diagnostic> {
    let files = overlay.apply(Prompts::FILES)?;
    let located = |error: PromptError| match files.iter().find(|(name, _)| *name == error.file) {
        Some((_, source)) => Diagnostic::new(format!("{}: {}", source.name, error.message))
            .hint("docs/prompts.md lists what a prompt may use")
            .at(error.line.map(|line| source.span(source.line(line)))),
        None => error.into(),
    };
    Prompts::new(files.iter().map(|(name, source)| (name.clone(), source.text.to_string())))
        .map_err(located)
}

/// The engine's tactics, as a scan's payloads name them.
pub(super) struct Tactics<'a>(pub &'a Prompts);

impl TacticLibrary for Tactics<'_> {
    fn ids(&self) -> Vec<&str> {
        self.0.tactic_ids().collect()
    }

    fn turns(&self, id: &str, request: &str) -> Option<Result<Vec<String>, Diagnostic>> {
        Some(self.0.tactic_turns(id, request)?.map_err(Diagnostic::from))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    /// The crates list their files by hand, so a new file could be left out.
    #[test]
    fn each_file_of_prompts_is_embedded() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("prompts");
        let embedded = Vec::from_iter(built_in_files().iter().map(|(name, _)| root.join(name)));
        let mut paths = vec![root.clone()];
        while let Some(path) = paths.pop() {
            match path.read_dir() {
                // The practice agent, the guards, the drafter and the scan of code embed their own files, which `--prompts` cannot replace.
                Ok(_)
                    if ["practice", "guard", "code", "draft"]
                        .iter()
                        .any(|own| path.ends_with(own)) => {}
                Ok(files) => paths.extend(files.map(|file| file.unwrap().path())),
                Err(_) if path.ends_with("Cargo.toml") || path.ends_with("lib.rs") => {}
                Err(_) => assert!(embedded.contains(&path), "{}", path.display()),
            }
        }
    }
}
