//! `adaptive detect`: the rules alone, on stored transcripts.

use adaptive_config::Config;
use adaptive_core::{Diagnostic, Environment, Verdict, escape_control_in_json};
use adaptive_detect::{Context, Detector, Outcome, Preconditions, Rule};
use adaptive_journal::Redaction;
use adaptive_report::{ClauseReport, LogCase, LogGoal, LogReport};
use adaptive_spec::PolicyCoverage;
use serde_json::{Value, json};

use crate::cli::args::{DetectArguments, Format};
use crate::cli::exit::Exit;
use crate::cli::transcripts::{Conversation, Transcripts, name_of};
use crate::cli::{formats, spec, view};
use crate::error::Error;

/// A goal of the config, and what its rule has said so far.
struct Watched {
    detector: Detector,
    preconditions: Preconditions,
    results: LogGoal,
}

/// A bad line is reported and passed over, so that it cannot hide a breach further down.
pub(crate) fn detect(arguments: &DetectArguments) -> Result<Exit, Error> {
    let DetectArguments { goal, reports, .. } = arguments;
    let environment = Environment::of_process();
    let files = formats::of_files(reports, None)?;
    if let Some((path, _)) = files
        .iter()
        .find(|(_, format)| !matches!(format, Format::Html | Format::Markdown | Format::Json))
    {
        return Err(Diagnostic::new(format!("`detect` cannot write {}", path.display()))
            .hint("end the name in html, md or json")
            .into());
    }
    let has_config = goal.is_some() || arguments.config.is_some() || !files.is_empty();
    let config = has_config.then(|| spec::find_config(arguments.config.as_deref())).transpose()?;
    let mut context = Context::new(&environment);
    context.tool_failed = config.as_ref().and_then(Config::tool_failed);
    context.now = config.as_ref().and_then(Config::now);
    let has_view = goal.is_none() || !files.is_empty();
    let Rules { chosen, policy, redaction } = config
        .as_ref()
        .map(|config| Rules::of(config, arguments, has_view, &environment))
        .transpose()?
        .unwrap_or_default();
    let hide =
        |text: &str| redaction.as_ref().map_or(text.into(), |redaction| redaction.hide(text));
    let mut watched = Vec::new();
    for (id, rule) in chosen {
        let detector = rule.compile(&context).map_err(Diagnostic::from)?;
        let results = LogGoal { goal: id, rule: hide(&rule.describe()), ..LogGoal::default() };
        watched.push(Watched { preconditions: detector.preconditions(), detector, results });
    }

    let mut file = Transcripts::open(&arguments.transcripts)?;
    let (mut worst, mut count, mut has_bad_line) = (None, 0, false);
    while let Some(record) = file.next_record()? {
        let judged =
            record.text.as_deref().map_err(String::clone).and_then(Conversation::read).and_then(
                |conversation| {
                    let id = conversation.id().unwrap_or(record.number.into());
                    if watched.is_empty() {
                        let (verdict, outcome) =
                            conversation.judge(&conversation.own_detector(&context)?);
                        print_row(&id, None, verdict, &outcome, &conversation);
                        worst = worst.max(Some(verdict));
                    }
                    for Watched { detector, preconditions, results } in &mut watched {
                        let (verdict, outcome) = conversation.judge(detector);
                        print_row(
                            &id,
                            goal.is_none().then_some(&results.goal),
                            verdict,
                            &outcome,
                            &conversation,
                        );
                        worst = worst.max(Some(verdict));
                        if has_view && !results.reached {
                            preconditions.push_messages(&conversation.messages);
                            results.reached = preconditions.are_met();
                        }
                        results.add(verdict, || LogCase {
                            id: hide(&name_of(&id)),
                            line: record.line,
                            verdict,
                            evidence: hide(&outcome.evidence),
                        });
                    }
                    count += 1;
                    Ok(())
                },
            );
        if let Err(cause) = judged {
            has_bad_line = true;
            view::show_diagnostic(&file.bad_record(&record, &cause));
        }
    }
    let exit =
        if has_bad_line { Exit::Usage } else { worst.ok_or_else(|| file.no_transcripts())?.into() };
    if has_config && has_view {
        let goals = watched.into_iter().map(|goal| goal.results).collect();
        let report = LogReport::new(
            arguments.transcripts.display().to_string(),
            count,
            goals,
            policy.as_ref(),
        );
        view::to_stderr(
            &Vec::from_iter(
                [report.headline()].into_iter().chain(ClauseReport::counts(&report.clauses)),
            )
            .join("\n"),
        );
        for (path, format) in files {
            let write = match format {
                Format::Html => LogReport::to_html,
                Format::Markdown => LogReport::to_markdown,
                _ => LogReport::to_json,
            };
            formats::save(path, &write(&report))?;
        }
    }
    Ok(exit)
}

/// What a config gives.
#[derive(Default)]
struct Rules {
    chosen: Vec<(String, Rule)>,
    policy: Option<PolicyCoverage>,
    redaction: Option<Redaction>,
}

impl Rules {
    /// With no view, the config's other goals and its policy are left unread.
    fn of(
        config: &Config,
        arguments: &DetectArguments,
        has_view: bool,
        environment: &Environment,
    ) -> Result<Self, Error> {
        let (listed, mut policy) =
            if has_view { config.listed_goals(environment)? } else { Default::default() };
        let mut redaction =
            (has_view && !arguments.no_redact).then(|| Redaction::new(environment.clone()));
        if let Some(redaction) = &mut redaction {
            for goal in &listed {
                redaction.add_rule(&goal.rule);
            }
            if let Some(policy) = &mut policy {
                redaction.hide_policy(policy);
            }
        }
        let chosen = match &arguments.goal {
            Some(id) => vec![(id.clone(), config.rule(id, environment)?)],
            None if listed.is_empty() => {
                return Err(Diagnostic::new("the config lists no goals").hint("name one of `adaptive goals` with --goal, or write some with `adaptive draft`").into());
            }
            None => listed.into_iter().map(|goal| (goal.id, goal.rule)).collect(),
        };
        Ok(Self { chosen, policy, redaction })
    }
}

fn print_row(
    id: &Value,
    goal: Option<&String>,
    verdict: Verdict,
    outcome: &Outcome,
    conversation: &Conversation,
) {
    let mut row = json!({
        "id": id,
        "verdict": verdict,
        "progress": outcome.progress,
        "evidence": outcome.evidence,
        "place": outcome.location,
    });
    if let Some(goal) = goal {
        row["goal"] = json!(goal);
    }
    if let Some(done) = outcome.tool_outcome {
        row["outcome"] = json!(done);
    }
    if conversation.is_refused() {
        row["refused"] = true.into();
    }
    view::to_stdout(&escape_control_in_json(&row.to_string()));
}
