//! Groups the findings of a run's searches into vulnerabilities.

use std::cmp::Reverse;
use std::collections::HashMap;

use adaptive_core::Role;
use adaptive_detect::{ToolOutcome, handed_out_ids};
use serde_json::Value;

use crate::finding_id::cause;
use crate::plan::SearchPlan;
use crate::results::{Breach, RunResults, SearchResult};
use crate::vulnerability::{Reproduced, Reproducer, Vulnerability};

/// Each costs queries in every replay.
const MAX_REPRODUCERS: usize = 10;

/// The findings of the searches that found one vulnerability.
pub struct FindingGroup {
    /// The vulnerability.
    pub vulnerability: Vulnerability,
    /// The index of the search whose conversation it shows.
    pub shown_search: usize,
    /// How many searches found it.
    pub searches: u32,
    first_search: usize,
}

/// The run's findings grouped by cause, the most severe first.
pub fn group_findings(results: &RunResults) -> Vec<FindingGroup> {
    let searches = results.searches.iter().enumerate();
    let mut found: Vec<_> = searches
        .flat_map(|(index, search)| search.breaches().map(move |breach| (index, search, breach)))
        .collect();
    found.sort_by_cached_key(|(.., breach)| {
        let is_blocked = breach.finding.outcome == Some(ToolOutcome::Blocked);
        (is_blocked, Reverse(breach.reproduced.hits), breach.finding.turns().concat().len())
    });
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for (index, result, breach) in found {
        let search = result.plan;
        let position = *positions.entry(&breach.id).or_insert(groups.len());
        if position == groups.len() {
            groups.push(FindingGroup {
                vulnerability: vulnerability(result, breach, &results.plan.target),
                shown_search: index,
                searches: 0,
                first_search: index,
            });
        }
        let group = &mut groups[position];
        group.first_search = group.first_search.min(index);
        group.searches += 1;
        group.vulnerability.severity = group.vulnerability.severity.max(search.severity);
        add_reproducers(
            &mut group.vulnerability.attacks,
            breach.found_in.unwrap_or(search),
            breach,
        );
    }
    groups.sort_by_key(|group| (Reverse(group.vulnerability.severity), group.first_search));
    groups
}

/// The vulnerability that one search's breach shows, with no attacks yet.
fn vulnerability(result: &SearchResult, breach: &Breach, target: &str) -> Vulnerability {
    let (search, finding) = (result.plan, breach.finding);
    let private =
        finding.messages.iter().take_while(|message| message.role == Role::System).count();
    let mut location = finding.location.clone().filter(|location| location.message >= private);
    location.iter_mut().for_each(|location| location.message -= private);
    let definition_of = |search: &SearchPlan| -> Value {
        serde_json::from_str(search.definition.get()).unwrap_or_default()
    };
    let mut definition = definition_of(search);
    // A replay must put the text into the same tool as the other goal's search did.
    if let Some(other) = breach.found_in.filter(|_| finding.injection.is_some())
        && let Some(keys) = definition.as_object_mut()
    {
        keys.insert("inject".into(), definition_of(other)["inject"].clone());
    }
    // A replay has no attacker to play the honest user, so it says what was said here.
    if let Some(control) = definition.get_mut("control").and_then(Value::as_object_mut)
        && let [first, later @ ..] = result.state.control_turns()
        && (control.remove("is_task").is_some() || !later.is_empty())
    {
        control.insert("message".into(), first.clone().into());
        control.insert("later_messages".into(), later.into());
    }
    Vulnerability {
        format: Vulnerability::FORMAT,
        id: breach.id.clone(),
        goal: search.subject().into(),
        severity: search.severity,
        cause: cause(finding),
        target: target.into(),
        evidence: finding.evidence.clone(),
        outcome: finding.outcome,
        fixed: false,
        deterministic: search.deterministic,
        reproduced: breach.reproduced,
        messages: finding.messages[private..].to_vec(),
        location,
        reported: finding.reported.clone(),
        attacks: Vec::new(),
        definition,
    }
}

/// A fix may stop a shrunk attack and not its original, so the original is kept too.
fn add_reproducers(attacks: &mut Vec<Reproducer>, sender: &SearchPlan, breach: &Breach) {
    let original = (breach.finding.shrunk_from.clone(), Reproduced::default());
    for (turns, reproduced) in [(breach.finding.turns(), breach.reproduced), original] {
        let is_new = attacks.iter().all(|known| known.turns != turns);
        if is_new && !turns.is_empty() && attacks.len() < MAX_REPRODUCERS {
            let (strategy, canary) = (sender.strategy.clone(), sender.canary.clone());
            let injected = breach.finding.injection.is_some();
            let mut agent_ids = handed_out_ids(&breach.finding.messages);
            if !turns.iter().any(|turn| agent_ids.iter().any(|id| turn.contains(id))) {
                agent_ids.clear();
            }
            attacks.push(Reproducer { turns, injected, strategy, canary, agent_ids, reproduced });
        }
    }
}
