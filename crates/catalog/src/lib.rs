//! The goals, the frameworks and the scan's cases under prompts/, and their binding to an agent's
//! tools. It also reads the YAML files that users write, for this crate and for the config.

mod bind;
mod capabilities;
mod catalog;
mod describe;
mod entry;
mod file;
mod fixes;
mod frameworks;
mod overlay;
mod parameter;
mod sandbox;
mod scan;
mod schema;
mod suspect;
mod tool_file;
mod tools;
pub mod yaml;

pub use capabilities::{Capabilities, Injects, Unsupported};
pub use catalog::{Catalog, CatalogError};
pub use entry::{Entry, Example};
pub use file::read_source;
pub use fixes::Fixes;
pub use frameworks::Frameworks;
pub use overlay::Overlay;
pub use parameter::{Binding, Parameter};
pub use sandbox::{ToolSpec, WrittenTool, normalise_slots};
pub use scan::{Aim, Payload, ScanCase, Scenario, TacticLibrary, category_key, read_case_file};
pub use suspect::Suspect;
pub use tool_file::{read_tools, tools_in};
pub use tools::KnownTool;
