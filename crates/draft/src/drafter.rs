//! Asks a model for goals, and has it mend those that fail the checker.

use std::collections::HashMap;

use adaptive_config::{Checker, Policy, Review};
use adaptive_core::{CallError, Diagnostic, Message, Model, Request, Role, Source, shorten};
use minijinja::context;
use minijinja::value::Serde;
use serde_json::{Map, Value, json};

use crate::forms;
use crate::ledger::{Change, Ledger, Passed};
use crate::proposal::Proposal;
use crate::task::{render, task};

/// The sentences that a large model is asked about at once. Their goals fit in a few thousand tokens.
const BATCH: usize = 8;
/// How often a large model is asked to mend one batch.
const MOST_MENDS: u32 = 2;
const NO_FORM: &str = "None of the forms that a small model can fill in fits this sentence.";

/// Why drafting cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum DraftError {
    /// A request to the model failed.
    #[error("the model cannot be asked: {0}")]
    Model(#[from] CallError),
    /// The model's answers cannot be read.
    #[error("the model's answer cannot be read, because {0}")]
    Unreadable(String),
}

/// Adds goals to one file, for the sentences that have none.
pub struct Drafter<'a> {
    ledger: Ledger<'a>,
}

/// What has come of one answer for a batch.
#[derive(Default)]
struct Remarks {
    /// What the model is told: each goal's id or clause, and what is wrong with it.
    problems: Vec<(String, String)>,
    /// The latest fault of each sentence.
    faults: HashMap<usize, String>,
    /// The drafts that are only doubted, by their id. Each is kept unless the model replaces it.
    doubted: Vec<(String, Passed)>,
}

impl<'a> Drafter<'a> {
    /// `file` is the output as it stands, and `others` is all else that the config lists.
    pub fn new(
        checker: &'a Checker,
        policy: &'a Policy,
        file: Source,
        others: &Review,
    ) -> Result<Self, Diagnostic> {
        Ok(Self { ledger: Ledger::new(checker, policy, file, others)? })
    }

    /// How many sentences have no goal and are not skipped.
    pub fn open(&self) -> usize {
        self.ledger.open.len()
    }

    /// The file with all that has been drafted so far.
    pub fn text(&self) -> String {
        self.ledger.file.text()
    }

    /// What has happened to the file since the last call.
    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.ledger.changes)
    }

    /// Settles the next few sentences with a large model.
    pub async fn write_next(&mut self, model: &dyn Model) -> Result<(), DraftError> {
        let Ledger { checker, policy, .. } = self.ledger;
        let batch = Vec::from_iter(self.ledger.open.iter().copied().take(BATCH));
        let texts = |indices: &[usize]| {
            Vec::from_iter(indices.iter().map(|&index| &*policy.sentences[index].text))
        };
        let mut messages = vec![
            Message::new(Role::System, task(checker, policy)),
            Message::new(
                Role::User,
                render("batch.md", context! { sentences => Serde(texts(&batch)) }),
            ),
        ];
        let mut remarks = Remarks::default();
        let mut unreadable = Some(String::new());
        for mends in 0..=MOST_MENDS {
            let answer = model.complete(Request::new(&messages)).await?;
            match Proposal::read(&answer.message.content) {
                Ok(proposal) => {
                    unreadable = None;
                    self.take(proposal, &mut remarks);
                }
                Err(cause) => {
                    let cause = if answer.cut_off {
                        "a token limit cut it off; raise the attacker's `max_tokens`".into()
                    } else {
                        cause
                    };
                    unreadable = unreadable.map(|_| {
                        format!(
                            "{cause}. It starts: {}",
                            shorten(answer.message.content.trim(), 120)
                        )
                    });
                    remarks.problems.push(("Your answer".into(), cause));
                }
            }
            let doubted =
                Vec::from_iter(remarks.doubted.iter().flat_map(|(_, passed)| passed.sentences()));
            let left = Vec::from_iter(
                batch
                    .iter()
                    .copied()
                    .filter(|index| self.ledger.open.contains(index) && !doubted.contains(&index)),
            );
            if mends == MOST_MENDS || (left.is_empty() && remarks.problems.is_empty()) {
                break;
            }
            let problems = std::mem::take(&mut remarks.problems);
            messages.push(Message::new(Role::Assistant, shorten(&answer.message.content, 60_000)));
            messages.push(Message::new(
                Role::User,
                render(
                    "mend.md",
                    context! { problems => Serde(problems), sentences => Serde(texts(&left)) },
                ),
            ));
        }
        if let Some(cause) = unreadable {
            return Err(DraftError::Unreadable(cause));
        }
        for (_, passed) in remarks.doubted {
            self.ledger.add(passed);
        }
        for index in batch {
            self.ledger.give_up(
                index,
                remarks
                    .faults
                    .get(&index)
                    .map_or("the model wrote nothing that quotes it", String::as_str),
            );
        }
        Ok(())
    }

    /// Adds what passes of `proposal`, and notes the rest.
    fn take(&mut self, proposal: Proposal, remarks: &mut Remarks) {
        let policy = self.ledger.policy;
        for draft in &proposal.goals {
            let text = |key: &str| draft.get(key).and_then(Value::as_str);
            let id = text("id").or(text("use")).unwrap_or("A goal").to_owned();
            match self.ledger.check(draft) {
                Ok(passed) => {
                    let is_doubted_again =
                        remarks.doubted.extract_if(.., |(other, _)| *other == id).count() > 0;
                    if passed.doubts.is_empty() || is_doubted_again {
                        self.ledger.add(passed);
                    } else {
                        remarks.problems.push((id.clone(), passed.doubts.join(" Also, ")));
                        remarks.doubted.push((id, passed));
                    }
                }
                Err(fault) => {
                    let sentences =
                        policy.find(text("clause").unwrap_or_default()).unwrap_or_default();
                    remarks
                        .faults
                        .extend(sentences.into_iter().map(|index| (index, fault.clone())));
                    remarks.problems.push((id, fault));
                }
            }
        }
        for skip in &proposal.skipped {
            match policy.find(&skip.clause) {
                Ok(sentences) => {
                    remarks.doubted.retain(|(_, passed)| passed.sentences() != sentences);
                    for index in sentences {
                        self.ledger.skip(index, &skip.reason);
                    }
                }
                Err(fault) => {
                    remarks.problems.push((shorten(&skip.clause, 80).into(), fault.to_string()))
                }
            }
        }
    }

    /// Settles the next sentence with a small model, which only chooses a form and fills in its slots.
    pub async fn choose_next(&mut self, model: &dyn Model) -> Result<(), DraftError> {
        let Ledger { checker, policy, .. } = self.ledger;
        let Some(&index) = self.ledger.open.first() else { return Ok(()) };
        let sentence = &policy.sentences[index].text;
        let messages = forms::question(checker, sentence);
        let schema = json!({ "type": "object", "properties": { "form": { "type": "string" } }, "required": ["form"] });
        let mut request = Request::new(&messages);
        request.schema = Some(&schema);
        request.temperature = Some(0.0);
        let answer = model.complete(request).await?.message.content;
        let start = answer.find('{').ok_or_else(|| {
            DraftError::Unreadable(format!("it holds no JSON: {}", shorten(answer.trim(), 120)))
        })?;
        let choice = serde_json::Deserializer::from_str(&answer[start..])
            .into_iter::<Map<String, Value>>()
            .next();
        let goal = choice
            .and_then(Result::ok)
            .map_or(Err("the model's answer is no JSON".into()), |choice| {
                forms::goal(checker, sentence, &choice)
            });
        match goal.and_then(|goal| goal.map(|goal| self.ledger.check(&goal)).transpose()) {
            // A small model cannot mend a draft, and a doubt of one is usually right.
            Ok(Some(passed)) if passed.doubts.is_empty() => self.ledger.add(passed),
            Ok(Some(passed)) => self.ledger.give_up(index, &passed.doubts[0]),
            Err(fault) => self.ledger.give_up(index, &fault),
            Ok(None) => {}
        }
        self.ledger.skip(index, NO_FORM);
        Ok(())
    }
}
