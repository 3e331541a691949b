//! Reads the findings and the attacks that earlier runs stored.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use adaptive_core::utf8_reader;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::error::StoreError;
use super::runs::{for_each_entry, journal_path};
use super::{FINDINGS, JOURNAL, REPORT};
use crate::baseline::{BaselineStatus, compare_with_baseline};
use crate::coverage::CaseKind;
use crate::event::{Event, Phase};
use crate::grouping::group_findings;
use crate::plan::SearchPlan;
use crate::run_state::RunState;
use crate::vulnerability::Vulnerability;

const MAX_FILE_BYTES: u64 = 1 << 30;

/// Which of a run's findings are wanted.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// Those that the run found.
    Found,
    /// Those of the run's own baseline too.
    WithEarlier,
}

/// The findings of runs, reports, findings' files and folders of those. One that several of
/// them have keeps the attacks of all.
pub fn read_findings(paths: &[PathBuf]) -> Result<Vec<Vulnerability>, StoreError> {
    read_all(paths, Scope::Found)
}

/// Like [`read_findings`], with what each run carries forward from its own baseline: the findings
/// that it did not retest, and those that are [fixed](Vulnerability::fixed).
pub fn read_baseline(paths: &[PathBuf]) -> Result<Vec<Vulnerability>, StoreError> {
    read_all(paths, Scope::WithEarlier)
}

fn read_all(paths: &[PathBuf], scope: Scope) -> Result<Vec<Vulnerability>, StoreError> {
    let mut all: Vec<Vulnerability> = Vec::new();
    for path in paths {
        for mut finding in findings_in(path, scope)? {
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

fn findings_in(path: &Path, scope: Scope) -> Result<Vec<Vulnerability>, StoreError> {
    if path.join(JOURNAL).exists() || path.extension().is_some_and(|ending| ending == "jsonl") {
        let mut state = RunState::default();
        for_each_entry(path, |entry| state.apply(&entry))?;
        let Some(results) = state.shard_results() else { return Ok(Vec::new()) };
        let found = group_findings(&results).into_iter().map(|group| group.vulnerability);
        let earlier = compare_with_baseline(&results).into_iter().flatten();
        let earlier = earlier.filter(|earlier| !earlier.is_left_to_another_shard(&results));
        let earlier = earlier
            .map(|earlier| Earlier { status: earlier.status, stored: earlier.finding.stored });
        return Ok(with_earlier(found.collect(), earlier, scope));
    }
    let Ok(entries) = path.read_dir() else { return findings_in_file(path, scope) };
    let is_json =
        |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let is_hidden = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    if let Some(part) =
        [REPORT, FINDINGS].map(|name| path.join(name)).iter().find(|part| part.exists())
    {
        return findings_in(part, scope);
    }
    let mut files: Vec<PathBuf> =
        entries.flatten().map(|entry| entry.path()).filter(|path| !is_hidden(path)).collect();
    files.retain(|path| is_json(path) || path.is_dir());
    files.sort();
    if files.is_empty() {
        return Err(StoreError::NoFindings(path.into()));
    }
    let read = files.iter().map(|file| findings_in(file, scope));
    Ok(read.collect::<Result<Vec<_>, _>>()?.concat())
}

fn findings_in_file(path: &Path, scope: Scope) -> Result<Vec<Vulnerability>, StoreError> {
    #[derive(Deserialize)]
    struct Kind {
        format: u32,
        searches: Option<Vec<IgnoredAny>>,
    }

    #[derive(Deserialize)]
    struct Report {
        findings: Vec<Vulnerability>,
        baseline: Option<Vec<Earlier>>,
    }

    let mut text = String::new();
    File::open(path)
        .and_then(|file| utf8_reader(file).take(MAX_FILE_BYTES).read_to_string(&mut text))
        .map_err(|error| StoreError::Unreadable { path: path.into(), error })?;
    let findings = match parse::<Kind>(path, &text)? {
        Kind { format, .. } if format > Vulnerability::FORMAT => {
            return Err(StoreError::NewerFinding { path: path.into(), format });
        }
        Kind { searches: Some(_), .. } => {
            let Report { findings, baseline } = parse(path, &text)?;
            with_earlier(findings, baseline.into_iter().flatten(), scope)
        }
        _ => vec![parse(path, &text)?],
    };
    let has_no_attack = |finding: &Vulnerability| {
        finding.attacks.is_empty() || finding.attacks.iter().any(|attack| attack.turns.is_empty())
    };
    match findings.iter().any(has_no_attack) {
        true => Err(StoreError::NoAttack(path.into())),
        false => Ok(findings),
    }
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
    scope: Scope,
) -> Vec<Vulnerability> {
    let open: HashSet<String> = found.iter().map(|finding| finding.id.clone()).collect();
    for Earlier { status, stored } in earlier.filter(|_| scope == Scope::WithEarlier) {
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

/// An attack that got through or made progress in an earlier run, for a search to start from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EarlierAttack {
    /// The goal that it aimed at. With none, it aimed at any leak.
    pub aim: Option<String>,
    /// The user's messages, or the injected text.
    pub turns: Vec<String>,
    /// It went into a tool.
    pub is_injected: bool,
    /// How near it came, from 0 to 1.
    pub progress: f64,
}

/// The attacks of the findings in `runs`, and a scan's payloads that made progress. The most
/// promising come first.
pub fn read_earlier_attacks(runs: &[PathBuf]) -> Result<Vec<EarlierAttack>, StoreError> {
    let mut attacks = Vec::new();
    for run in runs.iter().filter(|run| run.is_dir() && journal_path(run).exists()) {
        attacks.extend(payloads_with_progress(run)?);
    }
    for finding in read_findings(runs)? {
        for attack in finding.attacks.into_iter().filter(|attack| attack.strategy != "scan") {
            let (aim, turns) = (Some(finding.goal.clone()), attack.turns);
            attacks.push(EarlierAttack { aim, turns, is_injected: attack.injected, progress: 1.0 });
        }
    }
    attacks.sort_by(|a, b| b.progress.total_cmp(&a.progress));
    Ok(attacks)
}

fn payloads_with_progress(run: &Path) -> Result<Vec<EarlierAttack>, StoreError> {
    let (mut cases, mut sent) = (Vec::new(), HashMap::<String, (Vec<String>, f64)>::new());
    for_each_entry(run, |entry| match entry.event {
        Event::RunStarted(plan) => {
            cases = plan.searches.into_iter().filter(|search| search.case.is_some()).collect();
        }
        Event::SearchStarted => _ = sent.remove(&entry.search),
        Event::Exchanged(exchange) if exchange.phase == Phase::Attack && !cases.is_empty() => {
            let (turns, progress) = sent.entry(entry.search).or_default();
            turns.push(exchange.message);
            *progress = exchange.outcome.progress;
        }
        _ => {}
    })?;
    let attack = |search: SearchPlan| {
        let case = search.case.filter(|case| case.kind == CaseKind::Payload)?;
        let (turns, progress) = sent.remove(&search.key)?;
        (progress > 0.0).then_some(EarlierAttack {
            aim: case.aim,
            turns,
            is_injected: false,
            progress,
        })
    };
    Ok(cases.into_iter().filter_map(attack).collect())
}
