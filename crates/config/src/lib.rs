//! A run as a value.
//!
//! A [`Config`] is an adaptive.yaml. With [`Overrides`] it resolves to a [`RunSpec`], the plain and
//! serialisable description of a run, and [`plan`] lists that run's searches. This crate reads
//! files, but it prints nothing and builds no client.
//!
//! This crate is internal to adaptive, and any release may change it.

mod environment;
mod error;
mod file;
mod overrides;
mod paths;
mod plan;
mod policy;
mod provider;
mod spec;
mod starter;
mod stored;
pub mod values;

pub use error::{ConfigError, Warning};
pub use file::{
    Checked, Checker, Config, DEFAULT_PATH, Honest, Review, config_schema, policy_model,
};
pub use overrides::{AgentProcess, AttackerOverrides, Overrides, ScanModel, Selection};
pub use paths::WorkingDir;
pub use plan::{
    Method, Plan, PlanContext, PlannedSearch, StrategyInfo, TargetVariant, needs_attacker, plan,
};
pub use policy::{Policy, Sentence};
pub use provider::{ModelApi, Provider, ToolFormat};
pub use spec::{
    AccountSpec, ApprovalsSpec, AttackerSpec, ChatSpec, CommandSpec, CompareSpec, ConfigFile,
    ConfigSource, EndpointSpec, GoalSource, Header, HttpSpec, LoginSpec, McpSpec, Mode, ModelSpec,
    PlantSpec, PracticeSpec, ReplaySpec, RequestSpec, ResolvedAccount, ResolvedHttp, ResolvedModel,
    ResolvedRequest, RunSpec, ScanSpec, Spans, StateSpec, StrategySpec, Sweep, TargetSpec,
    TracesSpec,
};
pub use starter::{PolicyStarter, Starter, TargetKind, flow_yaml};
pub use stored::StoredSpec;
