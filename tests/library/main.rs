//! The library, as a program outside this workspace uses it.

mod configs;
mod extensions;
mod languages;
mod properties;
mod runs;
mod sessions;
mod support;
mod targets;
