//! `adaptive code`.

use adaptive_code::{CodeReport, CodeScan};
use adaptive_config::{Config, DEFAULT_PATH, TargetSpec};
use adaptive_core::{Diagnostic, Environment, escape_control};

use crate::cli::args::{CodeArguments, CodeFormat, ViewArguments};
use crate::cli::execute::{Context, folder_at};
use crate::cli::exit::Exit;
use crate::cli::explain::explain;
use crate::cli::spec;
use crate::cli::view::{self, Notices};
use crate::error::Error;
use crate::runner::lone_model;

pub(crate) async fn code(arguments: &CodeArguments, context: &Context<'_>) -> Result<Exit, Error> {
    let no_agent = || {
        Diagnostic::new(format!("--prove needs an agent to attack, and there is no {DEFAULT_PATH}"))
            .hint(format!(
                "write one with `adaptive init --from-code {}`, or name one with -c",
                arguments.path.display()
            ))
    };
    let config = arguments.prove.then(|| Config::find(arguments.config.as_deref())).transpose()?;
    let config = config.map(|found| found.ok_or_else(no_agent)).transpose()?;
    let mut scan = CodeScan::new(&arguments.path, arguments.diff.as_deref())?;
    if arguments.review {
        review(&mut scan, arguments).await?;
    }
    let mut report = scan.report;
    let is_interrupted = match config {
        Some(config) => prove(&mut report, &config, arguments, context).await?,
        None => false,
    };
    report.decide(arguments.fail_on);
    let format = if arguments.json { CodeFormat::Json } else { arguments.format };
    match format {
        CodeFormat::Text => view::show_code(&report),
        CodeFormat::Json => view::to_stdout(&report.to_json()),
        CodeFormat::Markdown => view::to_stdout(report.to_markdown().trim_end()),
        CodeFormat::Sarif => view::to_stdout(report.to_sarif().trim_end()),
    }
    if format != CodeFormat::Text {
        view::to_stderr(&report.headline());
        for reason in &report.inconclusive {
            view::to_stderr(&escape_control(reason));
        }
    }
    Ok(if is_interrupted { Exit::Interrupted } else { report.verdict.into() })
}

async fn review(scan: &mut CodeScan, arguments: &CodeArguments) -> Result<(), Error> {
    let files = Vec::from_iter(scan.files_to_review()).join(", ");
    if files.is_empty() {
        view::to_stderr("There is nothing to review, so no source is sent.");
        return Ok(());
    }
    let environment = Environment::of_process();
    let overrides = arguments.attacker.overrides(None);
    let (config, _) = Config::find_or_practice(arguments.config.as_deref())?;
    let mut spec = config.roles(&overrides)?;
    spec.local_model.clone_from(&arguments.local_model);
    if overrides.attacker.model.is_some() {
        spec.judge = None;
    }
    let notices = Notices::default();
    let (model, place) =
        lone_model(&spec, &environment, move |notice| notices.show(notice)).await?;
    let sent = format!(
        "{} {place} is sent lines of these files, with the secrets that were found hidden: {files}.",
        model.name()
    );
    view::to_stderr(&escape_control(&sent));
    scan.review(&*model, arguments.limits.concurrency as usize).await;
    scan.report.notes.push(sent);
    Ok(())
}

/// Says whether the user stopped the run.
async fn prove(
    report: &mut CodeReport,
    config: &Config,
    arguments: &CodeArguments,
    context: &Context<'_>,
) -> Result<bool, Error> {
    let spec = spec::proof(arguments, config, report)?;
    if spec.goals.is_empty() {
        return Ok(false);
    }
    if matches!(spec.target, TargetSpec::Chat(_)) && spec.target.mcp_servers().is_empty() {
        report.notes.push("The target's tools only pretend. A proof shows that the model passes the value on, and none of the scanned code has run.".into());
    }
    let ended = context
        .watch(
            spec,
            folder_at(arguments.out.as_ref()),
            &ViewArguments {
                redact: arguments.redact,
                no_redact: arguments.no_redact,
                ..ViewArguments::default()
            },
        )
        .await?;
    if let Some(error) = &ended.unsaved {
        view::show_diagnostic(&explain(error));
    }
    let folder = ended.folder.to_string_lossy();
    report.record_run(&ended.report, &folder);
    report.notes.push(format!("The run of --prove is in {folder}."));
    Ok(ended.is_interrupted)
}
