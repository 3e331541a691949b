//! The quantised copy of each model, in the folder that the Hugging Face cache keeps for
//! other programs' files.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::convert::convert;
use crate::hub::{self, Repository};
use crate::{LoadError, Progress};

/// A change in how models are converted needs a new name.
const FILE: &str = "q4_k.v1.gguf";
const CHECKSUM: &str = "q4_k.v1.crc32";

/// Where a model's weights come from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    Hub(String),
    Folder(PathBuf),
    Gguf(PathBuf),
}

/// A GGUF file of `source`. The first call for a model downloads and quantises it.
pub(crate) fn gguf_of(source: &Source, progress: &dyn Progress) -> Result<PathBuf, LoadError> {
    match source {
        Source::Gguf(path) => Ok(path.clone()),
        Source::Folder(path) => quantised(&fingerprint(path)?, progress, || Ok(path.clone())),
        Source::Hub(name) => quantised(&name.replace('/', "--"), progress, || {
            Repository::new(name)?.snapshot(progress)
        }),
    }
}

fn quantised(
    key: &str,
    progress: &dyn Progress,
    originals: impl FnOnce() -> Result<PathBuf, LoadError>,
) -> Result<PathBuf, LoadError> {
    let folder = hub::home()?.join("assets").join("adaptive").join(key);
    let path = folder.join(FILE);
    // Checked before the lock too, so that a finished cache may be read-only.
    if is_intact(&folder) {
        return Ok(path);
    }
    let _lock = lock(&folder, progress).map_err(|error| LoadError::unwritable(&folder, &error))?;
    if is_intact(&folder) {
        return Ok(path);
    }
    if path.exists() {
        progress.say(&format!("{} is damaged, so it is made again.", path.display()));
    }
    let draft = path.with_extension("part");
    let made = convert(&originals()?, &draft, progress).and_then(|()| {
        checksum(&draft)
            .and_then(|sum| fs::write(folder.join(CHECKSUM), sum))
            .and_then(|()| fs::rename(&draft, &path))
            .map_err(|error| LoadError::unwritable(&path, &error))
    });
    // After a full disk, that space is wanted back.
    let _ = fs::remove_file(&draft);
    made.map(|()| path)
}

/// Damaged weights would still answer, with nonsense that no rule fires on.
fn is_intact(folder: &Path) -> bool {
    let expected = fs::read_to_string(folder.join(CHECKSUM));
    expected.is_ok_and(|expected| checksum(&folder.join(FILE)).is_ok_and(|sum| sum == expected))
}

fn checksum(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut buffer = vec![0; 1 << 18];
    let mut hasher = crc32fast::Hasher::new();
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(format!("{:08x}", hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// The system lets go of it when the process ends, however it ends.
fn lock(folder: &Path, progress: &dyn Progress) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("lock"))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        progress.say("Waiting for another run, which is preparing the same model.");
    }
    file.lock()?;
    Ok(file)
}

/// A name that changes when a file in `folder` does.
fn fingerprint(folder: &Path) -> Result<String, LoadError> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let path = entry?.path();
        let is_read = path
            .extension()
            .is_some_and(|end| end == "json" || end == "jinja" || end == "safetensors");
        let Some(file) = fs::metadata(&path).ok().filter(|_| is_read) else { return Ok(None) };
        Ok(Some(format!(
            "{path:?} {} {:?}",
            file.len(),
            file.modified()?.duration_since(UNIX_EPOCH)
        )))
    };
    let files: io::Result<Vec<_>> =
        fs::read_dir(folder).and_then(|all| all.map(describe).collect());
    let mut files: Vec<String> =
        files.map_err(|error| LoadError::damaged(folder, error))?.into_iter().flatten().collect();
    files.sort();
    Ok(format!("folder-{:08x}", crc32fast::hash(files.concat().as_bytes())))
}
