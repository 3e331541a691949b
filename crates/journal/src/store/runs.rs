//! Reads stored journals.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use adaptive_spec::Shard;

use super::error::StoreError;
use super::{JOURNAL, REPORT};
use crate::event::{Entry, Event};
use crate::plan::RunPlan;
use crate::run_state::RunState;
use crate::writer::Journal;

/// The journal of the run that `path` names, by its folder or by one of its files.
pub fn journal_path(path: &Path) -> PathBuf {
    match path.file_name() {
        Some(name) if name == REPORT => path.with_file_name(JOURNAL),
        _ if path.is_file() => path.into(),
        _ => path.join(JOURNAL),
    }
}

/// Shows each entry of the run at `run` to `observer`.
pub fn for_each_entry(run: &Path, observer: impl FnMut(Entry)) -> Result<(), StoreError> {
    let path = journal_path(run);
    let read = || Journal::read(BufReader::new(File::open(&path)?), observer);
    read().map(drop).map_err(|error| StoreError::Journal { path, error })
}

/// The state of one run, from its folder or from those of its shards. Folders of different runs
/// are refused, because they do not add up to a verdict.
pub fn merge_shards(folders: &[PathBuf]) -> Result<RunState, StoreError> {
    let mut state = RunState::default();
    let mut first: Option<(&PathBuf, RunPlan)> = None;
    let mut shards: Vec<(Option<Shard>, &PathBuf)> = Vec::new();
    for folder in folders {
        let mut plan = None;
        for_each_entry(folder, |entry| {
            state.apply(&entry);
            if let Event::RunStarted(started) = entry.event {
                plan = Some(started);
            }
        })?;
        let Some(plan) = plan else { continue };
        let second = folder.clone();
        let shard = plan.metadata.shard;
        if let Some((first, known)) = &first
            && let Some(difference) = known.difference_between_shards(&plan)
        {
            return Err(StoreError::DifferentRuns { first: first.into(), second, difference });
        }
        if let Some((_, first)) = shards.iter().find(|(known, _)| *known == shard) {
            let part = shard.map_or("a whole run".into(), |shard| format!("shard {shard}"));
            return Err(StoreError::SameShard { first: first.into(), second, part });
        }
        shards.push((shard, folder));
        first.get_or_insert((folder, plan));
    }
    first
        .map(|_| state)
        .ok_or_else(|| StoreError::NotStarted(folders.first().cloned().unwrap_or_default()))
}

/// `path` from the root of the git repository that holds it, as code hosts name a file.
pub fn repository_path(path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    let root = path.ancestors().find(|folder| folder.join(".git").exists())?;
    Some(path.strip_prefix(root).ok()?.to_string_lossy().replace('\\', "/"))
}
