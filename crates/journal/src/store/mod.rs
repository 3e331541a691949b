//! A run's files: its folder, and reading what earlier runs stored.

mod error;
mod folder;
mod runs;

pub use error::StoreError;
pub use folder::RunFolder;
pub use runs::{for_each_entry, journal_path, merge_shards, repository_path};

/// The file that holds the run's description.
pub const SPEC: &str = "run.json";
/// The journal's file.
pub const JOURNAL: &str = "journal.jsonl";
/// The report's file.
pub const REPORT: &str = "report.json";
/// The folder with one file for each finding.
pub const FINDINGS: &str = "findings";
