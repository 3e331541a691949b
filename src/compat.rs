//! The names of release 0.1.0.
#![allow(deprecated)]

pub use adaptive_engine::{Brief, Extent, Parameter};
