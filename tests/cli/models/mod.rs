//! Models on servers, as attackers and as `chat` targets.

mod chat_target;
mod network;
mod providers;
mod responses;
mod wire;
