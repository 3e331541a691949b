//! Finds an agent's tools in Python, TypeScript and JavaScript, and follows each argument to where
//! it can do harm. The code is only read: nothing in it is imported or run.
//!
//! ```no_run
//! let scan = adaptive_code::CodeScan::new("agent".as_ref(), None)?;
//! for finding in &scan.report.findings {
//!     println!("{}:{}: {}", finding.file, finding.line, finding.message);
//! }
//! # Ok::<(), adaptive_core::Diagnostic>(())
//! ```
//!
//! This crate is internal to adaptive, and any release may change it.

mod findings;
mod flow;
mod formats;
mod git;
mod hazard;
mod kinds;
mod names;
mod patterns;
mod project;
mod proof;
mod report;
mod review;
mod scan;
mod secrets;
mod sources;
mod suppress;
mod syntax;

pub use report::{
    CodeFinding, CodeReport, CodeTool, FileOpinion, FlowStep, Proof, Review, Skipped, Status,
};
pub use scan::CodeScan;
