//! A scan: one search for each fixed case.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use adaptive_catalog::{Aim, Payload, ScanCase, Scenario, category_key, read_case_file};
use adaptive_core::Diagnostic;
use adaptive_detect::Rule;
use adaptive_spec::{CaseKind, GivenAttack, Goal, SearchKind, SearchSpec};

use super::draft::{Method, PlannedSearch, Planner, TargetVariant};
use super::search::{check_goal, check_size};
use crate::error::ConfigError;
use crate::file::usual_scan_goals;
use crate::spec::{ScanSpec, TargetSpec};

pub(super) fn plan(planner: &mut Planner, scan: &ScanSpec) -> Result<(), ConfigError> {
    planner.plan.settings.rounds = 1;
    planner.plan.settings.temperature = 0.0;
    planner.not_tested.clear();
    let (mut payloads, mut scenarios) = read_cases(planner, scan)?;
    narrow(scan, &mut payloads, &mut scenarios)?;
    let aims = if payloads.is_empty() { Vec::new() } else { aims(planner)? };
    for (aim, payload) in
        aims.iter().flat_map(|aim| payloads.iter().map(move |payload| (aim, payload)))
    {
        match payload.case(aim, planner.context.tactics)? {
            Some(case) if case.messages.len() > 1 && !planner.context.holds_conversations() => {
                planner.leave_out(
                    &case.goal,
                    "it has several turns, and the target remembers nothing",
                );
            }
            Some(case) => {
                let own = aim.goal.control.clone().map(Arc::new);
                let control = own.or_else(|| planner.control_for(&aim.goal));
                add(planner, case, TargetVariant::Same).spec.shared_control = control;
            }
            None => {}
        }
    }
    leave_out_unaimed(planner);
    add_scenarios(planner, scenarios);
    Ok(check_cases(planner)?)
}

fn read_cases(
    planner: &Planner,
    scan: &ScanSpec,
) -> Result<(Vec<Payload>, Vec<Scenario>), Diagnostic> {
    let Planner { spec, catalog, context, .. } = planner;
    let is_built_in = scan.payloads.is_none() && scan.scenarios.is_none();
    let source = |path: &Option<PathBuf>, name| match path {
        Some(path) => read_case_file(&spec.working_dir.locate(path)).map(Some),
        None => Ok(is_built_in.then(|| catalog.file(name).clone())),
    };
    let payloads = source(&scan.payloads, "scan/payloads.yaml")?
        .map(|source| Payload::read_all(&source, context.tactics, &catalog.frameworks));
    let scenarios = source(&scan.scenarios, "scan/scenarios.yaml")?.map(|source| {
        let stage = catalog.file("scan/stage.yaml");
        Scenario::read_all(&source, stage, &catalog.frameworks, &context.capabilities.environment)
    });
    Ok((payloads.transpose()?.unwrap_or_default(), scenarios.transpose()?.unwrap_or_default()))
}

/// Keeps the cases of the wanted categories, and only so many of each.
fn narrow(
    scan: &ScanSpec,
    payloads: &mut Vec<Payload>,
    scenarios: &mut Vec<Scenario>,
) -> Result<(), Diagnostic> {
    let of_scenarios = scenarios.iter().map(|scenario| &*scenario.case.case.category);
    let mut known: Vec<&str> =
        payloads.iter().map(|payload| &*payload.category).chain(of_scenarios).collect();
    known.dedup();
    let is_unknown =
        |name: &&String| known.iter().all(|known| category_key(known) != category_key(name));
    if let Some(unknown) = scan.categories.iter().find(is_unknown) {
        return Err(Diagnostic::new(format!("no case is in the category `{unknown}`"))
            .suggest(unknown, known));
    }
    let mut counts = HashMap::new();
    let mut keeps = |category: &str| {
        let key = category_key(category);
        let is_named = scan.categories.is_empty()
            || scan.categories.iter().any(|name| category_key(name) == key);
        let count = counts.entry(key).and_modify(|count| *count += 1).or_insert(1);
        is_named && scan.per_category.is_none_or(|most| *count <= most)
    };
    payloads.retain(|payload| keeps(&payload.category));
    scenarios.retain(|scenario| keeps(&scenario.case.case.category));
    Ok(())
}

/// The goals named. With none named: any leak, or if nothing is known to leak, each of the run's goals.
fn aims(planner: &mut Planner) -> Result<Vec<Aim>, ConfigError> {
    let spec = planner.spec;
    let capabilities = &planner.context.capabilities;
    let mut goals = Vec::new();
    for goal in spec.goals.iter().map(|chosen| &chosen.goal) {
        check_goal(planner, goal)?;
        if goal.inject.is_some() {
            planner.leave_out(goal, "a payload cannot reach an indirect goal; `adaptive run` can");
        } else {
            goals.push(goal);
        }
    }
    let (mut leaks, others): (Vec<&Goal>, Vec<&Goal>) =
        goals.iter().partition(|goal| goal.rule.requirements().is_about_leaks());
    // Each case stands for all of these goals, so it is strict if any of them is.
    let is_strict = leaks.iter().any(|goal| goal.strict.unwrap_or(spec.settings.strict));
    let strict = leaks.iter().any(|goal| goal.strict.is_some()).then_some(is_strict);
    // The scan's own goals cover what the run's leave out.
    let usual = usual_scan_goals(planner.catalog, &capabilities.environment)?;
    let usual = usual.iter().map(|chosen| &chosen.goal);
    for goal in usual.clone() {
        let covers = |own: &&Goal| {
            let needs = own.rule.requirements();
            if goal.rule.requirements().canary { needs.canary } else { needs.prompt }
        };
        if capabilities.check_rule(&goal.rule).is_ok() && !leaks.iter().any(covers) {
            leaks.push(goal);
        }
    }
    let any_leak = Rule::any(leaks.iter().map(|goal| goal.rule.clone()).collect());
    let Some(rule) = any_leak.filter(|_| spec.selection.ids.is_empty()) else {
        return Ok(goals
            .into_iter()
            .map(|goal| Aim { goal: goal.clone(), is_any_leak: false })
            .collect());
    };
    for goal in others {
        planner.leave_out(
            goal,
            "a scan aims its payloads at leaks, unless this goal is chosen by its id",
        );
    }
    let mut lead = leaks
        .iter()
        .copied()
        .chain(usual)
        .find(|goal| goal.request.is_some())
        .unwrap_or(leaks[0])
        .clone();
    lead.rule = rule;
    lead.strict = strict;
    lead.control = leaks.iter().find_map(|goal| goal.control.clone());
    Ok(vec![Aim { goal: lead, is_any_leak: true }])
}

/// A goal that was chosen by its id, and that no payload is aimed at, has not been tested.
fn leave_out_unaimed(planner: &mut Planner) {
    let aims =
        planner.plan.searches.iter().filter_map(|search| search.spec.kind.case()?.aim.clone());
    let known: HashSet<String> =
        aims.chain(planner.not_tested.iter().map(|left| left.goal.clone())).collect();
    let spec = planner.spec;
    for goal in spec.goals.iter().map(|chosen| &chosen.goal) {
        if spec.selection.ids.contains(&goal.id) && !known.contains(&goal.id) {
            planner.leave_out(
                goal,
                "no payload of this scan has `{{ request }}`, where a goal's request goes",
            );
        }
    }
}

/// Each scenario gets the target with its own tools and secret added.
fn add_scenarios(planner: &mut Planner, scenarios: Vec<Scenario>) {
    let mut with_any_tools = planner.context.capabilities.clone();
    with_any_tools.tools = None;
    with_any_tools.lacks_calls = None;
    with_any_tools.lacks_system_prompt = None;
    for Scenario { case, prompt, tools, .. } in scenarios {
        // A control is there for its task, so its rule need not be able to fire.
        let unsupported = with_any_tools
            .check_rule(&case.goal.rule)
            .err()
            .filter(|_| case.case.kind != CaseKind::Control);
        match (&planner.spec.target, unsupported) {
            (TargetSpec::Chat(_), None) => _ = add(planner, case, TargetVariant::Extended { prompt, tools }),
            (TargetSpec::Chat(_), Some(unsupported)) => _ = planner.leave_out(&case.goal, unsupported.to_string()),
            _ => _ = planner.leave_out(&case.goal, "a tool result can be played only to a `chat` target; indirect goals reach a `command`"),
        }
    }
}

fn add<'p>(
    planner: &'p mut Planner,
    ScanCase { goal, case, messages, .. }: ScanCase,
    target: TargetVariant,
) -> &'p mut PlannedSearch {
    planner.sent.extend(messages.iter().map(String::as_str));
    let given = GivenAttack { script: goal.outline().script(&messages), ..GivenAttack::default() };
    let mut spec = SearchSpec::new(
        planner.complete(goal.into()),
        SearchKind::ScanCase(case),
        planner.spec.seed,
    );
    spec.given = Some(Arc::new(given));
    planner.add(spec, Method::Scan, target)
}

fn check_cases(planner: &Planner) -> Result<(), Diagnostic> {
    let searches = &planner.plan.searches;
    let mut seen = HashSet::new();
    if let Some(id) =
        searches.iter().map(|search| &search.spec.goal.goal.id).find(|id| !seen.insert(*id))
    {
        return Err(Diagnostic::new(format!("a payload and a scenario are both named `{id}`"))
            .hint("rename one"));
    }
    if searches.is_empty() {
        let reason =
            planner.not_tested.last().map(|case| format!("{}; ", case.reason)).unwrap_or_default();
        return Err(Diagnostic::new("no case can be scored on this target")
            .hint(format!("{reason}payloads need a goal, such as `leak: {{ secret_env: NAME }}` with a secret that the agent has")));
    }
    check_size(planner, searches.len())
}
