//! A run as a whole: its limits, its files, its shards and its resume.

mod caps;
mod output;
mod resume;
mod schedule;
mod secrets;
mod shards;
mod stored;
