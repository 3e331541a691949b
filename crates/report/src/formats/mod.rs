//! A report for people and for other programs. In each, a model's text stays text.

mod chart;
mod comparison;
mod csv;
mod html;
mod json;
mod junit;
mod latex;
mod logs;
mod markdown;
pub mod markup;
mod plot;
mod queries;
mod sarif;
mod template;
mod tree;
mod words;

pub use queries::QueryRows;
pub use tree::Trees;
pub use words::{Remark, shell_quote};
