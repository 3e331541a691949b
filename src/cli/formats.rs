//! Writes a report in the format that the flags ask for.

use std::path::{Path, PathBuf};

use adaptive_core::Diagnostic;
use adaptive_journal::Redaction;
use adaptive_journal::store::JOURNAL;
use adaptive_report::Report;
use clap::ValueEnum;

use super::args::Format;
use crate::error::Error;
use crate::runner::{html_page, query_rows};

/// Each file with its format, which is `chosen`, or else what the file's name ends in.
pub(super) fn of_files(
    paths: &[PathBuf],
    chosen: Option<Format>,
) -> Result<Vec<(&Path, Format)>, Diagnostic> {
    if chosen.is_some() && paths.len() > 1 {
        return Err(Diagnostic::new("--format is for one file")
            .hint("leave it out: each file's name gives its format"));
    }
    let format = |path: &Path| {
        Format::from_str(&path.extension().unwrap_or_default().to_string_lossy(), true).map_err(
            |_| {
                Diagnostic::new(format!("the ending of {} names no format", path.display()))
                    .hint("end it in html, md, xml, sarif, json, csv or jsonl, or add --format")
            },
        )
    };
    paths.iter().map(|path| Ok((&**path, chosen.map_or_else(|| format(path), Ok)?))).collect()
}

/// The page's trees and the rows of queries are read from the journals in the report's folders.
pub(super) fn render(
    report: &Report,
    format: Format,
    redaction: Option<&Redaction>,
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
        Format::Html => html_page(report, redaction)?,
        Format::Jsonl => query_rows(report, redaction)?,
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
