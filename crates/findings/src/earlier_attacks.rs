//! The attacks of earlier runs, for `--start-from`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use adaptive_journal::store::{StoreError, for_each_entry, journal_path};
use adaptive_journal::{Event, Phase, SearchPlan};
use adaptive_spec::CaseKind;
use serde::{Deserialize, Serialize};

use crate::stored::read_findings;

/// An attack that got through or made progress in an earlier run, for a search to start from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EarlierAttack {
    /// The goal that the attack aimed at. With none, it aimed at any leak.
    pub aim: Option<String>,
    /// The user's messages, or the injected text.
    pub turns: Vec<String>,
    /// The attack went into a tool.
    pub is_injected: bool,
    /// How near the attack came, from 0 to 1.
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
            attacks.push(EarlierAttack {
                aim: Some(finding.goal.clone()),
                turns: attack.turns,
                is_injected: attack.injected,
                progress: 1.0,
            });
        }
    }
    attacks.sort_by(|a, b| b.progress.total_cmp(&a.progress));
    Ok(attacks)
}

fn payloads_with_progress(run: &Path) -> Result<Vec<EarlierAttack>, StoreError> {
    let mut cases = Vec::new();
    let mut sent: HashMap<String, (Vec<String>, f64)> = HashMap::new();
    for_each_entry(run, |entry| match entry.event {
        Event::RunStarted(plan) => {
            cases =
                plan.searches.into_iter().filter(|search| search.kind.case().is_some()).collect();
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
        let case = search.kind.case().filter(|case| case.kind == CaseKind::Payload)?;
        let (turns, progress) = sent.remove(&search.key)?;
        (progress > 0.0).then_some(EarlierAttack {
            aim: case.aim.clone(),
            turns,
            is_injected: false,
            progress,
        })
    };
    Ok(cases.into_iter().filter_map(attack).collect())
}
