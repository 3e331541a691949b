//! What is shown before a run's first event: warnings, and the download of the embedded model.
//! That has a bar on a terminal, and a line for each tenth in a pipe.

use std::io::IsTerminal;

use adaptive_config::Warning;
use adaptive_core::escape_control;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

use super::output::to_stderr;
use crate::notice::Notice;

pub(crate) fn show_warning(warning: Warning) {
    match warning {
        Warning::TargetHasNoPrice => to_stderr(
            "The target has no `price`, so --max-cost leaves out what the agent itself spends.",
        ),
        _ => to_stderr(&warning.to_string()),
    }
}

#[derive(Default)]
pub(crate) struct Notices(Mutex<Option<ProgressBar>>);

impl Notices {
    pub(crate) fn show(&self, notice: Notice) {
        let mut bar = self.0.lock();
        match notice {
            Notice::Warning(warning) => show_warning(warning),
            Notice::Loading(text) | Notice::NotCleanedUp(text) => {
                *bar = None;
                to_stderr(&escape_control(text));
            }
            Notice::TaskStarted { name, bytes } => *bar = Some(new_bar(name, bytes)),
            Notice::TaskAdvanced(bytes) => {
                if let Some(bar) = &*bar {
                    advance(bar, bytes);
                }
            }
            Notice::Loaded => *bar = None,
        }
    }
}

fn new_bar(task: &str, bytes: u64) -> ProgressBar {
    let template = "{prefix} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(bytes)
        .with_style(style)
        .with_prefix(task.to_owned())
        .with_finish(ProgressFinish::AndClear)
}

fn advance(bar: &ProgressBar, bytes: u64) {
    let tenths = || (bar.position() * 10 / bar.length().unwrap_or(1).max(1)).min(10);
    let before = tenths();
    bar.inc(bytes);
    if tenths() > before && !std::io::stderr().is_terminal() {
        to_stderr(&format!("{}: {}%", bar.prefix(), tenths() * 10));
    }
}
