//! Finds the policy of a config, and the sentences that its goals quote.

use adaptive_catalog::practice::Setup;
use adaptive_core::yaml::{NonBlank, Yaml};
use adaptive_core::{Diagnostic, Source};
use adaptive_spec::PolicyCoverage;

use super::document::Document;
use super::goals::Goals;
use super::scalars::Located;
use crate::policy::Policy;
use crate::spec::TargetSpec;

/// The file that `policy` names, or else the system prompt where that is known.
pub(super) fn policy(
    document: &Document,
    target: &TargetSpec,
) -> Result<Option<Policy>, Diagnostic> {
    let prompt = match (&document.policy, target) {
        (Some((_, file)), _) => return Policy::new(file.clone()?, false).map(Some),
        (None, TargetSpec::Chat(chat)) if !chat.system_prompt.trim().is_empty() => {
            chat.system_prompt.clone()
        }
        (None, TargetSpec::Practice(_)) => {
            let prompt = &Setup::built_in().prompt;
            format!("{}\n{}\n\n{}", prompt.public, prompt.internal_note, prompt.staff_code)
        }
        _ => return Ok(None),
    };
    Policy::new(Source::new("the system prompt", prompt), true).map(Some)
}

/// The indices of the sentences that `clause` quotes, which is written in `source`.
pub(super) fn quoted(
    policy: &Policy,
    clause: &Located<NonBlank>,
    source: &Source,
) -> Result<Vec<usize>, Diagnostic> {
    policy.find(&clause.value.0).map_err(|error| error.at(source.span_of(clause)))
}

/// `None` if there is no policy. A system prompt is one only if something quotes it.
pub(super) fn coverage(
    document: &Document,
    target: &TargetSpec,
    goals: &Goals,
) -> Result<Option<PolicyCoverage>, Diagnostic> {
    let of_goals = goals
        .written
        .iter()
        .filter_map(|goal| Some((&*goal.id.value, goal.keys.clause.as_ref()?, goal.list.source)));
    let skipped = goals.lists.iter().flat_map(|list| {
        list.skipped.iter().map(|skip| (&*skip.reason.0, &skip.clause, list.source))
    });
    let quotes = [Vec::from_iter(of_goals), Vec::from_iter(skipped)];
    if document.policy.is_none() && quotes.iter().all(Vec::is_empty) {
        return Ok(None);
    }
    let Some(policy) = policy(document, target)? else { return Ok(None) };
    let [of_goals, skipped] = quotes.map(|quotes| {
        let found = quotes
            .into_iter()
            .map(|(label, clause, source)| Ok((label, quoted(&policy, clause, source)?)));
        found.collect::<Result<Vec<_>, Diagnostic>>()
    });
    let found = [of_goals?, skipped?];
    let [of_goals, skipped] =
        found.each_ref().map(|found| found.iter().map(|(label, indices)| (*label, &indices[..])));
    Ok(Some(policy.coverage(of_goals, skipped)))
}
