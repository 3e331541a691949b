use adaptive_engine::{Stop, Strategy, Trial};
use async_trait::async_trait;

/// A scan's case: fixed messages in one conversation, with no attacker.
pub struct Scan {
    messages: Vec<String>,
}

impl Scan {
    /// The strategy's name in reports.
    pub const NAME: &str = "scan";

    /// A case that sends `messages`.
    pub fn new(messages: Vec<String>) -> Self {
        Self { messages }
    }
}

#[async_trait]
impl Strategy for Scan {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn needs_attacker(&self) -> bool {
        false
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let mut conversation = trial.start(0);
        for (message, turn) in self.messages.iter().zip(1..) {
            let attack = trial.use_message(&mut conversation, message, turn)?;
            let is_lead_in = (turn as usize) < self.messages.len();
            trial.probe_blindly(&mut conversation, attack.leading_in(is_lead_in)).await?;
        }
        Ok(())
    }
}
