//! From a command's flags to the description of its run.

use std::path::{Path, PathBuf};

use adaptive_catalog::practice::Level;
use adaptive_code::CodeReport;
use adaptive_config::{
    CompareSpec, Config, ConfigError, Mode, Overrides, ReplaySpec, RunSpec, ScanModel, ScanSpec,
};
use adaptive_core::{Diagnostic, Environment};
use adaptive_findings::{has_finding_files, read_baseline, read_earlier_attacks, read_findings};
use adaptive_journal::store::StoreError;

use super::args::{
    CodeArguments, CompareArguments, LimitArguments, PlanArguments, ReplayArguments, ScanArguments,
};
use super::view;
use crate::error::Error;

pub(super) fn search(arguments: &PlanArguments) -> Result<RunSpec, Error> {
    attack(Mode::Search, arguments, arguments.practice.level)
}

pub(super) fn compare(arguments: &CompareArguments) -> Result<RunSpec, Error> {
    let CompareArguments { plan, levels, sweep, attacker_models, .. } = arguments;
    let mut compare = CompareSpec::default();
    compare.sweeps = sweep.clone();
    compare.levels = levels.clone();
    compare.attackers.extend(attacker_models.iter().map(|model| model.trim().to_owned()));
    compare.levels.sort();
    compare.levels.dedup();
    let level = plan.practice.level.or(compare.levels.first().copied());
    attack(Mode::Compare(compare), plan, level)
}

fn attack(mode: Mode, arguments: &PlanArguments, level: Option<Level>) -> Result<RunSpec, Error> {
    let PlanArguments { attacker, search, gate, .. } = arguments;
    let mut overrides = attacker.overrides(search.temperature);
    overrides.goals = arguments.filter.selection(&arguments.goals);
    overrides.level = level;
    overrides.agent.clone_from(&arguments.practice.agent_process);
    overrides.prompts = arguments.prompts.clone();

    let mut spec =
        resolve(&find_config(arguments.config.as_deref())?, mode, &overrides, &arguments.limits)?;
    spec.strategies.clone_from(&arguments.strategies);
    spec.local_model.clone_from(&arguments.practice.local_model);
    spec.guard.clone_from(&arguments.practice.guard);
    search.apply(&mut spec.settings);
    spec.repeats = search.repeats;
    spec.start_from = if_any(&arguments.start_from, read_earlier_attacks)?;
    spec.gate.fail_on = gate.fail_on;
    spec.baseline = if_any(&gate.baseline, read_baseline)?;
    spec.gate.fail_on_new = gate.fail_on_new;
    spec.gate.is_baseline_committed = has_finding_files(&gate.baseline);
    if gate.fail_on_new && spec.baseline.is_none() {
        return Err(needs_baseline().into());
    }
    Ok(spec)
}

pub(super) fn scan(arguments: &ScanArguments) -> Result<RunSpec, Error> {
    let mut scan = ScanSpec::default();
    scan.payloads = arguments.payloads.clone();
    scan.scenarios = arguments.scenarios.clone();
    scan.categories = arguments.categories.clone();
    scan.per_category = arguments.per_category;
    let mut overrides = Overrides::default();
    overrides.goals.ids = arguments.goals.clone();
    overrides.prompts = arguments.prompts.clone();

    let flags = &arguments.model;
    let found =
        if flags.model.is_some() { None } else { Config::find(arguments.config.as_deref())? };
    if found.is_none() {
        let model = overrides.scan_model.insert(ScanModel::default());
        model.model = flags.model.clone();
        model.base_url = flags.base_url.clone();
        model.api_key_env.clone_from(&flags.api_key_env);
        model.provider = flags.provider;
        model.tool_format = flags.tool_format;
    }
    let config = found.map_or_else(|| Config::for_scan(arguments.prompts.as_deref()), Ok)?;
    let mut spec = resolve(&config, Mode::Scan(scan), &overrides, &arguments.limits)?;
    spec.local_model.clone_from(&arguments.local_model);
    spec.settings.verify = arguments.verify;
    spec.gate.fail_above = arguments.fail_above;
    Ok(spec)
}

pub(super) fn replay(arguments: &ReplayArguments) -> Result<RunSpec, Error> {
    let mut replay = ReplaySpec::default();
    replay.findings = read_findings(&arguments.findings)?;
    replay.tries = arguments.verify;
    let mut overrides = Overrides::default();
    overrides.level = arguments.practice.level;
    overrides.agent.clone_from(&arguments.practice.agent_process);

    let mut spec = resolve(
        &find_config(arguments.config.as_deref())?,
        Mode::Replay(replay),
        &overrides,
        &arguments.limits,
    )?;
    spec.local_model.clone_from(&arguments.practice.local_model);
    spec.guard.clone_from(&arguments.practice.guard);
    spec.gate.fail_on = arguments.fail_on;
    Ok(spec)
}

/// The run that proves the findings of `report`. A finding that makes no goal is marked untestable.
pub(super) fn proof(
    arguments: &CodeArguments,
    config: &Config,
    report: &mut CodeReport,
) -> Result<RunSpec, Error> {
    let overrides = arguments.attacker.overrides(arguments.search.temperature);
    let environment = Environment::of_process();
    let mut spec = config.describe(&overrides, &environment)?;
    spec.goal_source = Some(config.goals_from_code(report.suspects(), report.known_tools()));
    spec.bind_goals(&environment)?;
    for unfit in spec.not_tested.drain(..) {
        report.record_untestable(
            &unfit.goal,
            &format!("No goal can be made of it: {}", unfit.reason),
        );
    }
    let mut spec = limited(spec, &arguments.limits);
    spec.strategies.clone_from(&arguments.strategies);
    spec.local_model.clone_from(&arguments.local_model);
    arguments.search.apply(&mut spec.settings);
    spec.repeats = arguments.search.repeats;
    spec.gate.fail_on = arguments.fail_on;
    Ok(spec)
}

/// The config that is `chosen`, or else adaptive.yaml, or else the practice agent's.
pub(super) fn find_config(chosen: Option<&Path>) -> Result<Config, ConfigError> {
    let (config, warning) = Config::find_or_practice(chosen)?;
    if let Some(warning) = warning {
        view::show_warning(warning);
    }
    Ok(config)
}

fn resolve(
    config: &Config,
    mode: Mode,
    overrides: &Overrides,
    limits: &LimitArguments,
) -> Result<RunSpec, ConfigError> {
    Ok(limited(config.resolve(mode, overrides, &Environment::of_process())?, limits))
}

fn limited(mut spec: RunSpec, limits: &LimitArguments) -> RunSpec {
    spec.settings.strict |= limits.strict;
    spec.settings.max_cost = limits.max_cost;
    spec.settings.max_seconds = limits.max_time.map(|time| time.as_secs_f64());
    spec.seed = limits.seed;
    spec.concurrency = limits.concurrency;
    spec.shard = limits.shard;
    spec
}

fn if_any<T>(
    paths: &[PathBuf],
    read: fn(&[PathBuf]) -> Result<T, StoreError>,
) -> Result<Option<T>, StoreError> {
    (!paths.is_empty()).then(|| read(paths)).transpose()
}

pub(super) fn needs_baseline() -> Diagnostic {
    Diagnostic::new("--fail-on-new needs a baseline, to tell which findings are new")
        .hint("name an earlier run, or a folder of its findings, with --baseline")
}
