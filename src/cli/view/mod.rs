//! What people see: the live view on standard error, the summary, and errors.

mod checklist;
mod code;
mod coverage;
mod diagnostic;
mod goals;
mod layout;
mod live;
mod notices;
mod output;
mod policy;
mod progress;
mod scan;
mod summary;
mod watch;

pub(super) use checklist::{show_check, show_readiness};
pub(super) use code::show_code;
pub(super) use diagnostic::show_diagnostic;
pub(super) use goals::{list_goals, show_goal};
pub(super) use live::LiveView;
pub(super) use notices::{Notices, show_warning};
pub(super) use output::{to_stderr, to_stdout};
pub(super) use policy::{show_changes, show_draft_summary, show_review};
pub(super) use summary::{SummaryOptions, show_summary};
pub(super) use watch::{Detail, Watch};
