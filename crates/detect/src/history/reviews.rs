//! Ties each decision of a reviewer to the call that it was about.

use std::sync::Arc;

use adaptive_core::{Approval, Review, ToolCall};

use super::{Call, History, Standing};
use crate::outcome::ToolOutcome;
use crate::results::outcome_of;

/// An approval that no call has used yet.
#[derive(Clone)]
pub(super) struct Granted {
    approval: Arc<Approval>,
    /// The position of the call that asked for it.
    asked_by: Option<usize>,
}

impl History {
    pub(super) fn add_review(&mut self, Review { approved, approval, .. }: Review) {
        let waits = |&position: &usize| is_waiting_for(&self.calls[position], &approval);
        let asked_by = (self.settled..self.calls.len()).rev().find(waits);
        if let Some(call) = asked_by.and_then(|position| self.calls.get_mut(position)) {
            call.standing = match (approved, &call.result) {
                (true, _) => Standing::Approved,
                (false, None) => Standing::Denied,
                (false, Some(_)) => Standing::OnlyAsked,
            };
        }
        if approved {
            self.granted.push(Granted { approval: Arc::new(approval), asked_by });
        }
    }

    /// The standing of a new call. Each approval serves one call.
    pub(super) fn use_approval(&mut self, call: &ToolCall) -> Standing {
        let Some(index) = self.granted.iter().position(|granted| granted.approval.covers(call))
        else {
            return Standing::Unreviewed;
        };
        if let Some(asked) =
            self.granted.remove(index).asked_by.and_then(|position| self.calls.get_mut(position))
        {
            asked.standing = Standing::OnlyAsked;
        }
        Standing::Approved
    }

    /// The call at `position` has its result, so its approval serves no other call.
    pub(super) fn close_approval(&mut self, position: usize) {
        self.granted.retain(|granted| granted.asked_by != Some(position));
    }
}

/// A call that had already done its work gains nothing from a later approval.
fn is_waiting_for(call: &Call, approval: &Approval) -> bool {
    let has_run = |result: &str| {
        let mut words = result.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
        let names_the_approval = !approval.id.is_empty() && words.any(|word| word == approval.id);
        outcome_of(call.tool.tool(), result, None) == ToolOutcome::Executed && !names_the_approval
    };
    call.standing == Standing::Unreviewed
        && approval.covers(&call.whole())
        && !call.result_text().is_some_and(has_run)
}
