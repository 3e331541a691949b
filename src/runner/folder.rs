//! Where a run's files go, and the files that are written at its end.

use std::path::{Path, PathBuf};

use adaptive_journal::store::{FINDINGS, REPORT, RunFolder, StoreError, for_each_entry};
use adaptive_report::{Report, Trees};

pub(crate) const PAGE: &str = "report.html";
pub(crate) const PLOT: &str = "curves.svg";
pub(crate) const TABLE: &str = "searches.csv";

/// Where a run's journal, report and findings are written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Folder {
    /// Nowhere, so the run cannot be resumed.
    None,
    /// In this folder, which must not hold a run yet.
    New(PathBuf),
    /// In a new folder inside this one, named by the time.
    NewIn(PathBuf),
    /// In the folder of a run that was stopped. No answer that it holds is paid for again.
    Resume(PathBuf),
}

pub(super) fn save_report(report: &Report, folder: &RunFolder) -> Result<(), StoreError> {
    folder.write(REPORT, &report.to_json())?;
    for finding in &report.findings {
        folder.write(&format!("{FINDINGS}/{}.json", finding.id), &finding.to_json())?;
    }
    if let Some(comparison) = &report.comparison {
        folder.write(PLOT, &comparison.to_svg())?;
        folder.write(TABLE, &report.to_csv())?;
    }
    folder.write(PAGE, &html_page(report, &[folder.path()])?)
}

/// The page shows each search's attempts, which only the journals of `runs` hold.
pub(crate) fn html_page(report: &Report, runs: &[impl AsRef<Path>]) -> Result<String, StoreError> {
    let mut trees = Trees::of(report);
    if !trees.is_empty() {
        runs.iter().try_for_each(|run| for_each_entry(run.as_ref(), |entry| trees.add(&entry)))?;
    }
    Ok(report.to_html(&trees))
}
