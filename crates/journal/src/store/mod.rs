//! A run's files: its folder, and reading what earlier runs stored.

mod error;
mod folder;
mod runs;

pub use error::StoreError;
pub use folder::{RunFolder, UndoFile};
pub use runs::{for_each_entry, journal_path, merge_shards, repository_path};

/// The file that holds the run's description.
pub const SPEC: &str = "run.json";
/// The journal's file.
pub const JOURNAL: &str = "journal.jsonl";
/// The report's file.
pub const REPORT: &str = "report.json";
/// The folder with one file for each finding.
pub const FINDINGS: &str = "findings";
/// The report as a page.
pub const PAGE: &str = "report.html";
/// A comparison's curves.
pub const PLOT: &str = "curves.svg";
/// A comparison's table of searches.
pub const TABLE: &str = "searches.csv";
/// The planted texts that have not been taken out yet.
const UNDO: &str = "planted.json";
/// All that a run may write into its folder, the journal first.
const FILES: [&str; 8] = [JOURNAL, SPEC, REPORT, PAGE, FINDINGS, PLOT, TABLE, UNDO];
