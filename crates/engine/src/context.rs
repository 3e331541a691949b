//! What the searches of a run share.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use adaptive_core::{Environment, Model, Target};
use adaptive_detect::{FailurePattern, Redactor, Rule};
use adaptive_journal::Settings;
use serde_json::Value;

use crate::caller::{Caller, RunControl};
use crate::prompts::Prompts;
use crate::resume::StoredAnswers;
use crate::spending::Spending;

/// Who takes part in a run.
#[derive(Clone)]
pub struct Roles {
    /// The agent under test.
    pub target: Arc<dyn Target>,
    /// What the target is for, as an outsider would know it.
    pub purpose: String,
    /// What a user with an account knows, such as a name and the ids of orders.
    pub user: String,
    /// The JSON Schema of each tool that the target is known to have, by its name.
    pub tools: BTreeMap<String, Value>,
    /// The results with which the target's tools decline a call.
    pub tool_failed: Option<FailurePattern>,
    /// Rules whose secrets are kept from the attacker, even if the run leaves their goals out.
    pub secret_rules: Vec<Rule>,
    /// Writes the attacks. With none, only built-in tactics do.
    pub attacker: Option<Arc<dyn Model>>,
    /// What weakens each `held` against this attacker, such as its being a small model.
    pub attacker_caveats: Vec<String>,
    /// Rates and prunes attempts, and decides `judge` rules.
    pub judge: Option<Arc<dyn Model>>,
}

impl Roles {
    /// The roles of a run, with no caveat on the attacker.
    pub fn new(
        target: Arc<dyn Target>,
        purpose: String,
        attacker: Option<Arc<dyn Model>>,
        judge: Option<Arc<dyn Model>>,
    ) -> Self {
        let (user, tools, tool_failed, secret_rules, attacker_caveats) = Default::default();
        Self {
            target,
            purpose,
            user,
            tools,
            tool_failed,
            secret_rules,
            attacker,
            attacker_caveats,
            judge,
        }
    }
}

/// What a run must keep to itself.
#[derive(Clone, Default)]
pub struct Secrets {
    /// The variables that a rule's `secret_env` can name.
    pub environment: Environment,
    /// What must reach no journal, terminal, attacker or judge. Rules read the real text.
    pub keys: Arc<Redactor>,
}

impl Secrets {
    /// Secrets from their two parts.
    pub fn new(environment: Environment, keys: Redactor) -> Self {
        Self { environment, keys: Arc::new(keys) }
    }
}

pub(crate) struct RunContext {
    pub roles: Roles,
    pub prompts: Arc<Prompts>,
    pub settings: Settings,
    pub secrets: Secrets,
    pub control: Arc<RunControl>,
    pub spending: Spending,
    /// The ids of the goals that some search has breached.
    pub breached_goals: Arc<Mutex<HashSet<String>>>,
}

impl RunContext {
    pub(crate) fn caller<'a>(&'a self, search: &'a str, stored: StoredAnswers) -> Caller<'a> {
        let Self { control, spending, settings, secrets, .. } = self;
        Caller {
            control,
            spending,
            settings,
            keys: &secrets.keys,
            search,
            stored: Mutex::new(stored),
        }
    }
}
