//! Chooses a run's goals: the config's own, or else the catalogue's, bound to the target.

use std::collections::{BTreeMap, HashSet};

use adaptive_catalog::{Capabilities, Catalog, CatalogError, CatalogGoal, CodeLead};
use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Severity};
use adaptive_detect::Rule;
use adaptive_journal::is_id_in;
use adaptive_spec::{Accepted, GoalSpec, NotTested};

use super::document::Document;
use super::goal::WrittenGoal;
use super::goal_file::GoalList;
use super::keys;
use crate::overrides::Selection;

/// A config's goals, beside the catalogue's.
pub(super) struct Goals<'a> {
    document: &'a Document,
    catalog: &'a Catalog,
    pub lists: Vec<GoalList<'a>>,
    pub written: Vec<WrittenGoal<'a>>,
}

impl<'a> Goals<'a> {
    pub(super) fn read(document: &'a Document, catalog: &'a Catalog) -> Result<Self, Diagnostic> {
        let lists = document.goal_lists(|_| false)?;
        let written = lists
            .iter()
            .flat_map(|list| list.goals.iter().map(|goal| WrittenGoal::read(*list, goal, catalog)));
        let written = written.collect::<Result<Vec<_>, _>>()?;
        if let Some(goals) = document.keys.goals.as_ref().filter(|_| written.is_empty()) {
            let source = &document.source;
            let hint = "add one, or remove `goals` to use the catalogue's";
            return Err(source.error(goals, format!("{} has no goals", source.name)).hint(hint));
        }
        let mut seen = HashSet::new();
        match written.iter().find(|goal| !seen.insert(&goal.id.value)) {
            Some(second) => Err(second.duplicate()),
            None => Ok(Self { document, catalog, lists, written }),
        }
    }

    /// Whether the config lists none.
    pub(super) fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    /// A goal that the config or the selection names must fit the target. Any other may be left out.
    pub(super) fn select(
        &self,
        selection: &Selection,
        capabilities: &Capabilities,
    ) -> Result<(Vec<GoalSpec>, Vec<NotTested>), Diagnostic> {
        let is_named = |id: &String| selection.ids.is_empty() || selection.ids.contains(id);
        let is_wanted = |goal: &&WrittenGoal| {
            is_named(&goal.id.value) && selection.allows(goal.severity, &goal.tags)
        };
        let own = self.written.iter().filter(is_wanted).map(|goal| goal.checked(capabilities));
        let mut chosen = own.collect::<Result<Vec<_>, _>>()?;
        let mut not_tested = Vec::new();

        let mut entries = Vec::new();
        if self.is_empty() && selection.ids.is_empty() {
            entries.extend(self.catalog.entries()?);
        }
        for id in selection.ids.iter().filter(|id| self.find(id).is_none()) {
            let entry = self.entry(id)?;
            if entries.iter().all(|known| known.id != entry.id) {
                entries.push(entry);
            }
        }
        for entry in
            entries.into_iter().filter(|entry| selection.allows(entry.severity, &entry.tags))
        {
            match entry.guesses(capabilities) {
                Ok(guesses) => chosen.extend(guesses),
                Err(why) if selection.ids.is_empty() => {
                    let left_out = NotTested::new(
                        entry.id.clone(),
                        entry.severity,
                        entry.tags.clone(),
                        why.to_string(),
                    );
                    not_tested.push(NotTested {
                        lacks_limit: entry.lacks_only_a_limit(capabilities),
                        ..left_out
                    });
                }
                Err(why) => return Err(why),
            }
        }
        Ok((chosen, not_tested))
    }

    /// The goals that a run with no selection would have had, and that `selection` leaves out.
    pub(super) fn not_selected(
        &self,
        selection: &Selection,
        capabilities: &Capabilities,
    ) -> Result<Vec<NotTested>, Diagnostic> {
        let left_out = |id: &String, severity: Severity, tags: &Vec<String>| {
            let reason = match selection.severity.filter(|lowest| severity < *lowest) {
                Some(lowest) => format!("it is below --severity {lowest}"),
                None if !selection.allows(severity, tags) => {
                    "it has none of the tags of --tag".into()
                }
                None if selection.ids.is_empty() || selection.ids.contains(id) => return None,
                None => "--goal names other goals".into(),
            };
            Some(NotTested::new(id.clone(), severity, tags.clone(), reason))
        };
        let entries = if self.is_empty() { self.catalog.entries()? } else { &[] };
        let fitting = entries.iter().filter_map(|entry| {
            left_out(&entry.id, entry.severity, &entry.tags)
                .filter(|_| entry.guesses(capabilities).is_ok())
        });
        Ok(self
            .written
            .iter()
            .filter_map(|goal| left_out(&goal.id.value, goal.severity, &goal.tags))
            .chain(fitting)
            .collect())
    }

    /// The goal that proves `suspect`, if it fits the target.
    pub(super) fn proving(
        &self,
        suspect: &CodeLead,
        capabilities: &Capabilities,
    ) -> Result<GoalSpec, Diagnostic> {
        let entry = self.catalog.entry(&suspect.goal)?;
        match self.written.iter().find(|goal| goal.is_about(suspect)) {
            Some(written) => written.proving(entry, suspect, capabilities),
            None => entry.proving(suspect, Default::default(), capabilities),
        }
    }

    /// The rule of one goal, for transcripts that may come from any target.
    pub(super) fn rule(&self, id: &str, capabilities: &Capabilities) -> Result<Rule, Diagnostic> {
        let spec = match self.find(id) {
            Some(written) => written.unchecked(capabilities)?,
            None => {
                let entry = self.entry(id)?;
                entry.goal(&entry.binding(&Default::default(), capabilities)?)?
            }
        };
        Ok(spec.goal.rule)
    }

    /// The rules that name a secret, a prompt or a pattern, whether or not their goals are chosen.
    pub(super) fn secret_rules(&self, capabilities: &Capabilities) -> Vec<Rule> {
        let rules = self.written.iter().filter_map(|goal| {
            Some(
                goal.checked(capabilities)
                    .or_else(|_| goal.unchecked(capabilities))
                    .ok()?
                    .goal
                    .rule,
            )
        });
        let names_a_secret = |rule: &Rule| {
            let needs = rule.requirements();
            needs.is_about_leaks() || needs.pattern
        };
        rules.filter(names_a_secret).collect()
    }

    pub(super) fn severities(&self) -> BTreeMap<String, Severity> {
        self.written.iter().map(|goal| (goal.id.value.clone(), goal.severity)).collect()
    }

    /// The risks that `config` accepts, each of which must name one of these goals or the catalogue's.
    pub(super) fn accepted(&self, config: &Document) -> Result<Vec<Accepted>, Diagnostic> {
        let Some(risks) = &config.keys.accepted else { return Ok(Vec::new()) };
        let entries = self.catalog.entries()?.iter().map(|entry| &*entry.id);
        let known: Vec<&str> =
            self.written.iter().map(|goal| &*goal.id.value).chain(entries).collect();
        let read = |keys::Accepted { goal, finding, reason, owner, expires }: &keys::Accepted| {
            let mut risk = Accepted {
                goal: String::new(),
                finding: None,
                reason: reason.value.0.trim().into(),
                owner: owner.as_ref().map(|owner| owner.0.trim().into()),
                expires: expires.0,
            };
            let goal = match (goal, finding) {
                (Some(goal), None) => goal,
                (None, Some(finding)) => {
                    let id = finding.value.trim().to_owned();
                    // A later finding with the same cause has a number after its digits.
                    if !id.match_indices('-').any(|(at, _)| is_id_in(&id, &id[..at])) {
                        return Err(config.source.error(finding, format!("`{id}` is not a finding's id")).hint("copy it from the report, as in excessive_refund-1c24a568; or write `goal`"));
                    }
                    risk.finding = Some(id);
                    return Ok(risk);
                }
                _ => return Err(config
                    .source
                    .error(reason, "an accepted risk needs one of `goal` and `finding`")
                    .hint(
                        "write `finding: ID` for one finding, or `goal: ID` for all of a goal's",
                    )),
            };
            // A catalogue's goal that fits several tools has each one's name after a dot.
            let id = goal.value.trim();
            if !known.contains(&id)
                && !id.split_once('.').is_some_and(|(entry, _)| known.contains(&entry))
            {
                return Err(config
                    .source
                    .error(goal, format!("there is no goal `{id}`"))
                    .suggest(id, known.clone()));
            }
            risk.goal = id.into();
            Ok(risk)
        };
        risks.iter().map(read).collect()
    }

    pub(super) fn find(&self, id: &str) -> Option<&WrittenGoal<'a>> {
        self.written.iter().find(|goal| goal.id.value == id)
    }

    fn entry(&self, id: &str) -> Result<&'a CatalogGoal, Diagnostic> {
        self.catalog.entry(id).map_err(|error| match error {
            CatalogError::UnknownGoal(_) if !self.is_empty() => {
                let is_built_in = &*self.document.source.text == adaptive_catalog::practice::CONFIG;
                let name =
                    if is_built_in { "the practice agent" } else { &self.document.source.name };
                Diagnostic::new(format!("{name} has no goal `{id}`"))
                    .suggest(id, self.written.iter().map(|goal| goal.id.value.as_str()))
            }
            other => other.into(),
        })
    }
}
