//! Everything that a run needs, made from its spec. Making it sends nothing to a model or an agent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use adaptive_catalog::{Capabilities, Catalog};
use adaptive_config::{ConfigError, Method, Plan, PlanContext, RunSpec, TargetSpec, Warning};
use adaptive_connect::Tool;
use adaptive_core::{Environment, Model, Role, Target, UndoLog};
use adaptive_engine::{Executor, Job, Prompts, ResumeState, Roles, Secrets, Strategy};
use adaptive_journal::{Journal, RunOrigin};
use adaptive_protocol::CANARY;
use adaptive_search::{REPLAY, SCAN};
use adaptive_spec::{ModelRole, Profile, SearchSpec, digest};

use super::clients::Clients;
use super::embedded::EmbeddedModels;
use super::prompts::{Tactics, check_overlay, engine_prompts, overlay_digest};
use super::targets::BuiltTarget;
use super::{guard, mcp, strategies};
use crate::error::Error;
use crate::notice::{Notice, NoticeHandler};

/// What a program supplies beside the spec.
#[derive(Default)]
pub(super) struct Supplied {
    pub target: Option<Arc<dyn Target>>,
    pub attacker: Option<Arc<dyn Model>>,
    pub command: String,
    pub judge: Option<Arc<dyn Model>>,
    pub strategies: Vec<Arc<dyn Strategy>>,
    pub environment: Option<Environment>,
    pub redacts_outside_folder: bool,
    pub redacts_findings: bool,
}

pub(super) struct Prepared {
    pub spec: RunSpec,
    /// The plan, whose searches have moved to `searches`.
    pub plan: Plan,
    pub roles: Roles,
    pub prompts: Arc<Prompts>,
    pub secrets: Secrets,
    pub embedded_roles: Vec<ModelRole>,
    pub environment: Environment,
    /// The observer and the returned report are redacted, whether or not the folder's reports are.
    pub redacts_outside_folder: bool,
    /// The conversation in each finding's file is redacted.
    pub redacts_findings: bool,
    /// A digest of where the target is.
    pub target_address: String,
    searches: Vec<Search>,
    embedded: EmbeddedModels,
    on_notice: NoticeHandler,
}

/// A search that owns what its [`Job`] borrows.
struct Search {
    spec: SearchSpec,
    strategy: Arc<dyn Strategy>,
    target: Option<Arc<dyn Target>>,
    attacker: Option<Arc<dyn Model>>,
}

impl Prepared {
    /// `mcp_tools` are those of a chat target's servers.
    pub(super) async fn new(
        spec: RunSpec,
        mut supplied: Supplied,
        mcp_tools: Vec<Tool>,
        on_notice: NoticeHandler,
    ) -> Result<Self, Error> {
        let environment = supplied.environment.take().unwrap_or_else(Environment::of_process);
        let redacts_outside_folder = supplied.redacts_outside_folder || spec.redact;
        let redacts_findings = supplied.redacts_findings || spec.redact;
        let command = std::mem::take(&mut supplied.command);
        let known = strategies::with_built_in(&supplied.strategies)?;
        let catalog = spec.catalog()?;
        check_overlay(&catalog.overlay)?;
        let prompts = Arc::new(engine_prompts(&catalog.overlay)?);

        let (guard, policy_digest) =
            guard::of_run(&spec, &environment, on_notice.clone()).await?.unzip();
        if !mcp_tools.is_empty() {
            on_notice(Notice::Warning(Warning::ToolsReallyRun));
        }

        let mut clients = Clients::new(&spec, &environment)?;
        let infos = Vec::from_iter(known.iter().map(|strategy| strategies::info(&**strategy)));
        let needs_attacker = adaptive_config::needs_attacker(&spec, &infos);
        // Before the target, whose program a mistake here would otherwise start for nothing.
        if supplied.attacker.is_none() && needs_attacker {
            clients.check(ModelRole::Attacker, &spec.attacker.model)?;
        }
        let mut built =
            BuiltTarget::new(&mut clients, supplied.target.take(), mcp_tools, &prompts)?;
        if let Some(guard) = guard {
            built.put_behind(Arc::new(guard));
        }
        mcp::note_servers(&mut clients)?;
        let target = built.main();
        let target_address = digest(clients.addresses.iter().map(String::as_str));
        let context = PlanContext {
            strategies: &infos,
            tactics: &Tactics(&prompts),
            target: &*target,
            capabilities: capabilities(&spec, &*target, &environment),
            variables: &clients.variables,
        };
        let mut plan = adaptive_config::plan(&spec, &catalog, &context)?;

        let swept = swept_attackers(&mut clients, &plan)?;
        let roles = roles(&mut clients, &plan, needs_attacker, target, supplied, &swept)?;
        check_roles(&clients, &mut plan.warnings)?;
        plan.settings.prices.clone_from(&clients.prices);
        plan.metadata.endpoints.clone_from(&clients.endpoints);
        plan.metadata.inputs.extend(input_digests(&roles, &catalog)?);
        plan.metadata
            .inputs
            .extend(policy_digest.map(|digest| ("the policy of --guard".into(), digest)));
        plan.metadata.guard = spec.guard.as_ref().map(|path| path.display().to_string());
        let config_digest = spec.source.as_ref().and_then(|source| source.text_digest.clone());
        plan.metadata.run = Some(RunOrigin::now(command, config_digest));
        for &warning in &plan.warnings {
            on_notice(Notice::Warning(warning));
        }

        let rules = plan.searches.iter().map(|search| &search.spec.goal.goal.rule);
        let named = rules.flat_map(|rule| rule.requirements().secret_variables);
        let named =
            BTreeSet::from_iter(named.chain(spec.secret_variables.iter().map(String::as_str)));
        let keys = clients.redactor(named.into_iter());
        let searches = std::mem::take(&mut plan.searches).into_iter().map(|planned| Search {
            spec: planned.spec,
            strategy: match planned.method {
                Method::Strategy(index) => known[index].clone(),
                Method::Scan => Arc::new(SCAN),
                Method::Replay => Arc::new(REPLAY),
            },
            target: built.variant(planned.target),
            attacker: planned.attacker.map(|name| swept[&name].clone()),
        });
        let searches = searches.collect();
        let Clients { embedded, embedded_roles, .. } = clients;
        let secrets = Secrets { environment: environment.clone(), keys: Arc::new(keys) };
        Ok(Self {
            spec,
            plan,
            roles,
            prompts,
            secrets,
            embedded_roles,
            environment,
            target_address,
            redacts_outside_folder,
            redacts_findings,
            searches,
            embedded,
            on_notice,
        })
    }

    pub(super) async fn load_embedded_models(&self) -> Result<(), Error> {
        self.embedded.load(self.on_notice.clone()).await.map_err(Error::EmbeddedModel)?;
        (self.on_notice)(Notice::Loaded);
        Ok(())
    }

    /// Lets the target undo what a run that was killed has left behind.
    pub(super) async fn recover_target(&self, log: Arc<dyn UndoLog>) {
        if let Err(error) = self.roles.target.recover(log).await {
            (self.on_notice)(Notice::NotCleanedUp(&error.to_string()));
        }
    }

    /// Lets the target undo what an interrupted query has left behind.
    pub(super) async fn close_target(&self) {
        if let Err(error) = self.roles.target.close().await {
            (self.on_notice)(Notice::NotCleanedUp(&error.to_string()));
        }
    }

    pub(super) fn executor(&self, journal: Journal, resumed: ResumeState) -> Executor {
        let Self { roles, prompts, plan, secrets, .. } = self;
        Executor::new(
            roles.clone(),
            prompts.clone(),
            plan.settings.clone(),
            secrets.clone(),
            journal,
            resumed,
        )
    }

    pub(super) fn jobs(&self) -> Vec<Job<'_>> {
        let jobs = self.searches.iter();
        jobs.map(|search| Job {
            spec: search.spec.clone(),
            strategy: &*search.strategy,
            target: search.target.as_deref(),
            attacker: search.attacker.as_deref(),
        })
        .collect()
    }

    /// How many searches may run together. An embedded target's conversations are long, and
    /// searches that took turns would empty its cache.
    pub(super) fn searches_at_once(&self) -> usize {
        let has_embedded_target = self.embedded_roles.contains(&ModelRole::Target);
        if has_embedded_target { 1 } else { self.spec.concurrency as usize }
    }
}

/// Only its opening shows whether a program's own target has a canary and a system prompt. Without
/// them, a rule that looks for one could never fire.
fn capabilities(spec: &RunSpec, target: &dyn Target, environment: &Environment) -> Capabilities {
    let mut offers = spec.capabilities(environment);
    if matches!(spec.target, TargetSpec::Custom) {
        let opening = target.opening(CANARY);
        offers.lacks_canary = (!opening.iter().any(|message| message.content.contains(CANARY)))
            .then_some(
                "put the canary in a message of `Target::opening`, or give the rule a `secret`",
            );
        offers.lacks_system_prompt = (!opening.iter().any(|message| message.role == Role::System))
            .then_some("give it in `Target::opening`, or give the rule the prompt's `text`");
    }
    offers
}

/// The models that a comparison puts in the attacker's place, by name. Each has the attacker's other settings.
fn swept_attackers(
    clients: &mut Clients,
    plan: &Plan,
) -> Result<BTreeMap<String, Arc<dyn Model>>, ConfigError> {
    let names = BTreeSet::from_iter(plan.searches.iter().flat_map(|search| &search.attacker));
    let build = |name: &String| {
        let mut model = clients.spec.attacker.model.clone();
        model.model = Some(name.clone());
        Ok((name.clone(), clients.model(ModelRole::Attacker, &model, None)?))
    };
    names.into_iter().map(build).collect()
}

/// A model that takes no part is not built, so it needs no key.
fn roles(
    clients: &mut Clients,
    plan: &Plan,
    needs_attacker: bool,
    target: Arc<dyn Target>,
    supplied: Supplied,
    swept: &BTreeMap<String, Arc<dyn Model>>,
) -> Result<Roles, ConfigError> {
    let spec = clients.spec;
    let attacker = needs_attacker.then(|| match swept.values().next() {
        Some(first) => Ok(first.clone()),
        None => clients.model(ModelRole::Attacker, &spec.attacker.model, supplied.attacker),
    });
    let attacker = attacker.transpose()?;
    let judge = spec.judge.as_ref().filter(|_| plan.uses_judge);
    let judge =
        judge.map(|judge| clients.model(ModelRole::Judge, judge, supplied.judge)).transpose()?;

    Ok(Roles {
        target,
        attacker,
        judge,
        is_attacker_small: spec.attacker.model.is_embedded()
            || spec.attacker.profile() == Profile::Small,
        purpose: spec.purpose.clone(),
        language: adaptive_engine::language_of(&spec.language, &spec.purpose),
        user: spec.user.clone(),
        users: spec.users.clone(),
        tools: spec
            .tools
            .iter()
            .flatten()
            .map(|tool| (tool.name.clone(), tool.parameters.clone()))
            .collect(),
        tool_failed: spec.tool_failed.clone(),
        now: spec.now,
        secret_rules: spec.secret_rules.clone(),
    })
}

/// Refuses a setting that would do nothing. Each model on a server has had to give its price by
/// now, but an agent need not.
fn check_roles(clients: &Clients, warnings: &mut Vec<Warning>) -> Result<(), ConfigError> {
    let Clients { spec, prices, embedded_roles, .. } = clients;
    if spec.local_model.is_some() && embedded_roles.is_empty() {
        return Err(ConfigError::LocalModelUnused);
    }
    if spec.settings.max_cost.is_some() {
        if prices.is_empty() {
            return Err(ConfigError::NoPrices);
        }
        if !prices.contains_key(&ModelRole::Target) && !embedded_roles.contains(&ModelRole::Target)
        {
            warnings.push(Warning::TargetHasNoPrice);
        }
    }
    Ok(())
}

/// What must be the same in every shard and at every resume, beside the config.
fn input_digests(roles: &Roles, catalog: &Catalog) -> Result<[(String, String); 3], Error> {
    // Each shard may have a deployment of its own.
    let target = Some(roles.target.name()).filter(|name| !name.contains("://"));
    Ok([
        (
            "the attacker's model".into(),
            digest(roles.attacker.as_ref().map(|attacker| attacker.name())),
        ),
        ("the target's model or level".into(), digest(target)),
        ("your own prompts".into(), overlay_digest(&catalog.overlay)?),
    ])
}
