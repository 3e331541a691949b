//! A config that has been parsed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::scalars::Located;
use crate::environment::Expander;
use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Environment, Source, read_source};
use adaptive_journal::System;
use adaptive_spec::{Origin, digest};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use super::goal_file::{GoalFile, GoalList};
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
    /// The files that `goals` names, in order. `adaptive draft` needs the config before its file exists.
    pub goal_files: Vec<(PathBuf, Result<GoalFile, Diagnostic>)>,
    pub policy: Option<(PathBuf, Result<Source, Diagnostic>)>,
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
        let folder = PathBuf::from(path.and_then(Path::parent).unwrap_or(Path::new("")));
        let keys: File = source.parse("docs/config.md")?;
        let read = |written: &Located<String>| {
            let path = folder.join(&written.value);
            let text = read_source(&working_dir.locate(&path));
            (path, text.map_err(|error| error.at(source.span_of(written))))
        };
        let mut goal_files = Vec::new();
        for goal in keys.goals.iter().flat_map(|goals| &goals.value) {
            let Some(file) = &goal.value.file else { continue };
            if goal.value.has_own_keys() {
                return Err(source
                    .error(file, "`file` takes no other key")
                    .hint("start each goal with its own `- `"));
            }
            let (path, text) = read(file);
            let text = text.map_err(|error| match error.hint {
                Some(_) => error,
                None => error.hint("`adaptive draft` writes this file from the policy"),
            });
            let parsed =
                text.and_then(|text| GoalFile::parse(text, working_dir.in_repository(&path)));
            goal_files.push((path, parsed));
        }
        let policy = keys.policy.as_ref().map(read);
        Ok(Self { keys, source, folder, origin, goal_files, policy })
    }

    /// All that the config lists, in order, but for the files that are `left_out`.
    pub(super) fn goal_lists(
        &self,
        left_out: impl Fn(&Path) -> bool,
    ) -> Result<Vec<GoalList<'_>>, Diagnostic> {
        let own = GoalList { source: &self.source, origin: &self.origin, goals: &[], skipped: &[] };
        let mut lists =
            vec![GoalList { skipped: self.keys.skipped.as_deref().unwrap_or_default(), ..own }];
        let mut files = self.goal_files.iter();
        for goal in self.keys.goals.iter().flat_map(|goals| &goals.value) {
            match goal.value.file.as_ref().and_then(|_| files.next()) {
                Some((path, _)) if left_out(path) => {}
                Some((_, file)) => lists.push(file.as_ref().map_err(Clone::clone)?.list()),
                None => lists.push(GoalList { goals: std::slice::from_ref(goal), ..own }),
            }
        }
        Ok(lists)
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
        let mut digests = BTreeMap::from_iter(sections.map(|(name, value)| {
            (format!("`{name}` in the config"), digest([&*value.to_string()]))
        }));
        let files = Vec::from_iter(self.goal_files.iter().filter_map(|(_, file)| {
            Some(file.as_ref().ok()?.list().source.parse::<Value>("").ok()?.to_string())
        }));
        if !files.is_empty() {
            digests.insert("the files of goals".into(), digest(files.iter().map(String::as_str)));
        }
        if let Some((_, Ok(policy))) = &self.policy {
            digests.insert("the policy".into(), digest(policy.text.lines()));
        }
        digests
    }
}
