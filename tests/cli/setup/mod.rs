//! From a config and the catalogue to the goals of a run.

mod catalogue;
mod check;
mod config;
mod practice;
mod tool_schemas;
