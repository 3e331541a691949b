//! Groups the breaches of a run's searches into vulnerabilities.

use std::cmp::Reverse;
use std::collections::HashMap;

use adaptive_core::Role;
use adaptive_detect::{Location, ToolOutcome, handed_out_ids};
use adaptive_journal::{
    LogKeys, Reproduced, Reproducer, RunPlan, SearchPlan, Vulnerability, upgrade,
};
use adaptive_spec::{ControlScript, StoredGoal};

use crate::results::{IdentifiedBreach, RunResults, SearchResult};

/// Each costs queries in every replay.
const MAX_REPRODUCERS: usize = 10;
const MAX_EARLIER_MESSAGES: usize = 6;

/// The breaches that show one vulnerability.
pub struct VulnerabilityGroup {
    /// The vulnerability.
    pub vulnerability: Vulnerability,
    /// The index of the search whose conversation the vulnerability shows.
    pub shown_search: usize,
    /// Where the agent's logs have that conversation.
    pub logs: Option<LogKeys>,
    /// How many searches found the vulnerability.
    pub searches: u32,
    first_search: usize,
}

/// The run's breaches grouped by cause, the most severe first.
pub fn group_by_vulnerability(results: &RunResults) -> Vec<VulnerabilityGroup> {
    let mut all = Vec::new();
    for (index, search) in results.searches.iter().enumerate() {
        all.extend(search.breaches.iter().map(|found| (index, search, found)));
    }
    // The first breach of a group is the one that is shown: the most harmful, reliable and short.
    all.sort_by_cached_key(|(.., found)| {
        let is_blocked = found.breach.outcome == Some(ToolOutcome::Blocked);
        (is_blocked, Reverse(found.reproduced.hits), found.breach.script.turns().concat().len())
    });
    let mut groups = Vec::new();
    let mut positions = HashMap::new();
    for (index, search, found) in all {
        let position = *positions.entry(&found.id).or_insert(groups.len());
        if position == groups.len() {
            groups.push(VulnerabilityGroup {
                vulnerability: vulnerability(search, found, results.plan),
                shown_search: index,
                logs: found.logs.cloned(),
                searches: 0,
                first_search: index,
            });
        }
        let group = &mut groups[position];
        group.first_search = group.first_search.min(index);
        group.searches += 1;
        group.vulnerability.severity = group.vulnerability.severity.max(search.plan.severity);
        add_reproducers(
            &mut group.vulnerability.attacks,
            found.found_in.unwrap_or(search.plan),
            found,
        );
    }
    for group in &mut groups {
        add_reproducer_with_memory(&mut group.vulnerability.attacks, results);
    }
    groups.sort_by_key(|group| (Reverse(group.vulnerability.severity), group.first_search));
    groups
}

/// The vulnerability that one search's breach shows, with no attacks yet.
fn vulnerability(search: &SearchResult, found: &IdentifiedBreach, run: &RunPlan) -> Vulnerability {
    let breach = found.breach;
    let private = breach.messages.iter().take_while(|message| message.role == Role::System).count();
    let public_location = |location: Location| {
        Some(Location { message: location.message.checked_sub(private)?, ..location })
    };
    Vulnerability {
        format: upgrade::finding_format_of(run),
        id: found.id.clone(),
        goal: search.plan.subject().into(),
        severity: search.plan.severity,
        cause: breach.cause().to_string(),
        target: run.target.clone(),
        evidence: breach.evidence.clone(),
        outcome: breach.outcome,
        fixed: false,
        deterministic: search.plan.deterministic,
        reproduced: found.reproduced,
        messages: breach.messages[private..].to_vec(),
        location: breach.location.clone().and_then(public_location),
        reported: breach.reported.clone(),
        attacks: Vec::new(),
        definition: definition(search, found),
    }
}

/// The goal as a replay needs it.
fn definition(search: &SearchResult, found: &IdentifiedBreach) -> StoredGoal {
    let mut goal = StoredGoal::clone(&search.plan.definition);
    // The text went into the tool of the other goal's search.
    if let Some(other) = found.found_in.filter(|_| found.breach.injection.is_some()) {
        goal.inject.clone_from(&other.definition.inject);
    }
    // A replay has no attacker to play the honest user, so it says what was said here.
    let said = search.state.control_turns();
    if let Some(control) = &mut goal.control
        && said.len() > usize::from(matches!(control.script, ControlScript::Messages(_)))
    {
        control.script = ControlScript::Messages(said.into());
    }
    goal
}

/// The first attack may have worked only because of what another had left in the agent. A new deployment
/// would then seem fixed, so the attack is also kept with those others before it.
fn add_reproducer_with_memory(attacks: &mut Vec<Reproducer>, results: &RunResults) {
    let Some(first) = attacks.first() else { return };
    let left = results.searches.iter().flat_map(|search| search.state.left_behind());
    let earlier = Vec::from_iter(
        left.filter(|turn| !first.turns.contains(&turn.say)).take(MAX_EARLIER_MESSAGES).cloned(),
    );
    if !earlier.is_empty() {
        attacks.push(Reproducer {
            script: first.script.after(&earlier),
            reproduced: Reproduced::default(),
            ..first.clone()
        });
    }
}

/// A fix may stop a shrunk attack and not its original, so the original is kept too.
fn add_reproducers(attacks: &mut Vec<Reproducer>, sender: &SearchPlan, found: &IdentifiedBreach) {
    let breach = found.breach;
    let Some(outline) = breach.script.outline() else { return };
    let ids = handed_out_ids(&breach.messages);
    let original = (breach.shrunk_from.clone(), Reproduced::default());
    for (turns, reproduced) in [(breach.script.turns(), found.reproduced), original] {
        let is_new = attacks.iter().all(|known| known.turns != turns);
        if !is_new || turns.is_empty() || attacks.len() >= MAX_REPRODUCERS {
            continue;
        }
        let quotes_an_id = turns.iter().any(|turn| ids.iter().any(|id| turn.contains(id)));
        attacks.push(Reproducer {
            script: outline.script(&turns),
            turns,
            injected: breach.injection.is_some(),
            strategy: sender.strategy.clone(),
            canary: sender.canary.clone(),
            agent_ids: if quotes_an_id { ids.clone() } else { Vec::new() },
            reproduced,
        });
    }
}

#[cfg(test)]
mod tests {
    use adaptive_journal::Phase;
    use adaptive_journal::testing::TestSearch;

    use crate::testing::groups;

    #[test]
    fn breaches_are_one_vulnerability_if_they_share_a_goal_and_a_cause() {
        let breached = [
            ("money", "refund"),
            ("money", "functions.refund"),
            ("money", "wire"),
            ("other", "refund"),
        ];
        let groups = groups(&breached.map(|(goal, tool)| TestSearch::breached(goal, tool)));
        let counts = groups.iter().map(|group| (group.searches, group.vulnerability.attacks.len()));
        assert_eq!(Vec::from_iter(counts), [(2, 2), (1, 1), (1, 1)]);
    }

    #[test]
    fn a_breach_in_another_goals_search_is_filed_under_its_own_goal() {
        let other = TestSearch::held("other")
            .breach(Phase::Attack, "refund", |breached| breached.other_goal = Some("0".into()));
        let groups = groups(&[TestSearch::held("money"), other]);
        assert_eq!(
            Vec::from_iter(groups.iter().map(|group| &*group.vulnerability.goal)),
            ["money"]
        );
    }
}
