//! The source files of an earlier revision. They are read from git's objects, so no filter or hook runs.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use adaptive_core::Diagnostic;

use crate::patterns::TOOLS;
use crate::sources::{SourceFile, is_source};

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).env("GIT_NO_LAZY_FETCH", "1");
    git
}

/// The files that were in `folder` at `revision`.
pub(crate) fn read_revision(folder: &Path, revision: &str) -> Result<Vec<SourceFile>, Diagnostic> {
    let failed = |cause: &dyn std::fmt::Display| {
        Diagnostic::new(format!("cannot read `{revision}` from git: {cause}"))
            .hint("name a commit or a branch, such as origin/main; a shallow clone may have to fetch it first")
    };
    let listing = git(folder)
        .args(["ls-tree", "-r", "-z", "--end-of-options", revision])
        .output()
        .map_err(|error| failed(&error))?;
    if !listing.status.success() {
        return Err(failed(
            &String::from_utf8_lossy(&listing.stderr).trim().trim_start_matches("fatal: "),
        ));
    }
    let listing = String::from_utf8_lossy(&listing.stdout);
    // Each entry is "MODE blob ID\tPATH", and the mode of a plain file starts with 100.
    let entries =
        listing.split('\0').filter(|entry| entry.starts_with("100")).filter_map(|entry| {
            let (object, path) = entry.split_once('\t')?;
            let is_wanted =
                is_source(path) && !path.split('/').any(|part| TOOLS.vendored.matches(part));
            is_wanted.then_some((object.rsplit(' ').next()?, path))
        });
    read_objects(folder, entries).map_err(|error| failed(&error))
}

fn read_objects<'a>(
    folder: &Path,
    entries: impl Iterator<Item = (&'a str, &'a str)>,
) -> std::io::Result<Vec<SourceFile>> {
    let mut child = git(folder)
        .args(["cat-file", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut requests = child.stdin.take().expect("it is piped");
    let mut answers = BufReader::new(child.stdout.take().expect("it is piped"));
    let mut files = Vec::new();
    for (object, path) in entries {
        requests.write_all(format!("{object}\n").as_bytes())?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok());
        let mut content = (&mut answers)
            .take(size.ok_or_else(|| std::io::Error::other(format!("{path} is missing")))?);
        files.extend(SourceFile::read(path.into(), &mut content));
        std::io::copy(&mut content, &mut std::io::sink())?;
        answers.skip_until(b'\n')?;
    }
    drop(requests);
    child.wait()?;
    Ok(files)
}
