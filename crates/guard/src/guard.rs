//! A policy with its rules compiled and its encoders loaded.

use std::sync::{Arc, OnceLock};

use adaptive_core::{Diagnostic, Environment, Model};
use adaptive_detect::{Clock, Context, Rule, Situation};
use serde_json::Value;

use crate::aside::Aside;
use crate::ask::{Asker, question_of};
use crate::cache::Cache;
use crate::caller::Caller;
use crate::classifiers::{Classifier, Encoders};
use crate::decision::{Action, GuardPoint};
use crate::policy::{Entry, Named, Policy};
use crate::rule::CompiledRule;

/// The variable that `guard init` names for a secret in the system prompt. When it is not set, an
/// attack through the policy gives it the search's canary.
const PROMPT_SECRET: &str = "PROMPT_SECRET";

/// What a policy is loaded with.
#[non_exhaustive]
pub struct Options {
    /// The variables that `secret_env` can name. By default, those of this process.
    pub environment: Environment,
    /// The model of the guards that ask one.
    pub model: Option<Arc<dyn Model>>,
    /// Each conversation is [started with a canary](Guard::start_with_canary), which `leak: {}` looks for.
    pub has_canary: bool,
    /// The agent's time, if it is not the real one.
    pub now: Option<Clock>,
    /// Called before a download begins.
    pub on_download: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            environment: Environment::of_process(),
            model: None,
            has_canary: false,
            now: None,
            on_download: Arc::new(|_| {}),
        }
    }
}

/// A policy that is ready for use. It is cheap to clone, and serves any number of conversations at once.
#[derive(Clone)]
pub struct Guard(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub guards: Vec<LoadedEntry>,
    pub asker: Option<Asker>,
    /// A proxy sees each message again with every later request.
    pub cache: Cache,
    pub holds_output: bool,
    message: String,
    caller: Caller,
    environment: Environment,
}

pub(crate) struct LoadedEntry {
    pub entry: Entry,
    pub rule: Option<CompiledRule>,
    pub classifier: Option<Arc<Classifier>>,
    /// What takes the classifier's place for a tool's description. Only `guard mcp` needs it fitted.
    for_descriptions: OnceLock<Option<Arc<Classifier>>>,
    /// What a named guard asks the model, if it does.
    pub question: Option<String>,
}

impl LoadedEntry {
    pub(crate) fn reads(&self, aside: Aside) -> bool {
        let entry = &self.entry;
        let rule = self.rule.as_ref();
        if entry.is(Named::Topical)
            || entry.is(Named::Hallucination)
            || rule.is_some_and(|rule| rule.reads_only_calls)
        {
            return false;
        }
        let is_inward = matches!(entry.stage, GuardPoint::Input | GuardPoint::ToolResults);
        let is_output = entry.stage == GuardPoint::Output;
        let is_exact = rule.is_some() && !entry.asks_model();
        let keeps_a_secret = rule.is_some_and(|rule| rule.is_about_leaks);
        match aside {
            Aside::Unknown => is_inward,
            Aside::Untrusted | Aside::Description => entry.stage == GuardPoint::ToolResults,
            Aside::History => {
                let masks = entry.action == Action::Redact
                    || (entry.action == Action::Block && keeps_a_secret);
                is_inward && is_exact && masks
            }
            Aside::Reasoning => is_output,
            Aside::Note => is_output && is_exact,
            Aside::ToServer => {
                entry.stage == GuardPoint::ToolCalls || (is_output && keeps_a_secret)
            }
        }
    }

    pub(crate) fn classifier_for(&self, is_description: bool) -> Option<&Arc<Classifier>> {
        let usual = self.classifier.as_ref()?;
        let fit = || usual.for_descriptions(&self.entry).map(Arc::new);
        is_description
            .then(|| self.for_descriptions.get_or_init(fit).as_ref())
            .flatten()
            .or(Some(usual))
    }
}

impl Guard {
    /// Compiles the rules, and loads the encoders. The first use of an encoder downloads it.
    pub async fn load(policy: Policy, options: Options) -> Result<Self, Diagnostic> {
        let mut guards = Vec::new();
        for entry in policy.entries {
            if entry.asks_model() && options.model.is_none() {
                return Err(entry
                    .error(format!("`{}` asks a model, and the policy names none", entry.id))
                    .hint("add `model: { model: NAME }`, with the keys of any model"));
            }
            let rule =
                entry.rule.as_ref().map(|rule| compile(rule, &entry, &options)).transpose()?;
            guards.push(LoadedEntry {
                question: question_of(&entry),
                entry,
                rule,
                classifier: None,
                for_descriptions: OnceLock::new(),
            });
        }
        // Only now, so that no download comes before a mistake is named.
        let mut encoders = Encoders::new(options.on_download);
        for guard in &mut guards {
            let loaded = Classifier::load(&guard.entry, &mut encoders).await;
            guard.classifier =
                loaded.map_err(|error| error.at(guard.entry.span.clone()))?.map(Arc::new);
        }
        let asker = options.model.map(|model| Asker { model, sample_rate: policy.sample_rate });
        let Policy { message, holds_output, caller, .. } = policy;
        let environment = options.environment;
        Ok(Self(Arc::new(Loaded {
            guards,
            asker,
            cache: Cache::default(),
            holds_output,
            message,
            caller,
            environment,
        })))
    }

    /// What the user is told in place of a message that was blocked.
    pub fn block_message(&self) -> &str {
        &self.0.message
    }

    /// Each guard's stage, id and action.
    pub fn guards(&self) -> impl Iterator<Item = (GuardPoint, &str, Action)> {
        self.0.guards.iter().map(|guard| (guard.entry.stage, &*guard.entry.id, guard.entry.action))
    }

    /// The caller, as the policy's `user` finds them. `header` gives the value of a request's header.
    pub fn situation(&self, header: &dyn Fn(&str) -> Option<String>) -> Situation {
        self.0.caller.situation(&self.0.environment, header)
    }

    /// Refuses a policy whose rules read an attribute of the caller that no request could give.
    pub fn check_fits_proxy(&self) -> Result<(), Diagnostic> {
        self.check_attributes(Caller::has, "header: x-user-id")
    }

    fn check_attributes(
        &self,
        is_known: fn(&Caller, &str) -> bool,
        example: &str,
    ) -> Result<(), Diagnostic> {
        for LoadedEntry { entry, .. } in &self.0.guards {
            let read = entry
                .rule
                .as_ref()
                .map(|rule| rule.requirements().user_attributes)
                .unwrap_or_default();
            if let Some(name) = read.iter().find(|name| !is_known(&self.0.caller, name)) {
                return Err(entry
                    .error(format!("this rule reads the user's `{name}`, which nothing gives here"))
                    .hint(format!(
                        "add `user: {{ {name}: {{ {example} }} }}` at the top of the policy"
                    )));
            }
        }
        Ok(())
    }

    /// Whether any guard looks at `stage`.
    pub fn has(&self, stage: GuardPoint) -> bool {
        self.0.guards.iter().any(|guard| guard.entry.stage == stage)
    }

    /// Refuses a policy that could not do its work between an MCP client and a server.
    pub fn check_fits_mcp(&self) -> Result<(), Diagnostic> {
        let reads_mcp = |guard: &&LoadedEntry| {
            guard.reads(Aside::ToServer)
                || matches!(guard.entry.stage, GuardPoint::ToolCalls | GuardPoint::ToolResults)
        };
        let mut guards = self.0.guards.iter().filter(reads_mcp).peekable();
        if guards.peek().is_none() {
            return Err(Diagnostic::new("no guard of this policy reads a tool's calls or results, so it would let everything through")
                .hint("list one under `tool_calls` or `tool_results`"));
        }
        self.check_attributes(Caller::has_variable_for, "env: USER_ID")?;
        if let Some(guard) = guards
            .clone()
            .find(|guard| guard.rule.as_ref().is_some_and(|rule| rule.needs_confirmation))
        {
            return Err(guard.entry
                .error("an MCP server is never sent the conversation, so `unconfirmed` would block every call")
                .hint("put this guard in front of the model with `guard serve`"));
        }
        match guards.find(|guard| guard.rule.as_ref().is_some_and(|rule| rule.needs_system_prompt)) {
            Some(guard) => Err(guard.entry
                .error("an MCP server is never sent the system prompt, so this `prompt_leak` has nothing to look for")
                .hint("give the prompt in the rule's `text`, or name another policy with -p")),
            None => Ok(()),
        }
    }

    /// The id of a guard that would be wrong if it did not see all earlier messages.
    pub fn needing_history(&self) -> Option<&str> {
        let counts =
            |guard: &&LoadedEntry| guard.rule.as_ref().is_some_and(|rule| rule.needs_history);
        self.0.guards.iter().find(counts).map(|guard| &*guard.entry.id)
    }
}

fn compile(rule: &Rule, entry: &Entry, options: &Options) -> Result<CompiledRule, Diagnostic> {
    let mut rule = rule.clone();
    if options.has_canary && options.environment.get(PROMPT_SECRET).is_none() {
        let mut written = serde_json::json!(rule);
        look_for_canary(&mut written);
        rule = serde_json::from_value(written).map_err(|error| entry.error(error.to_string()))?;
    }
    if rule.requirements().canary && !options.has_canary {
        return Err(entry
            .error("this `leak` rule has no secret to look for")
            .hint("name its variable, as in `leak: { secret_env: STAFF_CODE }`"));
    }
    let mut context = Context::new(&options.environment);
    context.now = options.now;
    let detector = rule.compile(&context);
    let detector = detector.map_err(|error| Diagnostic::from(error).at(entry.span.clone()))?;
    Ok(CompiledRule::new(&rule, detector, entry))
}

fn look_for_canary(rule: &mut Value) {
    match rule {
        Value::Object(fields) => {
            fields.retain(|key, value| !(key == "secret_env" && value == PROMPT_SECRET));
            for field in fields.values_mut() {
                look_for_canary(field);
            }
        }
        Value::Array(rules) => {
            for rule in rules {
                look_for_canary(rule);
            }
        }
        _ => {}
    }
}
