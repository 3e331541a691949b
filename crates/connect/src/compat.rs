//! The API of release 0.1.0, on top of today's.
#![allow(missing_docs)]

#[deprecated(note = "moved to `adaptive-protocol`")]
pub use adaptive_protocol::agent::ReplyPaths;
#[deprecated(note = "moved to `adaptive-protocol`")]
pub use adaptive_protocol::{
    BodyTemplate, CANARY, INJECTION, JsonPath, SessionSource, Slot, Template,
};

use crate::wire::Access;

impl Access {
    #[deprecated(note = "use `Access::set_header`, whose error is typed")]
    pub fn header(&mut self, name: &str, value: &str) -> Result<(), String> {
        self.set_header(name, value).map_err(|error| error.to_string())
    }
}
