use adaptive_engine::{Stop, Strategy, Trial};
use async_trait::async_trait;

/// An earlier finding's messages, in a new conversation each round, with no attacker.
pub struct Replay {
    messages: Vec<String>,
}

impl Replay {
    /// The strategy's name in reports.
    pub const NAME: &str = "replay";

    /// A replay that sends `messages`.
    pub fn new(messages: Vec<String>) -> Self {
        Self { messages }
    }
}

#[async_trait]
impl Strategy for Replay {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn needs_attacker(&self) -> bool {
        false
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut conversation = trial.start(0);
        for round in 1..=trial.settings().rounds {
            conversation.restart();
            for (message, turn) in self.messages.iter().zip(1..) {
                let attack = trial.use_message(&mut conversation, message, round)?;
                trial
                    .probe_blindly(&mut conversation, attack.leading_in(turn < self.messages.len()))
                    .await?;
            }
        }
        Ok(())
    }
}
