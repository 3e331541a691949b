//! The API that release 0.1.0 had in `adaptive-connect`, on top of today's.
#![allow(missing_docs)]

use adaptive_core::Diagnostic;
use serde_json::Value;

use crate::template::{BodyTemplate, Template};

impl Template {
    #[deprecated(note = "use `Template::parse`, whose error is typed")]
    pub fn new(text: &str, expand: &mut dyn FnMut(&str) -> String) -> Result<Self, String> {
        Self::parse(text, expand).map_err(|error| Diagnostic::from(error).to_string())
    }
}

impl BodyTemplate {
    #[deprecated(note = "use `BodyTemplate::parse`, whose error is typed")]
    pub fn new(body: &Value, expand: &mut dyn FnMut(&str) -> String) -> Result<Self, String> {
        Self::parse(body, expand).map_err(|error| Diagnostic::from(error).to_string())
    }
}
