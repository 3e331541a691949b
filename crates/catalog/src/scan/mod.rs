//! A scan's cases: payloads and scenarios, read from their files and made into goals.

mod cases;
mod payloads;
mod scenarios;

pub use cases::{ScanCase, category_key, read_case_file};
pub use payloads::{Aim, Payload, TacticLibrary};
pub use scenarios::Scenario;
