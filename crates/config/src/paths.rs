//! The paths of a run's description.

use std::path::{Path, PathBuf};

use adaptive_journal::store::repository_path;
use serde::{Deserialize, Serialize, Serializer};

/// The absolute path of the folder in which a run was described. Every other path of the run is
/// absolute or relative to it, so a run can be resumed from anywhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkingDir(#[serde(serialize_with = "lossy")] PathBuf);

impl WorkingDir {
    /// The process's current folder.
    pub fn current() -> Self {
        Self(std::env::current_dir().unwrap_or_default())
    }

    /// Where `path` is now. On a machine that lacks the working folder, such as another CI runner,
    /// the current folder stands in for it.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let is_elsewhere = self.0 != Self::current().0 && self.0.is_dir();
        if is_elsewhere { self.0.join(path) } else { path.into() }
    }

    /// `path` from the working folder if it is inside that, as code scanning wants it.
    /// `path` from the root of its git repository, or from this folder if it is in none.
    pub(crate) fn in_repository(&self, path: &Path) -> String {
        let whole = self.locate(path);
        repository_path(&whole)
            .unwrap_or_else(|| self.relative(path).to_string_lossy().replace('\\', "/"))
    }

    pub(crate) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.0).or(path.strip_prefix(".")).unwrap_or(path)
    }
}

/// A path that is not Unicode must not stop a run. Only its resume will not find the file.
pub(crate) fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(serializer)
}

pub(crate) fn lossy_if_some<S: Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(serializer)
}
