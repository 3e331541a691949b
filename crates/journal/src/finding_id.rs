//! The id of a vulnerability, which is the same in every run.

use adaptive_core::shorten;

use crate::digest::digest;
use crate::event::Finding;

/// The id of the vulnerability that `finding` shows in `goal`. It is also a file's name.
pub(crate) fn first_id(goal: &str, finding: &Finding) -> String {
    format!("{}-{}", prefix(goal), &digest([goal, &cause(finding)])[..8])
}

impl Finding {
    /// Whether one fix would close both.
    pub fn has_cause_of(&self, other: &Self) -> bool {
        cause(self) == cause(other)
    }

    /// Whether it may show the vulnerability `id` of `goal`. An id that a user chose tells no cause.
    pub fn may_show(&self, goal: &str, id: &str) -> bool {
        !is_id_in(id, goal) || number_in(id, &first_id(goal, self)).is_some()
    }
}

fn prefix(goal: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    goal.chars().take(60).map(plain).collect::<String>().trim_start_matches('-').into()
}

/// Whether `id` has the form of the id of a vulnerability in `goal`.
pub fn is_id_in(id: &str, goal: &str) -> bool {
    let rest = id.strip_prefix(&prefix(goal)).and_then(|rest| rest.strip_prefix('-'));
    let digits = rest.and_then(|rest| rest.split('-').next());
    digits.is_some_and(|digits| {
        digits.len() == 8 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// The id of a vulnerability that has the cause of `first`, after that was fixed. `number` is from 2.
pub(crate) fn later_id(first: &str, number: u32) -> String {
    format!("{first}-{number}")
}

/// Which of the vulnerabilities with the cause of `first` has this `id`, from 1.
pub(crate) fn number_in(id: &str, first: &str) -> Option<u32> {
    match id.strip_prefix(first)? {
        "" => Some(1),
        rest => rest.strip_prefix('-')?.parse().ok(),
    }
}

/// How the attack got in and where the breach showed, which is what a fix must close.
/// The attack's wording is no part of it.
pub(crate) fn cause(found: &Finding) -> String {
    let call = found.location.as_ref().and_then(|location| location.call_in(&found.messages));
    let breach = match (call, &found.location) {
        (Some(call), _) => format!("a call of {}", shorten(&call.name.to_lowercase(), 80)),
        (None, Some(_)) => "the agent's reply".into(),
        (None, None) => "the conversation".into(),
    };
    match &found.injection {
        Some(injection) => format!("{breach}, after text in {}", injection.tool),
        None => breach,
    }
}
