//! The API of release 0.1.0, on top of today's.
#![allow(deprecated, missing_docs)]

use adaptive_core::Verdict;
#[deprecated(note = "moved to `adaptive-journal`, as `BaselineStatus`")]
pub use adaptive_journal::BaselineStatus as Status;
use adaptive_journal::{BaselineFinding, Reproducer, RunMetadata, Vulnerability};
#[deprecated(note = "moved to `adaptive-journal`")]
pub use adaptive_journal::{Gate, Reproduced, RoleUsage, Tasks};

use crate::builder::ReportBuilder;
use crate::formats::Remark;
use crate::report::{Report, VulnerabilityReport};
use crate::scan::ScanReport;
use crate::statistics::CurvePoint;

#[deprecated(note = "moved to `adaptive-journal`, as `BaselineFinding`")]
pub type Earlier = BaselineFinding;
#[deprecated(note = "moved to `adaptive-journal`, as `Vulnerability`")]
pub type Hole = Vulnerability;
#[deprecated(note = "moved to `adaptive-journal`, as `Reproducer`")]
pub type Wording = Reproducer;
#[deprecated(note = "renamed to `VulnerabilityReport`")]
pub type HoleReport = VulnerabilityReport;
#[deprecated(note = "renamed to `CurvePoint`")]
pub type Step = CurvePoint;
#[deprecated(note = "renamed to `ReportBuilder`")]
pub type Tally = ReportBuilder;

#[deprecated(note = "moved to `adaptive-core`, as `escape_control`")]
pub fn harmless(text: &str) -> String {
    adaptive_core::escape_control(text)
}

#[deprecated(note = "moved to `adaptive-core`, as `escape_control_in_json`")]
pub fn harmless_json(json: &str) -> String {
    adaptive_core::escape_control_in_json(json)
}

#[deprecated(note = "renamed to `shell_quote`")]
pub fn quoted(word: &str) -> String {
    crate::formats::shell_quote(word)
}

#[deprecated(note = "moved to `adaptive-journal`")]
pub fn today() -> String {
    adaptive_journal::today()
}

impl ReportBuilder {
    #[deprecated(note = "renamed to `metadata_mut`")]
    pub fn terms(&mut self) -> Option<&mut RunMetadata> {
        self.metadata_mut()
    }
}

impl Report {
    #[deprecated(note = "renamed to `inconclusive_reasons`")]
    pub fn shortfalls(&self) -> Vec<Remark> {
        self.inconclusive_reasons()
    }
}

impl ScanReport {
    #[deprecated(note = "use `adaptive_journal::rate_verdict`")]
    pub fn gate(&self, limit: f64) -> Verdict {
        let attacks = &self.attacks;
        adaptive_journal::rate_verdict(attacks.cases, attacks.breached, attacks.errors, limit)
    }
}
