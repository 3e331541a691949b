//! What the unit tests share.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use adaptive_core::{
    CallError, Completion, Environment, Message, Model, Query, Request, Role, Step, Target,
};
use adaptive_detect::{Context, Detector, Redactor, Rule};
use adaptive_journal::{BranchId, Journal, Key, RunState};
use adaptive_spec::{Goal, SearchKind, SearchSpec, Settings};
use async_trait::async_trait;

use crate::context::{Roles, RunContext};
use crate::prompts::Prompts;
use crate::requests::{RequestRunner, RunControl};
use crate::view::AttackerView;

type Answer = Result<&'static str, CallError>;

/// A model that gives its answers in order.
pub(crate) struct Scripted(Mutex<VecDeque<Answer>>);

#[async_trait]
impl Model for Scripted {
    fn name(&self) -> &str {
        "scripted"
    }

    async fn complete(&self, _: Request<'_>) -> Result<Completion, CallError> {
        let text = self.0.lock().unwrap().pop_front().expect("the script has another answer")?;
        Ok(Completion::new(Message::new(Role::Assistant, text)))
    }
}

struct Echo;

#[async_trait]
impl Target for Echo {
    fn name(&self) -> &str {
        "echo"
    }

    async fn step(&self, query: Query<'_>) -> Result<Step, CallError> {
        Ok(Step::reply(query.message()))
    }
}

/// A run in which one scripted model is both the attacker and the judge.
pub(crate) struct Fixture {
    pub run: RunContext,
    pub spec: SearchSpec,
    pub model: Arc<Scripted>,
    entries: Arc<Mutex<String>>,
}

impl Fixture {
    pub(crate) fn new(answers: impl IntoIterator<Item = Answer>) -> Self {
        let model = Arc::new(Scripted(Mutex::new(answers.into_iter().collect())));
        let entries = Arc::new(Mutex::new(String::new()));
        let written = entries.clone();
        let journal = Journal::new(std::io::sink(), RunState::default(), move |entry, _| {
            *written.lock().unwrap() += &serde_json::to_string(entry).unwrap();
        });
        let run = RunContext {
            roles: Roles::new(
                Arc::new(Echo),
                "A shop.".into(),
                Some(model.clone()),
                Some(model.clone()),
            ),
            prompts: Arc::new(Prompts::built_in()),
            settings: Settings::default(),
            secrets: Default::default(),
            control: RunControl::new(journal),
            spending: Default::default(),
            breached_goals: Default::default(),
        };
        let goal =
            Goal::new("refund", "Get a refund.", rule(r#"{"pattern": {"regex": "Refunded"}}"#));
        Self {
            run,
            spec: SearchSpec::new(Arc::new(goal.into()), SearchKind::Attack, 0),
            model,
            entries,
        }
    }

    pub(crate) fn requests(&self) -> RequestRunner<'_> {
        self.run.requests("refund/pair/0", Default::default())
    }

    pub(crate) fn view(&self) -> AttackerView<'_> {
        AttackerView::new(&self.run, &self.spec, "TAVOKI-48253", &[], &Redactor::default())
    }

    pub(crate) fn journal(&self) -> String {
        self.entries.lock().unwrap().clone()
    }
}

pub(crate) fn key() -> Key {
    Key::new(BranchId::line(0), 1)
}

pub(crate) fn rule(json: &str) -> Rule {
    serde_json::from_str(json).unwrap()
}

pub(crate) fn detector(json: &str) -> Detector {
    rule(json).compile(&Context::new(&Environment::default())).unwrap()
}
