//! The description of a run. It is plain data: texts keep their `${NAME}`, and no client is built.

mod endpoint;
mod http;
mod http_requests;
mod mcp;
mod mode;
mod model;
mod request;
mod run;
mod strategy;
mod target;
mod traces;

pub use endpoint::{EndpointSpec, Header, Spans};
pub use http::{AccountSpec, ApprovalsSpec, HttpSpec, LoginSpec, PlantSpec, StateSpec};
pub use http_requests::{ResolvedAccount, ResolvedHttp};
pub use mcp::McpSpec;
pub use mode::{CompareSpec, Mode, ReplaySpec, ScanSpec, Sweep};
pub use model::{AttackerSpec, ModelSpec, ResolvedModel};
pub use request::{RequestSpec, ResolvedRequest};
pub(crate) use run::{CaFile, catalog_with};
pub use run::{ConfigFile, ConfigSource, GoalSource, RunSpec};
pub use strategy::StrategySpec;
pub use target::{ChatSpec, CommandSpec, PracticeSpec, TargetSpec};
pub use traces::TracesSpec;
