//! Which sentences still need a goal, and the file that each accepted draft is added to.

use std::collections::{BTreeSet, HashSet};

use adaptive_config::{Checked, Checker, Policy, Review};
use adaptive_core::{Diagnostic, Source, escape_control, shorten};
use serde_json::{Map, Value, json};

use crate::goals_file::{GoalsFile, List};
use crate::proposal::vetted;
use crate::yaml;

const STALE: &str = "The policy no longer has this clause.";

/// What has happened to the file.
pub enum Change {
    /// A goal was added.
    Drafted {
        /// The goal's id.
        id: String,
        /// When its rule fires, in words.
        rule: String,
        /// What a person should look at.
        doubts: Vec<String>,
    },
    /// No rule can state the sentence.
    Skipped {
        /// The sentence.
        clause: String,
        /// Why.
        reason: String,
    },
    /// No draft for this sentence passed the checker, so it is listed as skipped.
    Failed {
        /// The sentence.
        clause: String,
        /// What was wrong with the last draft.
        reason: String,
    },
    /// The goal with this id was turned into a comment, since the policy no longer has its clause.
    Retired(String),
}

/// A draft that has no fault.
pub(crate) struct Passed {
    keys: Map<String, Value>,
    checked: Checked,
    pub doubts: Vec<String>,
}

impl Passed {
    pub(crate) fn sentences(&self) -> &[usize] {
        &self.checked.sentences
    }
}

pub(crate) struct Ledger<'a> {
    pub checker: &'a Checker,
    pub policy: &'a Policy,
    /// The sentences that no goal covers and none skips.
    pub open: BTreeSet<usize>,
    pub changes: Vec<Change>,
    pub file: GoalsFile,
    /// The sentences that had a goal or were skipped before.
    settled: HashSet<usize>,
    ids: HashSet<String>,
}

impl<'a> Ledger<'a> {
    /// `file` is the output as it stands, and `others` all else that the config lists.
    pub(crate) fn new(
        checker: &'a Checker,
        policy: &'a Policy,
        file: Source,
        others: &Review,
    ) -> Result<Self, Diagnostic> {
        let own = checker.check_file(file.clone())?;
        let all = || own.all().chain(others.all());
        let settled =
            HashSet::from_iter(all().flat_map(|checked| checked.sentences.iter().copied()));
        let open = (0..policy.sentences.len())
            .filter(|index| !policy.sentences[*index].is_heading && !settled.contains(index));
        let kept = own.goals.iter().filter(|goal| !goal.is_misquoted).chain(&others.goals);
        let mut ledger = Self {
            checker,
            policy,
            open: open.collect(),
            changes: Vec::new(),
            file: GoalsFile::new(&file.text),
            ids: kept.map(|goal| goal.label.clone()).collect(),
            settled,
        };
        for (list, items) in [(List::Goals, &own.goals), (List::Skipped, &own.skipped)] {
            for (index, stale) in
                items.iter().enumerate().rev().filter(|(_, item)| item.is_misquoted)
            {
                ledger.file.comment_out(list, index, STALE);
                ledger
                    .changes
                    .extend((list == List::Goals).then(|| Change::Retired(stale.label.clone())));
            }
        }
        ledger.check_layout(&own, &file.name)?;
        Ok(ledger)
    }

    /// Tries an addition to each list, so that a layout that cannot take one costs no request.
    fn check_layout(&self, before: &Review, name: &str) -> Result<(), Diagnostic> {
        let mut trial = self.file.clone();
        trial.push(List::Goals, &["- id: trial".into()]);
        trial.push(List::Skipped, &["- { clause: trial, reason: trial }".into()]);
        let kept = before.all().filter(|item| !item.is_misquoted).count();
        if self
            .checker
            .check_file(Source::new(name, trial.text()))
            .is_ok_and(|after| after.all().count() == kept + 2)
        {
            return Ok(());
        }
        Err(Diagnostic::new(format!("{name} cannot be edited without changing what it says"))
            .hint("start each goal on a line of its own with `- `, and share no anchor with a goal whose clause has gone; or name a new file with --output"))
    }

    /// Checks a draft. The error has what is wrong, in words that a model can act on.
    pub(crate) fn check(&self, draft: &Map<String, Value>) -> Result<Passed, String> {
        let mut keys = vetted(draft)?;
        let wanted = keys.get("id").or(keys.get("use")).and_then(Value::as_str).unwrap_or_default();
        let mut ids =
            [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted}_{number}")));
        let id = ids.find(|id| !self.ids.contains(id));
        keys.shift_insert(0, "id".into(), id.into());
        let review = self.checker.check_file(Source::new("draft", yaml::item(&keys).join("\n")));
        let checked = review.map_err(|fault| told(&fault))?.goals.pop().unwrap_or_default();
        let Some(goal) = checked.goal.as_ref().filter(|_| checked.faults.is_empty()) else {
            return Err(Vec::from_iter(checked.faults.iter().map(told)).join(" Also, "));
        };
        let rules = [&goal.rule]
            .into_iter()
            .chain(goal.control.as_ref().map(|control| &control.expect))
            .chain(goal.task_rule());
        for needs in rules.map(|rule| rule.requirements()) {
            if !needs.secret_variables.is_empty() || !needs.criteria.is_empty() {
                return Err(
                    "a draft can use neither `secret_env` nor `judge`; skip the sentence".into()
                );
            }
            if needs.tool_calls && self.checker.capabilities.tools.is_none() {
                return Err("the agent's tools are not known, so no rule can name one; list them in `target.tools`".into());
            }
        }
        let mut doubts = Vec::from_iter(checked.doubts.iter().map(told));
        doubts.extend(checked.fires_on.first().map(|(id, evidence)| {
            format!(
                "the rule fires on {} of {} honest conversations, such as {id}: {evidence}",
                checked.fires_on.len(),
                self.checker.honest.len()
            )
        }));
        Ok(Passed { keys, checked, doubts })
    }

    /// Adds a draft to the file, unless it is about sentences that were settled before.
    pub(crate) fn add(&mut self, Passed { keys, checked, doubts }: Passed) {
        let Some(goal) = checked
            .goal
            .filter(|_| checked.sentences.iter().any(|index| !self.settled.contains(index)))
        else {
            return;
        };
        if !self.ids.insert(goal.id.clone()) {
            return;
        }
        let remarks = doubts
            .iter()
            .map(|doubt| format!("# Check this: {}", escape_control(&shorten(doubt, 300))));
        self.file.push(List::Goals, &Vec::from_iter(remarks.chain(yaml::item(&keys))));
        self.open.retain(|index| !checked.sentences.contains(index));
        self.changes.push(Change::Drafted { id: goal.id, rule: goal.rule.describe(), doubts });
    }

    /// Lists the sentence at `index` as skipped, unless it is settled.
    pub(crate) fn skip(&mut self, index: usize, reason: &str) {
        let reason = if reason.trim().is_empty() { "No reason was given." } else { reason };
        if let Some(clause) = self.write_skipped(index, reason) {
            self.changes.push(Change::Skipped { clause, reason: reason.into() });
        }
    }

    /// The same for a sentence whose drafts have all failed.
    pub(crate) fn give_up(&mut self, index: usize, fault: &str) {
        let reason = format!(
            "No draft passed the checker, so remove this entry to try again: {}",
            shorten(fault, 300)
        );
        if let Some(clause) = self.write_skipped(index, &reason) {
            self.changes.push(Change::Failed { clause, reason: fault.into() });
        }
    }

    fn write_skipped(&mut self, index: usize, reason: &str) -> Option<String> {
        let clause = self.policy.sentences[self.open.take(&index)?].text.clone();
        let repeats = self.policy.find(&clause).unwrap_or_default();
        self.open.retain(|other| !repeats.contains(other));
        let keys =
            Map::from_iter([("clause".into(), json!(clause)), ("reason".into(), json!(reason))]);
        self.file.push(List::Skipped, &yaml::item(&keys));
        Some(clause)
    }
}

/// A draft has no line that the model knows.
fn told(diagnostic: &Diagnostic) -> String {
    let hint = diagnostic.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
    format!("{}{hint}", diagnostic.message)
}
