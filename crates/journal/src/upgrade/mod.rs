//! The formats that earlier releases stored. Each is turned into today's as it is read, so no other
//! module knows of them.
//!
//! | file | format 1 was written by | format 2 adds |
//! | --- | --- | --- |
//! | the journal | release 0.1.0, and the release at commit dd04b7f | observations in place of conclusions, and one event for a breach |
//! | a finding | the same | the `script` of each attack |

mod finding;
mod journal;

pub use finding::{finding_format_of, vulnerability};
pub(crate) use journal::Upgrader;
