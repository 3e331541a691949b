//! Lists the searches of a run.

mod checks;
mod compare;
mod draft;
mod replay;
mod scan;
mod search;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use adaptive_catalog::Catalog;
use adaptive_journal::{KnownVulnerability, RunMetadata};
use adaptive_spec::{Coverage, digest, today};

use crate::error::ConfigError;
use crate::file::DEFAULT_PATH;
use crate::spec::{ConfigFile, Mode, RunSpec};
use checks::{check_limits, check_parameter_names};
use draft::Planner;
pub use draft::{Method, Plan, PlanContext, PlannedSearch, StrategyInfo, TargetVariant};
pub use search::needs_attacker;

/// The searches of the run that `spec` describes. It refuses a run that could not test its goals.
pub fn plan(spec: &RunSpec, catalog: &Catalog, context: &PlanContext) -> Result<Plan, ConfigError> {
    check_limits(spec)?;
    check_parameter_names(spec, context)?;
    let mut planner = Planner::new(spec, catalog, context)?;
    match &spec.mode {
        Mode::Search => search::plan(&mut planner)?,
        Mode::Compare(compare) => compare::plan(&mut planner, compare)?,
        Mode::Scan(scan) => scan::plan(&mut planner, scan)?,
        Mode::Replay(replay) => replay::plan(&mut planner, replay)?,
    }
    let mut inputs = inputs(spec);
    // Parts of a run that tested different versions do not add up to a verdict on either.
    if let Some(version) = spec.system.as_ref().and_then(|system| system.version.as_deref()) {
        inputs.insert("the system's version".into(), digest([version]));
    }
    inputs.insert("the payloads or findings that are sent".into(), planner.sent.finish());
    let metadata = RunMetadata {
        date: today(),
        inputs,
        target_flags: target_flags(spec),
        shard: spec.shard,
        gate: spec.gate.clone(),
        system: spec.system.clone(),
        baseline: spec
            .baseline
            .as_ref()
            .map(|all| all.iter().map(KnownVulnerability::from).collect()),
        // The runner knows these once it has connected.
        endpoints: BTreeMap::new(),
        run: None,
        guard: None,
    };
    let coverage = Coverage {
        not_tested: planner.not_tested,
        not_selected: spec.not_selected.clone(),
        frameworks: catalog.frameworks.all().into(),
        matrix: spec.matrix.clone(),
        policy: spec.policy.clone(),
    };
    Ok(Plan { coverage, metadata, ..planner.plan })
}

/// Digests of what must be the same in every shard, and at every resume.
fn inputs(spec: &RunSpec) -> BTreeMap<String, String> {
    let of_goals = || {
        let goals = serde_json::to_string(&spec.goals).expect("a goal has only string keys");
        [("the goals".into(), digest([&*goals]))].into()
    };
    spec.source.as_ref().map_or_else(of_goals, |source| source.digests.clone())
}

/// The flags that lead `adaptive replay` to the same target.
fn target_flags(spec: &RunSpec) -> Vec<String> {
    let path = spec.source.as_ref().and_then(|source| match &source.file {
        ConfigFile::Path(path) => Some(path.display().to_string()),
        _ => None,
    });
    // With several levels, each finding's command names its own.
    let level = match &spec.mode {
        Mode::Compare(compare) if compare.levels.len() > 1 => None,
        _ => spec.source.as_ref().and_then(|source| source.overrides.level),
    };
    let flags = [
        ("-c", path.filter(|path| path != DEFAULT_PATH)),
        ("--level", level.map(|level| level.to_string())),
        ("--local-model", spec.local_model.clone()),
        ("--guard", spec.guard.as_ref().map(|path| path.display().to_string())),
    ];
    flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect()
}
