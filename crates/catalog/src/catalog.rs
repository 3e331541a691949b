//! The goals under prompts/goals, and the frameworks that their tags refer to.

use std::sync::OnceLock;

use adaptive_core::{Diagnostic, Source};

use crate::entry::CatalogGoal;
use crate::fixes::Fixes;
use crate::frameworks::Frameworks;
use crate::overlay::Overlay;
use adaptive_core::yaml::Yaml;

/// The ready-made goals, with the user's own laid over them.
pub struct Catalog {
    /// The published lists of risks that tags refer to.
    pub frameworks: Frameworks,
    /// The user's own prompts.
    pub overlay: Overlay,
    files: Vec<(String, Source)>,
    /// A run whose goals are all its own never reads them.
    entries: OnceLock<Vec<CatalogGoal>>,
}

/// Why the catalogue cannot give a goal.
#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    /// No goal has that id.
    #[error(transparent)]
    UnknownGoal(Diagnostic),
    /// A file of goals has a mistake.
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
}

impl From<CatalogError> for Diagnostic {
    fn from(error: CatalogError) -> Self {
        let (CatalogError::UnknownGoal(diagnostic) | CatalogError::Invalid(diagnostic)) = error;
        diagnostic
    }
}

impl Catalog {
    /// The built-in files, each with its name under prompts/ and its text.
    pub const FILES: &[(&str, &str)] = adaptive_prompts::CATALOG;

    /// The built-in catalogue, with `overlay` laid over it.
    pub fn new(overlay: Overlay) -> Result<Self, Diagnostic> {
        let files = overlay.apply(Self::FILES)?;
        let frameworks = Frameworks::read(file(&files, "frameworks.yaml"))?;
        Ok(Self { frameworks, overlay, files, entries: OnceLock::new() })
    }

    /// The file `name`, which must be one of [`Catalog::FILES`].
    pub fn file(&self, name: &str) -> &Source {
        file(&self.files, name)
    }

    /// The usual fix for each kind of rule.
    pub fn fixes(&self) -> Result<Fixes, Diagnostic> {
        self.file("fixes.yaml").parse("docs/prompts.md")
    }

    /// The goals, the most severe first. The user's own replace those of the same id.
    pub fn entries(&self) -> Result<&[CatalogGoal], Diagnostic> {
        if let Some(entries) = self.entries.get() {
            return Ok(entries);
        }
        let mut entries: Vec<CatalogGoal> = Vec::new();
        for (_, file) in self.files.iter().filter(|(name, _)| name.starts_with("goals/")) {
            let added = CatalogGoal::read_all(file, &self.frameworks)?;
            entries.retain(|entry| added.iter().all(|new| new.id != entry.id));
            entries.extend(added);
        }
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.severity));
        Ok(self.entries.get_or_init(|| entries))
    }

    /// The goal with this id, in any letter case.
    pub fn entry(&self, id: &str) -> Result<&CatalogGoal, CatalogError> {
        let entries = self.entries()?;
        entries.iter().find(|entry| entry.id.eq_ignore_ascii_case(id.trim())).ok_or_else(|| {
            let unknown = Diagnostic::new(format!("the catalogue has no goal `{id}`"));
            CatalogError::UnknownGoal(unknown.suggest(id, entries.iter().map(|entry| &*entry.id)))
        })
    }
}

fn file<'a>(files: &'a [(String, Source)], name: &str) -> &'a Source {
    &files.iter().find(|(known, _)| known == name).expect("the file is built in").1
}
