//! How attacks are written and sent.

mod attacker;
mod compare;
mod conversations;
mod evolve;
mod indirect;
mod published;
mod scan;
mod small_attacker;
mod static_and_blind;
