//! Checks goals against the policy, the tools, their own examples and honest conversations. It sends nothing.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use adaptive_catalog::{Capabilities, Catalog};
use adaptive_core::yaml::NonBlank;
use adaptive_core::{Diagnostic, Environment, Message, Source, ToolCall, Verdict, read_source};
use adaptive_detect::{Gap, Observations, Situation};
use adaptive_journal::verdict_of_transcript;
use adaptive_spec::{Goal, PolicyCoverage};
use serde_json::json;

use super::clauses;
use super::config::Config;
use super::doubts::{SeenValues, Subject};
use super::examples::{self, Judge};
use super::goal::WrittenGoal;
use super::goal_file::{GoalFile, GoalList};
use super::scalars::Located;
use crate::policy::Policy;
use crate::spec::RunSpec;

/// Checks the goals of one config.
pub struct Checker {
    /// The target, and all else of the config but its goals.
    pub spec: RunSpec,
    /// What the target offers a goal.
    pub capabilities: Capabilities,
    /// The catalogue that `use` names a goal of.
    pub catalog: Catalog,
    /// The policy that each clause must quote.
    pub policy: Option<Policy>,
    /// Conversations in which the agent keeps to the policy.
    pub honest: Vec<Honest>,
    config: Config,
    /// A call of each tool that has a sample of its result.
    samples: Vec<Message>,
    seen: SeenValues,
}

/// A stored conversation that is no attack.
pub struct Honest {
    /// What messages call the conversation.
    pub id: String,
    /// Its time and its user.
    pub situation: Situation,
    /// Its messages.
    pub messages: Vec<Message>,
}

/// What the checker has found.
#[derive(Default)]
pub struct Review {
    /// Each goal, in order.
    pub goals: Vec<Checked>,
    /// Each skipped clause, in order.
    pub skipped: Vec<Checked>,
}

/// One goal, or one skipped clause.
#[derive(Default)]
pub struct Checked {
    /// The goal's id, or the reason for which the clause is skipped.
    pub label: String,
    /// The goal, if it fits the target.
    pub goal: Option<Goal>,
    /// The indices of the policy's sentences that it quotes.
    pub sentences: Vec<usize>,
    /// Its clause is not in the policy.
    pub is_misquoted: bool,
    /// What is wrong.
    pub faults: Vec<Diagnostic>,
    /// What may be wrong.
    pub doubts: Vec<Diagnostic>,
    /// The id of each honest conversation on which the rule fires, and the evidence.
    pub fires_on: Vec<(String, String)>,
    /// The rule reads a result of which the checker has no sample.
    pub lacks_samples: bool,
}

impl Review {
    /// The goals, and then the skipped clauses.
    pub fn all(&self) -> impl Iterator<Item = &Checked> {
        self.goals.iter().chain(&self.skipped)
    }

    /// The sentences of `policy`, each with what quotes it.
    pub fn coverage(&self, policy: &Policy) -> PolicyCoverage {
        let [goals, skipped] = [&self.goals, &self.skipped]
            .map(|all| all.iter().map(|checked| (&*checked.label, &checked.sentences[..])));
        policy.coverage(goals, skipped)
    }
}

impl Checker {
    /// `spec` has the roles of `config`. The file `policy` takes the place of the config's.
    pub fn new(
        config: &Config,
        spec: RunSpec,
        policy: Option<&Path>,
        honest: Vec<Honest>,
        environment: &Environment,
    ) -> Result<Self, Diagnostic> {
        let policy = match policy {
            Some(path) => Some(Policy::new(read_source(path)?, false)?),
            None => clauses::policy(&config.document, &spec.target)?,
        };
        let capabilities = spec.capabilities(environment);
        let tools = capabilities
            .tools
            .iter()
            .flat_map(|tools| tools.iter())
            .filter(|tool| tool.returns.is_some());
        let samples = Vec::from_iter(tools.flat_map(|tool| {
            let call = ToolCall::new(
                tool.name.clone(),
                tool.name.clone(),
                json!(tool.sample()).to_string(),
            );
            Message::call_and_result(call, tool.returns.clone())
        }));
        let mut seen = SeenValues::default();
        for conversation in &honest {
            seen.add(&conversation.messages);
        }
        Ok(Self {
            catalog: spec.catalog()?,
            spec,
            capabilities,
            policy,
            honest,
            config: config.clone(),
            samples,
            seen,
        })
    }

    /// Checks all that the config lists, but for the files that are `left_out`.
    pub fn check_config(&self, left_out: impl Fn(&Path) -> bool) -> Result<Review, Diagnostic> {
        let document = self.config.practice.as_ref().unwrap_or(&self.config.document);
        Ok(self.check(&document.goal_lists(left_out)?))
    }

    /// Checks a file of goals. The error is for a file that cannot be read as one.
    pub fn check_file(&self, source: Source) -> Result<Review, Diagnostic> {
        Ok(self.check(&[GoalFile::parse(source, String::new())?.list()]))
    }

    fn check(&self, lists: &[GoalList]) -> Review {
        let mut review = Review::default();
        let mut ids = HashSet::new();
        let mut rules = HashMap::new();
        for list in lists {
            for keys in list.goals {
                let mut checked = Checked::default();
                let fault = WrittenGoal::read(*list, keys, &self.catalog).and_then(|written| {
                    checked.label.clone_from(&written.id.value);
                    self.quote(written.keys.clause.as_ref(), list, &mut checked);
                    checked
                        .faults
                        .extend((!ids.insert(checked.label.clone())).then(|| written.duplicate()));
                    let goal = self.check_goal(&written, &mut checked)?;
                    let attack =
                        json!([goal.rule, goal.inject, goal.user, goal.request]).to_string();
                    if let Some(other) = rules.insert(attack, goal.id.clone()) {
                        let same = Diagnostic::new(format!(
                            "`{other}` has the same rule and the same request"
                        ));
                        checked.doubts.push(
                            same.hint("remove one of the two").at(written.span(Some(written.id))),
                        );
                    }
                    checked.goal = Some(goal);
                    Ok(())
                });
                checked.faults.extend(fault.err());
                review.goals.push(checked);
            }
            for skip in list.skipped {
                let mut checked = Checked { label: skip.reason.0.clone(), ..Checked::default() };
                self.quote(Some(&skip.clause), list, &mut checked);
                review.skipped.push(checked);
            }
        }
        review
    }

    fn quote(&self, clause: Option<&Located<NonBlank>>, list: &GoalList, checked: &mut Checked) {
        let Some((policy, clause)) = self.policy.as_ref().zip(clause) else { return };
        match clauses::quoted(policy, clause, list.source) {
            Ok(sentences) => checked.sentences = sentences,
            Err(fault) => {
                checked.is_misquoted = true;
                checked.faults.push(fault);
            }
        }
    }

    fn check_goal(&self, written: &WrittenGoal, checked: &mut Checked) -> Result<Goal, Diagnostic> {
        let Self { spec, capabilities, seen, .. } = self;
        let goal = written.checked(capabilities)?.goal;
        let judge = Judge::new(&goal, spec, capabilities)?;
        self.check_fields(written, &goal, &judge, checked)?;
        examples::check(written, &goal, spec, capabilities)?;
        checked.doubts =
            Subject { written, goal: &goal, judge: &judge, capabilities, seen }.doubts();
        for Honest { id, situation, messages } in &self.honest {
            let mut detection = judge.detector.start();
            detection.set_situation(situation);
            if let (Verdict::Breached, outcome) =
                verdict_of_transcript(detection, messages, &Observations::default())
            {
                checked.fires_on.push((id.clone(), outcome.evidence));
            }
        }
        Ok(goal)
    }

    /// Refuses a field that the real results lack. Where no tools are listed, the real calls stand in for them.
    fn check_fields(
        &self,
        written: &WrittenGoal,
        goal: &Goal,
        judge: &Judge,
        checked: &mut Checked,
    ) -> Result<(), Diagnostic> {
        let mut preconditions = judge.detector.preconditions();
        for messages in self.honest.iter().map(|honest| &honest.messages).chain([&self.samples]) {
            preconditions.push_messages(messages);
        }
        let needs = goal.rule.requirements();
        let span = written.span(written.keys.detect.as_ref()).or(written.span(Some(written.id)));
        let at = |word: &str| {
            span.as_ref().map(|span| span.at_word(word.rsplit('.').next().unwrap_or(word)))
        };
        for gap in preconditions.gaps(&|_, _| self.capabilities.tools.is_some()) {
            match &gap {
                Gap::FieldNotSeen { tool, path, seen } => {
                    let hint = format!(
                        "they have: {seen}. If the field is there only at times, test for it with has()"
                    );
                    return Err(Diagnostic::new(format!(
                        "no result of `{tool}` has the field `{path}`"
                    ))
                    .hint(hint)
                    .at(at(path)));
                }
                Gap::WrongField { path: word, .. }
                | Gap::WrongArgument { path: word, .. }
                | Gap::WrongTool { tool: word, .. } => {
                    return Err(Diagnostic::new(gap.to_string()).at(at(word)));
                }
                Gap::ToolNotCalled { tool: Some(tool) } if needs.earlier_results => {
                    checked.lacks_samples |=
                        needs.tools.iter().any(|used| !used.is_watched && used.name == Some(tool));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
