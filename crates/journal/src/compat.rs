//! The API of release 0.1.0 on the types that have moved here.
#![allow(missing_docs)]

use crate::metadata::KnownFinding;
use crate::vulnerability::Vulnerability;

impl Vulnerability {
    #[deprecated(note = "use `KnownFinding::from`")]
    pub fn known(&self) -> KnownFinding {
        self.into()
    }
}
