//! The API of release 0.1.0, on top of today's.
#![allow(missing_docs)]

#[deprecated(note = "renamed to `ModelLoader`")]
pub type Library = crate::loader::ModelLoader;
