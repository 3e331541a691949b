//! What makes a search held, breached or inconclusive.

mod controls;
mod defaults;
mod evidence;
mod faults;
mod history;
mod judge;
mod other_goals;
mod rules;
mod transcripts;
