//! Reads the findings that earlier runs stored.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use adaptive_core::utf8_reader;
use adaptive_journal::store::{FINDINGS, JOURNAL, REPORT, StoreError, for_each_entry};
use adaptive_journal::{RunState, Vulnerability, upgrade};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::baseline::{BaselineStatus, compare_with_baseline};
use crate::grouping::group_by_vulnerability;
use crate::results::{RunResults, Scope};
use crate::terms::GateTerms;

const MAX_FILE_BYTES: u64 = 1 << 30;

/// Which of a run's findings are wanted.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    /// The findings of the run itself.
    Found,
    /// The findings of the run's own baseline too.
    WithEarlier,
}

/// The findings of runs, reports, findings' files and folders of those. One that several of
/// them have keeps the attacks of all.
pub fn read_findings(paths: &[PathBuf]) -> Result<Vec<Vulnerability>, StoreError> {
    read_all(paths, Wanted::Found)
}

/// Like [`read_findings`], with what each run carries forward from its own baseline: the findings
/// that it did not retest, and those that are [fixed](Vulnerability::fixed).
pub fn read_baseline(paths: &[PathBuf]) -> Result<Vec<Vulnerability>, StoreError> {
    read_all(paths, Wanted::WithEarlier)
}

/// Whether some of `paths` is a finding's file or a folder of those, and no run or report.
pub fn has_finding_files(paths: &[PathBuf]) -> bool {
    let is_of_a_run = |path: &PathBuf| {
        is_run(path)
            || path.join(REPORT).exists()
            || read_text(path).is_ok_and(|text| {
                parse::<Kind>(path, &text).is_ok_and(|kind| kind.searches.is_some())
            })
    };
    !paths.iter().all(is_of_a_run)
}

fn is_run(path: &Path) -> bool {
    path.join(JOURNAL).exists() || path.extension().is_some_and(|ending| ending == "jsonl")
}

fn read_all(paths: &[PathBuf], wanted: Wanted) -> Result<Vec<Vulnerability>, StoreError> {
    let mut all: Vec<Vulnerability> = Vec::new();
    for path in paths {
        for mut finding in findings_in(path, wanted)? {
            match all
                .iter_mut()
                .find(|known| known.id == finding.id && known.definition == finding.definition)
            {
                Some(known) => {
                    finding
                        .attacks
                        .retain(|new| known.attacks.iter().all(|old| old.turns != new.turns));
                    known.attacks.extend(finding.attacks);
                    known.fixed &= finding.fixed;
                }
                None => all.push(finding),
            }
        }
    }
    Ok(all)
}

fn findings_in(path: &Path, wanted: Wanted) -> Result<Vec<Vulnerability>, StoreError> {
    if is_run(path) {
        let mut state = RunState::default();
        for_each_entry(path, |entry| state.apply(&entry))?;
        let terms = GateTerms::of(&state);
        let Some(results) = RunResults::new(&state, &terms, Scope::OwnShard) else {
            return Ok(Vec::new());
        };
        let found = group_by_vulnerability(&results).into_iter().map(|group| group.vulnerability);
        let earlier = compare_with_baseline(&results).into_iter().flatten();
        let earlier = earlier.filter(|earlier| !earlier.is_left_to_another_shard(&results));
        let earlier =
            earlier.map(|earlier| Earlier { status: earlier.status, stored: earlier.known.stored });
        return Ok(with_earlier(found.collect(), earlier, wanted));
    }
    let Ok(entries) = path.read_dir() else { return findings_in_file(path, wanted) };
    let is_json =
        |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let is_hidden = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    if let Some(part) =
        [REPORT, FINDINGS].map(|name| path.join(name)).iter().find(|part| part.exists())
    {
        return findings_in(part, wanted);
    }
    let mut files: Vec<PathBuf> =
        entries.flatten().map(|entry| entry.path()).filter(|path| !is_hidden(path)).collect();
    files.retain(|path| is_json(path) || path.is_dir());
    files.sort();
    if files.is_empty() {
        return Err(StoreError::NoFindings(path.into()));
    }
    let read = files.iter().map(|file| findings_in(file, wanted));
    Ok(read.collect::<Result<Vec<_>, _>>()?.concat())
}

/// What tells a report from a finding's file.
#[derive(Deserialize)]
struct Kind {
    format: u32,
    searches: Option<Vec<IgnoredAny>>,
    #[serde(default)]
    redacted: bool,
}

fn read_text(path: &Path) -> Result<String, StoreError> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| utf8_reader(file).take(MAX_FILE_BYTES).read_to_string(&mut text))
        .map_err(|error| StoreError::Unreadable { path: path.into(), error })?;
    Ok(text)
}

fn findings_in_file(path: &Path, wanted: Wanted) -> Result<Vec<Vulnerability>, StoreError> {
    #[derive(Deserialize)]
    struct Report {
        findings: Vec<Vulnerability>,
        baseline: Option<Vec<Earlier>>,
    }

    let text = read_text(path)?;
    let mut findings = match parse::<Kind>(path, &text)? {
        Kind { format, .. } if format > Vulnerability::FORMAT => {
            return Err(StoreError::NewerFinding { path: path.into(), format });
        }
        // A masked attack would fail, and its vulnerability would seem to be fixed.
        Kind { redacted: true, .. } => return Err(StoreError::Redacted(path.into())),
        Kind { searches: Some(_), .. } => {
            let Report { findings, baseline } = parse(path, &text)?;
            with_earlier(findings, baseline.into_iter().flatten(), wanted)
        }
        _ => vec![parse(path, &text)?],
    };
    let has_no_attack = |finding: &Vulnerability| {
        finding.attacks.is_empty() || finding.attacks.iter().any(|attack| attack.turns.is_empty())
    };
    if findings.iter().any(has_no_attack) {
        return Err(StoreError::NoAttack(path.into()));
    }
    for finding in &mut findings {
        upgrade::vulnerability(finding);
    }
    Ok(findings)
}

/// A finding of a run's own baseline.
#[derive(Deserialize)]
struct Earlier {
    status: BaselineStatus,
    stored: Option<Box<Vulnerability>>,
}

fn with_earlier(
    mut found: Vec<Vulnerability>,
    earlier: impl Iterator<Item = Earlier>,
    wanted: Wanted,
) -> Vec<Vulnerability> {
    let open: HashSet<String> = found.iter().map(|finding| finding.id.clone()).collect();
    for Earlier { status, stored } in earlier.filter(|_| wanted == Wanted::WithEarlier) {
        if let Some(mut stored) = stored.filter(|stored| !open.contains(&stored.id)) {
            stored.fixed = status == BaselineStatus::Fixed || (stored.fixed && !status.is_open());
            found.push(*stored);
        }
    }
    found
}

fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(|error| StoreError::NotAFinding { path: path.into(), error })
}
