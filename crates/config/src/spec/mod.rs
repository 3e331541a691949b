//! The description of a run. It is plain data: texts keep their `${NAME}`, and no client is built.

mod endpoint;
mod http;
mod mode;
mod model;
mod run;
mod target;

pub use endpoint::{EndpointSpec, Header, Spans};
pub use http::{HttpSpec, RequestSpec, ResolvedRequest};
pub use mode::{CompareSpec, Mode, ReplaySpec, ScanSpec, Sweep};
pub use model::{AttackerSpec, ModelSpec, ResolvedModel};
pub(crate) use run::{CaFile, catalog_with};
pub use run::{ConfigFile, ConfigSource, RunSpec};
pub use target::{ChatSpec, CommandSpec, PracticeSpec, TargetSpec};
