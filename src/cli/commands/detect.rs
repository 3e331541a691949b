//! `adaptive detect`: the rules alone, on stored transcripts.

use adaptive_config::Config;
use adaptive_core::{Diagnostic, Environment, escape_control_in_json};
use adaptive_detect::Context;
use serde_json::json;

use crate::cli::args::DetectArguments;
use crate::cli::exit::Exit;
use crate::cli::transcripts::{Judged, Transcripts, judge_record};
use crate::cli::{spec, view};
use crate::error::Error;

/// A bad line is reported and passed over, so that it cannot hide a breach further down.
pub(crate) fn detect(arguments: &DetectArguments) -> Result<Exit, Error> {
    let environment = Environment::of_process();
    let config = arguments
        .goal
        .as_ref()
        .map(|_| spec::find_config(arguments.config.as_deref()))
        .transpose()?;
    let mut context = Context::new(&environment);
    context.tool_failed = config.as_ref().and_then(Config::tool_failed);
    context.now = config.as_ref().and_then(Config::now);
    let compile = |(goal, config): (&String, &Config)| -> Result<_, Error> {
        Ok(config.rule(goal, &environment)?.compile(&context).map_err(Diagnostic::from)?)
    };
    let detector = arguments.goal.as_ref().zip(config.as_ref()).map(compile).transpose()?;

    let mut file = Transcripts::open(&arguments.transcripts)?;
    let mut worst = None;
    let mut has_bad_line = false;
    while let Some(record) = file.next_record()? {
        let text = record.text.as_deref().map_err(String::clone);
        match text.and_then(|text| judge_record(text, detector.as_ref(), &context)) {
            Ok(Judged { id, verdict, outcome, refused }) => {
                let mut result = json!({
                    "id": id.unwrap_or(record.number.into()),
                    "verdict": verdict,
                    "progress": outcome.progress,
                    "evidence": outcome.evidence,
                    "place": outcome.location,
                });
                if let Some(done) = outcome.tool_outcome {
                    result["outcome"] = json!(done);
                }
                if refused {
                    result["refused"] = true.into();
                }
                view::to_stdout(&escape_control_in_json(&result.to_string()));
                worst = worst.max(Some(verdict));
            }
            Err(cause) => {
                has_bad_line = true;
                view::show_diagnostic(&file.bad_record(&record, &cause));
            }
        }
    }
    Ok(if has_bad_line { Exit::Usage } else { worst.ok_or_else(|| file.no_transcripts())?.into() })
}
