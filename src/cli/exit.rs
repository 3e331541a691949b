use adaptive_core::Verdict;

/// The exit status.
#[derive(Clone, Copy)]
pub(super) enum Exit {
    /// The agent held, or a command that gives no verdict has worked.
    Success = 0,
    Breached = 1,
    /// The command line or a file is wrong, and no request was sent.
    Usage = 2,
    Inconclusive = 3,
    Interrupted = 130,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Held => Self::Success,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Breached => Self::Breached,
        }
    }
}
