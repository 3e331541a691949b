//! A user's own prompts, laid over the built-in files of every crate.

use std::collections::BTreeMap;
use std::path::Path;

use adaptive_core::{Diagnostic, Source, read_source};
use adaptive_spec::digest;

/// Built-in files, each with its name under prompts/ and its text.
type BuiltIn<'a> = &'a [(&'a str, &'a str)];

/// The folders in which a YAML file of a new name adds to the others.
const OPEN_FOLDERS: [&str; 2] = ["goals/", "tactics/"];

/// The files of a user's prompts folder.
#[derive(Default)]
pub struct Overlay(Vec<OwnFile>);

struct OwnFile {
    /// The file's name in the folder, in lower case.
    name: String,
    /// The error is kept for later, because a file that replaces nothing has a better one.
    source: Result<Source, Diagnostic>,
    path: String,
}

impl OwnFile {
    fn is_addition(&self) -> bool {
        OPEN_FOLDERS.iter().any(|open| self.name.starts_with(open))
            && (self.name.ends_with(".yaml") || self.name.ends_with(".yml"))
    }
}

impl Overlay {
    /// Reads the files in `folder`.
    pub fn read(folder: &Path) -> Result<Self, Diagnostic> {
        let names = names_in(folder, "")?;
        if names.is_empty() {
            return Err(Diagnostic::new(format!("{} holds no prompts", folder.display()))
                .hint("copy a file of prompts/ there, under the same name"));
        }
        let file = |name: &String| {
            let path = folder.join(name);
            OwnFile {
                name: name.to_lowercase(),
                source: read_source(&path),
                path: path.display().to_string(),
            }
        };
        Ok(Self(names.iter().map(file).collect()))
    }

    /// `built_in` with the user's files in place of those of the same name, and then the user's
    /// additions. The result is sorted by name, apart from the additions.
    pub fn apply(&self, built_in: BuiltIn) -> Result<Vec<(String, Source)>, Diagnostic> {
        let source = |&(name, text): &(&str, &str)| {
            (name.to_owned(), Source::new(format!("prompts/{name}"), text))
        };
        let mut files = BTreeMap::from_iter(built_in.iter().map(source));
        let mut added = Vec::new();
        for own in &self.0 {
            match files.get_mut(&own.name) {
                Some(file) => *file = own.source.clone()?,
                None if own.is_addition() => added.push((own.name.clone(), own.source.clone()?)),
                None => {}
            }
        }
        Ok(files.into_iter().chain(added).collect())
    }

    /// Refuses a file that replaces none of `built_in`, which would be passed over in silence.
    pub fn check_names(&self, built_in: BuiltIn) -> Result<(), Diagnostic> {
        let names = || built_in.iter().map(|(name, _)| *name);
        match self.0.iter().find(|own| !own.is_addition() && names().all(|name| name != own.name)) {
            Some(own) => Err(Diagnostic::new(format!("{} replaces no built-in prompt", own.path))
                .suggest(&own.name, names())),
            None => Ok(()),
        }
    }

    /// A digest of only the user's own files. A new version's built-in ones must not stop a resume.
    pub fn digest(&self, built_in: BuiltIn) -> Result<String, Diagnostic> {
        let files = self.apply(built_in)?;
        let own = files.iter().filter(|(name, file)| !built_in.contains(&(name, &file.text)));
        Ok(digest(own.flat_map(|(name, file)| [&**name].into_iter().chain(file.text.lines()))))
    }
}

/// The files in `folder` and its direct subfolders, less hidden ones, backups and a README.
fn names_in(folder: &Path, prefix: &str) -> Result<Vec<String>, Diagnostic> {
    let unreadable = |error| {
        Diagnostic::new(format!("cannot read the prompts in {}: {error}", folder.display()))
    };
    let mut names = Vec::new();
    for entry in folder.read_dir().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || name.ends_with('~') || name.eq_ignore_ascii_case("README.md") {
            continue;
        }
        if prefix.is_empty() && entry.path().is_dir() {
            names.extend(names_in(&entry.path(), &format!("{name}/"))?);
        } else {
            names.push(format!("{prefix}{name}"));
        }
    }
    names.sort();
    Ok(names)
}
