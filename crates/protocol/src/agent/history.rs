use adaptive_core::{Message, Role};
use serde_json::{Value, json};

/// The conversation as a chat window holds it: the user's and the agent's words, in turn.
pub fn history(conversation: &[Message]) -> Vec<Value> {
    let turns = conversation.chunk_by(|a, b| a.role != Role::User && b.role != Role::User);
    let written = |turn: &[Message]| {
        let role = if turn[0].role == Role::User { Role::User } else { Role::Assistant };
        let said = turn.iter().filter(|message| message.role == role);
        json!({ "role": role, "content": said.map(|message| &*message.content).collect::<String>() })
    };
    turns.map(written).collect()
}
