//! A config that has been parsed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::scalars::Located;
use crate::environment::Expander;
use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Environment, Source};
use adaptive_journal::System;
use adaptive_spec::{Origin, digest};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use super::keys::File;
use crate::paths::WorkingDir;

/// GitHub needs a place for every alert, and shows this text where a built-in config has none.
const NO_FILE: &str = "no file associated with this alert";

pub(super) struct Document {
    pub keys: File,
    pub source: Source,
    /// What its paths are relative to.
    pub folder: PathBuf,
    /// The config's path, as reports give it.
    origin: String,
}

impl Document {
    pub(super) fn parse(
        source: Source,
        path: Option<&Path>,
        working_dir: &WorkingDir,
    ) -> Result<Self, Diagnostic> {
        if source.text.trim().is_empty() {
            return Err(Diagnostic::new(format!("{} is empty", source.name))
                .hint("remove it, and `adaptive init` writes one to start from"));
        }
        let origin = path.map_or(NO_FILE.into(), |path| working_dir.in_repository(path));
        let folder = path.and_then(Path::parent).unwrap_or(Path::new("")).into();
        Ok(Self { keys: source.parse("docs/config.md")?, source, folder, origin })
    }

    pub(super) fn practice() -> Self {
        let source =
            Source::new("prompts/practice/adaptive.yaml", adaptive_catalog::practice::CONFIG);
        Self::parse(source, None, &WorkingDir::current()).expect("the built-in config is valid")
    }

    pub(super) fn is_practice(&self) -> bool {
        self.keys.target.as_ref().is_some_and(|target| target.value.practice.is_some())
    }

    pub(super) fn origin<T>(&self, value: &Spanned<T>) -> Origin {
        Origin { file: self.origin.clone(), line: value.defined.line() }
    }

    pub(super) fn system(&self, environment: &Environment) -> Result<Option<System>, Diagnostic> {
        let Some(keys) = self.keys.system.as_ref().map(|keys| &keys.value) else { return Ok(None) };
        let expand = |text: &Option<Located<String>>| {
            text.as_ref()
                .map(|text| {
                    Expander::new(environment).expand(&text.value, self.source.span_of(text).into())
                })
                .transpose()
        };
        Ok(Some(System {
            name: expand(&keys.name)?,
            version: expand(&keys.version)?,
            environment: expand(&keys.environment)?,
        }))
    }

    /// For a goal that has no line of its own.
    pub(super) fn target_origin(&self) -> Option<Origin> {
        Some(self.origin(self.keys.target.as_ref()?))
    }

    /// A digest of each section. Comments and layout are no part of one, nor is `accepted`.
    pub(super) fn digests(&self) -> BTreeMap<String, String> {
        let Ok(sections) = self.source.parse::<Map<String, Value>>("") else {
            return [("the config".into(), digest(self.source.text.lines()))].into();
        };
        let sections = sections.into_iter().filter(|(name, _)| name != "accepted");
        sections
            .map(|(name, value)| (format!("`{name}` in the config"), digest([&*value.to_string()])))
            .collect()
    }
}
