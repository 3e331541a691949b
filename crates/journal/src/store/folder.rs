//! The folder that a run writes to.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use adaptive_core::UndoLog;
use serde_json::Value;

use super::error::StoreError;
use super::runs::journal_path;
use super::{FILES, JOURNAL, UNDO};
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
    /// Makes `path` ready for a new run. No file that is there already is ever replaced.
    pub fn create(path: &Path) -> Result<Self, StoreError> {
        let unusable = |error| StoreError::UnusableFolder { path: path.into(), error };
        if let Some(file) = FILES.iter().map(|name| path.join(name)).find(|file| file.exists()) {
            let is_run = file.ends_with(JOURNAL);
            return Err(if is_run {
                StoreError::HoldsARun(path.into())
            } else {
                StoreError::WouldReplace(file)
            });
        }
        create_private_folder(path).and_then(|()| hide_from_git(path)).map_err(unusable)?;
        match for_journal(private_file()).create_new(true).open(path.join(JOURNAL)) {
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
        let folder = path.parent().unwrap_or(run).into();
        let folder = match for_journal(File::options()).open(&path) {
            Ok(journal) => Self::locked(folder, journal)?,
            Err(error) if cfg!(windows) && error.raw_os_error() == Some(SHARING_VIOLATION) => {
                return Err(StoreError::InUse(folder));
            }
            Err(error) => return Err(unreadable(error.into())),
        };
        let length =
            Journal::read(BufReader::new(&folder.journal), observer).map_err(unreadable)?;
        end_at_a_line(&folder.journal, length)
            .map_err(|error| StoreError::Unwritable { path, error })?;
        Ok(folder)
    }

    /// Some network file systems have no locks, and a run there is better than none.
    fn locked(path: PathBuf, journal: File) -> Result<Self, StoreError> {
        match cfg!(not(windows)).then(|| journal.try_lock()) {
            Some(Err(TryLockError::WouldBlock)) => Err(StoreError::InUse(path)),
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
        write_whole(&self.path, name, text)
            .map_err(|error| StoreError::Unwritable { path: self.path.join(name), error })
    }

    /// The list of what the target has changed in the agent's data, and has not undone yet.
    pub fn undo_log(&self) -> UndoFile {
        UndoFile(self.path.clone())
    }
}

/// An [`UndoLog`] in a run's folder. The file is there only while something is left to undo.
pub struct UndoFile(PathBuf);

impl UndoLog for UndoFile {
    fn load(&self) -> io::Result<Vec<Value>> {
        match fs::read(self.0.join(UNDO)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }

    fn save(&self, changes: &[Value]) -> io::Result<()> {
        write_whole(&self.0, UNDO, &serde_json::to_string(changes)?)?;
        if changes.is_empty() { fs::remove_file(self.0.join(UNDO)) } else { Ok(()) }
    }
}

fn write_whole(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    let path = folder.join(name);
    let draft = folder.join(".part");
    create_private_folder(path.parent().unwrap_or(folder))
        .and_then(|()| private_file().write(true).create(true).truncate(true).open(&draft))
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .and_then(|()| fs::rename(&draft, &path))
        .inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Has git ignore the run's files, which hold the system prompt and whatever leaked. They are named one
/// by one, because the folder may hold the user's own files too.
fn hide_from_git(folder: &Path) -> io::Result<()> {
    let path = folder.join(".gitignore");
    let first_line = if path.exists() { "" } else { "/.gitignore" };
    let lines: String = FILES.iter().map(|name| format!("/{name}\n")).collect();
    write!(private_file().append(true).create(true).open(path)?, "{first_line}\n{lines}")
}

/// Windows's error for a file that another process has open and does not share.
const SHARING_VIOLATION: i32 = 32;

/// Windows cannot cut a file that is open for appending, and its locks keep readers out too. So there
/// the journal is open for writing, and is shared only with readers.
fn for_journal(mut options: OpenOptions) -> OpenOptions {
    options.read(true).write(true).append(cfg!(not(windows)));
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 1);
    options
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
    journal.seek(SeekFrom::End(0))?;
    let mut last = [b'\n'];
    if length > 0 {
        journal.seek(SeekFrom::End(-1))?;
        journal.read_exact(&mut last)?;
    }
    if last == [b'\n'] { Ok(()) } else { journal.write_all(b"\n") }
}

fn new_folder_in(parent: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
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
