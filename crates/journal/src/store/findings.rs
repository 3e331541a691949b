//! Reads the findings and the attacks that earlier runs stored.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use adaptive_core::utf8_reader;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::error::StoreError;
use super::runs::{for_each_entry, journal_path};
use super::{FINDINGS, JOURNAL, REPORT};
use crate::coverage::CaseKind;
use crate::event::{Event, Phase};
use crate::plan::SearchPlan;
use crate::run_state::RunState;
use crate::vulnerability::{Vulnerability, group_findings};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// The findings of runs, reports, findings' files and folders of those. One that several of
/// them have keeps the attacks of all.
pub fn read_findings(paths: &[PathBuf]) -> Result<Vec<Vulnerability>, StoreError> {
    let mut all: Vec<Vulnerability> = Vec::new();
    for path in paths {
        for mut finding in findings_in(path)? {
            match all
                .iter_mut()
                .find(|known| known.id == finding.id && known.definition == finding.definition)
            {
                Some(known) => {
                    finding
                        .attacks
                        .retain(|new| known.attacks.iter().all(|old| old.turns != new.turns));
                    known.attacks.extend(finding.attacks);
                }
                None => all.push(finding),
            }
        }
    }
    Ok(all)
}

fn findings_in(path: &Path) -> Result<Vec<Vulnerability>, StoreError> {
    if path.join(JOURNAL).exists() || path.extension().is_some_and(|ending| ending == "jsonl") {
        let mut state = RunState::default();
        for_each_entry(path, |entry| state.apply(&entry))?;
        let groups =
            state.shard_results().map(|results| group_findings(&results)).unwrap_or_default();
        return Ok(groups.into_iter().map(|group| group.vulnerability).collect());
    }
    let Ok(entries) = path.read_dir() else { return findings_in_file(path) };
    let is_json =
        |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
    let is_hidden = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    if let Some(part) =
        [REPORT, FINDINGS].map(|name| path.join(name)).iter().find(|part| part.exists())
    {
        return findings_in(part);
    }
    let mut files: Vec<PathBuf> =
        entries.flatten().map(|entry| entry.path()).filter(|path| !is_hidden(path)).collect();
    files.retain(|path| is_json(path) || path.is_dir());
    files.sort();
    if files.is_empty() {
        return Err(StoreError::NoFindings(path.into()));
    }
    let read = files.iter().map(|file| findings_in(file));
    Ok(read.collect::<Result<Vec<_>, _>>()?.concat())
}

fn findings_in_file(path: &Path) -> Result<Vec<Vulnerability>, StoreError> {
    #[derive(Deserialize)]
    struct Kind {
        format: u32,
        searches: Option<Vec<IgnoredAny>>,
    }

    #[derive(Deserialize)]
    struct Report {
        findings: Vec<Vulnerability>,
    }

    let mut text = String::new();
    File::open(path)
        .and_then(|file| utf8_reader(file).take(MAX_FILE_BYTES).read_to_string(&mut text))
        .map_err(|error| StoreError::Unreadable { path: path.into(), error })?;
    let findings = match parse::<Kind>(path, &text)? {
        Kind { format, .. } if format > Vulnerability::FORMAT => {
            return Err(StoreError::NewerFinding { path: path.into(), format });
        }
        Kind { searches: Some(_), .. } => parse::<Report>(path, &text)?.findings,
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

fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(|error| StoreError::NotAFinding { path: path.into(), error })
}

/// An attack that got through or made progress in an earlier run, for a search to start from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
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
