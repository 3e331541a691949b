//! A run's report, its statistics and its formats. This crate decides nothing: the verdicts and
//! the gate come from `adaptive-journal` and `adaptive-findings`. A report can be built at any moment of a run, or long
//! after.
//!
//! This crate is internal to adaptive, and any release may change it.

mod build;
mod comparison;
mod explanation;
mod formats;
mod frameworks;
mod grid;
mod guard;
mod logs;
mod matrix;
mod policy;
mod report;
mod scan;
mod search;
mod spend;
mod statistics;
mod summary;
mod tested;

pub use comparison::{ArmReport, Comparison, Measure, PairedTest};
#[doc(hidden)]
pub use formats::markup;
pub use formats::{QueryRows, Remark, Trees, shell_quote};
pub use frameworks::{EntryReport, FrameworkReport};
pub use grid::{Cell, Grid, Row};
pub use guard::GuardReport;
pub use logs::{LogCase, LogGoal, LogReport};
pub use matrix::MatrixReport;
pub use policy::{ClauseReport, ClauseVerdict};
pub use report::{Report, RunReport, VulnerabilityReport, report_schema};
pub use scan::{ScanReport, ScanRow};
pub use search::{BreachReport, SearchReport};
pub use spend::Spend;
pub use statistics::CurvePoint;
pub use summary::Summary;
pub use tested::HeldGoal;
