//! Writes a report in the format that the flags ask for.

use std::path::{Path, PathBuf};

use adaptive_core::Diagnostic;
use adaptive_journal::store::JOURNAL;
use adaptive_report::Report;
use clap::ValueEnum;

use super::args::{Format, ReportArguments};
use crate::error::Error;
use crate::runner::html_page;

/// `None` for the summary.
pub(super) fn chosen(arguments: &ReportArguments) -> Result<Option<Format>, Diagnostic> {
    match (arguments.format.or(arguments.json.then_some(Format::Json)), &arguments.output) {
        (None, Some(path)) => {
            Format::from_str(&path.extension().unwrap_or_default().to_string_lossy(), true)
                .map(Some)
                .map_err(|_| {
                    Diagnostic::new(format!("the ending of {} names no format", path.display()))
                        .hint("add --format")
                })
        }
        (format, _) => Ok(format),
    }
}

pub(super) fn render(
    report: &Report,
    format: Format,
    folders: &[PathBuf],
) -> Result<String, Error> {
    let comparison = || {
        report.comparison.as_ref().ok_or_else(|| {
            Diagnostic::new("that format is for a comparison, and this run is none")
                .hint("`adaptive compare` makes one")
        })
    };
    Ok(match format {
        Format::Json => report.to_json(),
        Format::Markdown => report.to_markdown(),
        Format::Junit => report.to_junit(),
        Format::Sarif => report.to_sarif(),
        Format::Csv => report.to_csv(),
        Format::Svg => comparison()?.to_svg(),
        Format::Latex => comparison()?.to_latex(),
        Format::Html => html_page(report, folders)?,
    })
}

pub(super) fn save(path: &Path, text: &str) -> Result<(), Diagnostic> {
    if path.ends_with(JOURNAL) {
        return Err(
            Diagnostic::new("a report must not replace a journal").hint("choose another name")
        );
    }
    let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    made.and_then(|()| std::fs::write(path, text))
        .map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", path.display())))
}
