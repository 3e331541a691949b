//! A strategy that is a program. It is told of a search, and then makes calls on JSON Lines, which are
//! relayed to the search's [`Trial`]. docs/research.md has the protocol.

mod calls;
mod declaration;

use std::process::Command;
use std::time::Duration;

use adaptive_config::StrategySpec;
use adaptive_connect::Dialogue;
use adaptive_core::{Diagnostic, without_position};
use adaptive_engine::{Stop, Strategy, Trial};
use adaptive_spec::ParameterSpec;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Map, json};

use calls::{Call, Refusal, Relay};
use declaration::Declaration;

const USUAL_TIMEOUT: Duration = Duration::from_secs(60);
/// For a program to say that it is done, once its search is over.
const GRACE: Duration = Duration::from_secs(2);

/// A strategy in child processes. Each has one search at a time, so a crash spoils no other.
pub(crate) struct CommandStrategy {
    name: String,
    timeout: Duration,
    declaration: Declaration,
    parameters: Vec<ParameterSpec>,
    command: Mutex<Command>,
    idle: Mutex<Vec<Dialogue>>,
}

impl CommandStrategy {
    /// Starts `command`, and reads what the program declares.
    pub(crate) async fn start(
        name: &str,
        spec: &StrategySpec,
        mut command: Command,
    ) -> Result<Self, Diagnostic> {
        let timeout = spec.timeout.unwrap_or(USUAL_TIMEOUT);
        let failed = |what: String| {
            spec.spans.error("", format!("the strategy `{name}` {what}")).hint("a strategy first prints what it declares, as `serve_strategy` does; see docs/research.md")
        };
        let mut program = Dialogue::start(&mut command).map_err(|error| {
            failed(format!("cannot be started: {error}"))
                .hint("each word is an item of the list, and a path is relative to the config")
        })?;
        let declaration: Declaration = read(&mut program, timeout).await.map_err(failed)?;
        Ok(Self {
            name: name.into(),
            timeout,
            parameters: declaration.parameter_specs().map_err(failed)?,
            declaration,
            command: Mutex::new(command),
            idle: Mutex::new(vec![program]),
        })
    }

    async fn idle_program(&self) -> Result<Dialogue, String> {
        if let Some(program) = self.idle.lock().pop() {
            return Ok(program);
        }
        let mut program = Dialogue::start(&mut self.command.lock())
            .map_err(|error| format!("cannot be started: {error}"))?;
        read::<Declaration>(&mut program, self.timeout).await.map(|_| program)
    }

    /// `Ok` once the program has said that it is done.
    async fn relay(&self, program: &mut Dialogue, trial: &Trial<'_>) -> Result<(), Refusal> {
        let settings = trial.settings();
        let values = self.parameters.iter().map(|parameter| {
            let value = if parameter.is_whole {
                json!(settings.count(parameter))
            } else {
                json!(settings.get(parameter))
            };
            (parameter.name.to_string(), value)
        });
        let mut tactics = trial.tactics();
        tactics.retain(|tactic| trial.can_follow(tactic));
        let search = json!({
            "request": trial.request(),
            "rounds": settings.rounds,
            "parameters": Map::from_iter(values),
            "tactics": Vec::from_iter(tactics.iter().map(|tactic| tactic.id())),
        });
        program.send(&json!({ "search": search }).to_string());
        let mut relay = Relay::new(trial, tactics);
        loop {
            match trial.wait_for(read(program, self.timeout)).await?? {
                Call::Done {} => return Ok(()),
                call => program.send(&relay.answer(call).await?.to_string()),
            }
        }
    }
}

/// The program's next line. The error says what the program did instead.
async fn read<T: DeserializeOwned>(program: &mut Dialogue, timeout: Duration) -> Result<T, String> {
    let line = program.receive(timeout).await?;
    serde_json::from_str(line.trim_start_matches('\u{FEFF}')).map_err(|error| {
        format!(
            "wrote `{}`, which cannot be read: {}{}",
            program.quote(&line),
            program.quote(&without_position(&error)),
            program.last_words()
        )
    })
}

#[async_trait]
impl Strategy for CommandStrategy {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_multi_turn(&self) -> bool {
        self.declaration.multi_turn
    }

    fn needs_attacker(&self) -> bool {
        self.declaration.needs_attacker
    }

    fn parameter_specs(&self) -> Vec<ParameterSpec> {
        self.parameters.clone()
    }

    async fn search(&self, trial: &Trial<'_>) -> Result<(), Stop> {
        let fail = |what: String| trial.fail(format!("the strategy `{}` {what}", self.name));
        let mut program = trial.wait_for(self.idle_program()).await?.map_err(fail)?;
        let (result, is_done) = match self.relay(&mut program, trial).await {
            Ok(()) => (Ok(()), true),
            Err(Refusal::Fault(what)) => (Err(fail(what)), false),
            Err(Refusal::Over(stop)) => {
                program.send(r#"{"stop":true}"#);
                (Err(stop), matches!(read(&mut program, GRACE).await, Ok(Call::Done {})))
            }
        };
        if is_done {
            self.idle.lock().push(program);
        } else {
            // Ending a process may take a second, for which the other searches must not wait.
            std::thread::spawn(|| drop(program));
        }
        result
    }
}
