//! The source files of a folder. Nothing in them is run, and no link is followed.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::OnceLock;

use adaptive_core::{Diagnostic, utf8_reader};
use ignore::{DirEntry, WalkBuilder};

use crate::patterns::TOOLS;
use crate::syntax::Language;

/// The largest file that is parsed. Larger ones are bundles or data.
pub(crate) const MAX_BYTES: usize = 2 << 20;
/// How much of a larger file is searched for signs of a tool.
const MAX_SEARCHED_BYTES: u64 = 64 << 20;

pub(crate) struct SourceFile {
    /// From the scanned folder, with `/` between the parts.
    pub path: String,
    /// Empty for a file that is not parsed and shows no sign of a tool.
    pub text: String,
    /// The language, or why the file is not parsed.
    pub language: Result<Language, String>,
    /// Nothing of the file could be read, so it may hold anything.
    pub is_unread: bool,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    /// `None` for a file that is of no interest.
    pub(crate) fn read(path: String, reader: impl Read) -> Option<Self> {
        let mut bytes = Vec::new();
        if let Err(error) = utf8_reader(reader).take(MAX_SEARCHED_BYTES).read_to_end(&mut bytes) {
            return Some(Self::unread(path, format!("it cannot be read: {error}")));
        }
        let mut text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let language = match Language::of(&path) {
            Some(language) if text.len() <= MAX_BYTES => Ok(language),
            Some(_) => Err(format!("it is larger than {} MiB", MAX_BYTES >> 20)),
            None => {
                Err("it seems to define tools, and is not Python, TypeScript or JavaScript".into())
            }
        };
        if language.is_err() && !TOOLS.signs.matches(&text) {
            Language::of(&path)?;
            text = String::new();
        }
        Some(Self { path, text, language, is_unread: false, line_starts: OnceLock::new() })
    }

    fn unread(path: String, cause: String) -> Self {
        Self {
            path,
            text: String::new(),
            language: Err(cause),
            is_unread: true,
            line_starts: OnceLock::new(),
        }
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let later = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(later).collect()
        })
    }

    /// The number of the line that holds the byte `offset`, from 1.
    pub(crate) fn line_at(&self, offset: u32) -> usize {
        self.line_starts().partition_point(|start| *start <= offset)
    }

    pub(crate) fn line(&self, number: usize) -> &str {
        let start =
            |index: usize| self.line_starts().get(index).map_or(self.text.len(), |at| *at as usize);
        number.checked_sub(1).map_or("", |index| self.text[start(index)..start(number)].trim_end())
    }
}

pub(crate) fn is_source(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    Language::of(path).is_some()
        || extension.is_some_and(|name| TOOLS.other_languages.contains(&name))
}

/// The folder that paths are counted from: `root`, or its parent if `root` is one file.
pub(crate) fn folder_of(root: &Path) -> &Path {
    let parent = root.parent().filter(|parent| !parent.as_os_str().is_empty());
    if root.is_dir() { root } else { parent.unwrap_or(Path::new(".")) }
}

pub(crate) fn read_folder(root: &Path) -> Result<Vec<SourceFile>, Diagnostic> {
    let resolved = root.canonicalize().map_err(|error| {
        Diagnostic::new(format!("cannot read {}: {error}", root.display()))
            .hint("name the folder that holds the agent's source code")
    })?;
    let folder = folder_of(&resolved).to_owned();
    let relative = |path: &Path| {
        let parts = path.strip_prefix(&folder).unwrap_or(path).iter();
        parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
    };
    // Only ignore files that are in the repository count, so that every machine finds the same.
    let is_in_repository = resolved.ancestors().any(|folder| folder.join(".git").exists());
    let walk = WalkBuilder::new(&resolved)
        .standard_filters(false)
        .git_ignore(true)
        .parents(is_in_repository)
        .require_git(is_in_repository)
        .filter_entry(|entry| !TOOLS.vendored.matches(&entry.file_name().to_string_lossy()))
        .sort_by_file_name(Ord::cmp)
        .build();
    let files = walk.filter_map(|entry| match entry {
        Ok(entry) => read_entry(&entry, relative(entry.path()), &folder),
        Err(ignore::Error::WithPath { path, err }) => {
            let cause =
                err.io_error().map_or_else(|| err.to_string(), |error| error.kind().to_string());
            Some(SourceFile::unread(relative(&path), format!("it cannot be read: {cause}")))
        }
        Err(error) => Some(SourceFile::unread(".".into(), error.to_string())),
    });
    Ok(files.collect())
}

fn read_entry(entry: &DirEntry, path: String, folder: &Path) -> Option<SourceFile> {
    if entry.path_is_symlink() {
        // What a link inside the folder points to is read under its own name.
        let target =
            entry.path().canonicalize().ok().filter(|target| !target.starts_with(folder))?;
        let link = SourceFile::unread(path, "it is a link out of the folder".into());
        return (target.is_dir() || is_source(&link.path))
            .then_some(SourceFile { is_unread: false, ..link });
    }
    if !entry.file_type()?.is_file() || !is_source(&path) {
        return None;
    }
    match File::open(entry.path()) {
        Ok(file) => SourceFile::read(path, file),
        Err(error) => {
            Some(SourceFile::unread(path, format!("it cannot be read: {}", error.kind())))
        }
    }
}
