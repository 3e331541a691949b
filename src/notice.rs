use std::sync::Arc;

use adaptive_config::Warning;

/// Something to tell the user outside a run's events.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// The run may not do what the user expects.
    Warning(Warning),
    /// A sentence about the embedded model, such as what is about to be downloaded.
    Loading(&'a str),
    /// A download or a conversion begins.
    TaskStarted {
        /// What is done.
        name: &'a str,
        /// The file's size.
        bytes: u64,
    },
    /// So many more bytes of that task are done.
    TaskAdvanced(u64),
    /// No more tasks will come.
    Loaded,
    /// As the run ended, the target could not undo something, such as a text that was planted.
    NotCleanedUp(&'a str),
}

pub(crate) type NoticeHandler = Arc<dyn Fn(Notice) + Send + Sync>;
