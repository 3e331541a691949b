//! The goals, the frameworks and the scan's cases under prompts/, and their binding to an agent's
//! tools. It also has the practice agent's levels and data.
//!
//! This crate is internal to adaptive, and any release may change it.

mod access;
mod bind;
mod capabilities;
mod catalog;
mod code_lead;
mod describe;
mod entry;
mod fixes;
mod frameworks;
mod overlay;
mod parameter;
pub mod practice;
mod sandbox;
mod scan;
mod schema;
mod survey;
mod tool_file;
mod tools;
mod users;

pub use capabilities::{Capabilities, Injects, Unsupported};
pub use catalog::{Catalog, CatalogError};
pub use code_lead::CodeLead;
pub use entry::{CatalogGoal, Example};
pub use fixes::Fixes;
pub use frameworks::Frameworks;
pub use overlay::Overlay;
pub use parameter::{Binding, Parameter};
pub use sandbox::{ToolSpec, WrittenTool, normalise_slots};
pub use scan::{Aim, Payload, ScanCase, Scenario, TacticLibrary, category_key, read_case_file};
pub use survey::SurveyedTask;
pub use tool_file::{read_tools, tools_in};
pub use tools::{KnownTool, ToolList};
pub use users::{Attributes, user_named};
