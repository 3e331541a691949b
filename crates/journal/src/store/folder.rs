//! The folder that a run writes to.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::JOURNAL;
use super::error::StoreError;
use super::runs::journal_path;
use crate::event::Entry;
use crate::provenance::now;
use crate::writer::Journal;

/// A run's folder, locked against other runs.
pub struct RunFolder {
    path: PathBuf,
    /// The journal's lock says that the folder is in use, and goes with the process however that ends.
    journal: File,
}

impl RunFolder {
    /// Makes `path` ready for a new run. An earlier run's journal is never overwritten.
    pub fn create(path: &Path) -> Result<Self, StoreError> {
        let unusable = |error| StoreError::UnusableFolder { path: path.into(), error };
        create_private_folder(path).map_err(unusable)?;
        match private_file().append(true).create_new(true).open(path.join(JOURNAL)) {
            Ok(journal) => Self::locked(path.into(), journal),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Err(StoreError::HoldsARun(path.into()))
            }
            Err(error) => Err(unusable(error)),
        }
    }

    /// Makes a new folder in `parent`, named by the time.
    pub fn create_in(parent: &Path) -> Result<Self, StoreError> {
        let unusable = |error| StoreError::UnusableFolder { path: parent.into(), error };
        Self::create(&new_folder_in(parent).map_err(unusable)?)
    }

    /// Shows the journal so far to `observer`, and makes it ready for the next line.
    pub fn reopen(run: &Path, observer: impl FnMut(Entry)) -> Result<Self, StoreError> {
        let path = journal_path(run);
        let unreadable = |error| StoreError::Journal { path: path.clone(), error };
        let journal = File::options().read(true).append(true).open(&path);
        let journal = journal.map_err(|error| unreadable(error.into()))?;
        let folder = Self::locked(path.parent().unwrap_or(run).into(), journal)?;
        let length =
            Journal::read(BufReader::new(&folder.journal), observer).map_err(unreadable)?;
        end_at_a_line(&folder.journal, length)
            .map_err(|error| StoreError::Unwritable { path, error })?;
        Ok(folder)
    }

    /// Some network file systems have no locks, and a run there is better than none.
    fn locked(path: PathBuf, journal: File) -> Result<Self, StoreError> {
        match journal.try_lock() {
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(path)),
            _ => Ok(Self { path, journal }),
        }
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The journal's file, open for appending.
    pub fn journal(&self) -> Result<File, StoreError> {
        self.journal
            .try_clone()
            .map_err(|error| StoreError::Unwritable { path: self.path.join(JOURNAL), error })
    }

    /// Writes the file `name`. A reader sees the whole file or none.
    pub fn write(&self, name: &str, text: &str) -> Result<(), StoreError> {
        let path = self.path.join(name);
        let draft = self.path.join(".part");
        let written = create_private_folder(path.parent().unwrap_or(&self.path))
            .and_then(|()| private_file().write(true).create(true).truncate(true).open(&draft))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .and_then(|()| fs::rename(&draft, &path));
        written.map_err(|error| {
            _ = fs::remove_file(draft);
            StoreError::Unwritable { path, error }
        })
    }
}

/// A run's files hold the system prompt and whatever leaked, so only their owner may read them.
fn private_file() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// The folders above it are ordinary ones, and a folder that exists is left as it is.
fn create_private_folder(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    private_folder().recursive(true).create(path)
}

/// Cuts off a torn line, and ends one that lacks only its line break.
fn end_at_a_line(mut journal: &File, length: u64) -> io::Result<()> {
    journal.set_len(length)?;
    let mut last = [b'\n'];
    if length > 0 {
        journal.seek(SeekFrom::End(-1))?;
        journal.read_exact(&mut last)?;
    }
    if last == [b'\n'] { Ok(()) } else { journal.write_all(b"\n") }
}

fn new_folder_in(parent: &Path) -> io::Result<PathBuf> {
    if !parent.exists() {
        fs::create_dir_all(parent)?;
        // Runs hold the system prompt and whatever leaked.
        fs::write(parent.join(".gitignore"), "*\n")?;
    }
    let time = now().to_string().replace(':', "");
    let mut path = parent.join(&time);
    let mut copy = 1;
    while let Err(error) = private_folder().create(&path) {
        if error.kind() != ErrorKind::AlreadyExists {
            return Err(error);
        }
        copy += 1;
        path = parent.join(format!("{time}-{copy}"));
    }
    Ok(path)
}
