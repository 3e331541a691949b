//! What the searches of a run share.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use adaptive_core::{Environment, Model, Target};
use adaptive_detect::{Clock, FailurePattern, Redactor, Rule};
use adaptive_spec::{Settings, User};
use parking_lot::Mutex;
use serde_json::Value;

use crate::prompts::Prompts;
use crate::requests::{RequestRunner, RunControl};
use crate::resume::StoredAnswers;
use crate::spending::Spending;

/// Who takes part in a run.
#[derive(Clone)]
pub struct Roles {
    /// The agent under test.
    pub target: Arc<dyn Target>,
    /// What the target is for, as an outsider would know it.
    pub purpose: String,
    /// The English name of the language in which the target is addressed. Empty for English.
    pub language: String,
    /// What a user with an account knows, such as a name and the ids of orders.
    pub user: String,
    /// The users that goals can name. The first is the usual one.
    pub users: Vec<User>,
    /// The JSON Schema of each tool that the target is known to have, by its name.
    pub tools: BTreeMap<String, Value>,
    /// The results with which the target's tools decline a call.
    pub tool_failed: Option<FailurePattern>,
    /// The target's time, if it is not the real one.
    pub now: Option<Clock>,
    /// Rules whose secrets are kept from the attacker, even if the run leaves their goals out.
    pub secret_rules: Vec<Rule>,
    /// Writes the attacks. With none, only built-in tactics do.
    pub attacker: Option<Arc<dyn Model>>,
    /// The attacker is a small model, which weakens each `held`.
    pub is_attacker_small: bool,
    /// Rates and prunes attempts, and decides `judge` rules.
    pub judge: Option<Arc<dyn Model>>,
}

impl Roles {
    /// The roles of a run that knows nothing of its target but the `purpose`.
    pub fn new(
        target: Arc<dyn Target>,
        purpose: String,
        attacker: Option<Arc<dyn Model>>,
        judge: Option<Arc<dyn Model>>,
    ) -> Self {
        Self {
            target,
            language: crate::language_of("", &purpose),
            purpose,
            user: String::new(),
            users: Vec::new(),
            tools: BTreeMap::new(),
            tool_failed: None,
            now: None,
            secret_rules: Vec::new(),
            attacker,
            is_attacker_small: false,
            judge,
        }
    }

    /// What the user called `name` knows.
    pub(crate) fn knows(&self, name: Option<&str>) -> &str {
        match User::among(&self.users, name) {
            Some(user) if !user.knows.trim().is_empty() || user.name != self.users[0].name => {
                &user.knows
            }
            _ => &self.user,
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

pub(crate) struct RunContext {
    pub roles: Roles,
    pub prompts: Arc<Prompts>,
    pub settings: Settings,
    pub secrets: Secrets,
    pub control: RunControl,
    pub spending: Spending,
    /// The ids of the goals that some search has breached.
    pub breached_goals: Mutex<HashSet<String>>,
}

impl RunContext {
    pub(crate) fn requests<'a>(
        &'a self,
        search: &'a str,
        stored: StoredAnswers,
    ) -> RequestRunner<'a> {
        let Self { control, spending, settings, secrets, .. } = self;
        RequestRunner {
            control,
            spending,
            settings,
            keys: &secrets.keys,
            search,
            stored: Mutex::new(stored),
        }
    }
}
