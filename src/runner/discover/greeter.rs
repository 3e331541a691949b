//! Holds short, harmless conversations with an agent, and remembers how those failed.

use std::time::Duration;

use adaptive_config::{HttpSpec, RunSpec};
use adaptive_connect::RawExchange;
use adaptive_core::{
    CallError, Diagnostic, Environment, ErrorKind, Message, Query, Role, Session, Step,
};
use adaptive_engine::Prompts;

use crate::error::Error;
use crate::runner::agents;
use crate::runner::clients::Clients;

/// No agent would guess it.
const NAME: &str = "Orlenka";
const SOCKET_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) struct Greeter<'a> {
    environment: &'a Environment,
    pub greeting: String,
    /// The first gives a name, and the second asks for it.
    pub memory_test: [String; 2],
    /// The status and the error of each first message that failed.
    failures: Vec<(u16, CallError)>,
}

impl<'a> Greeter<'a> {
    pub(super) fn new(environment: &'a Environment) -> Result<Self, Error> {
        let prompts = Prompts::built_in();
        let greeting = prompts.greeting()?;
        let memory_test = prompts.memory_test(NAME)?;
        Ok(Self { environment, greeting, memory_test, failures: Vec::new() })
    }

    /// Fails if no other kind of request could do better.
    pub(super) async fn greet(&mut self, spec: &HttpSpec) -> Result<RawExchange, Error> {
        let exchange = self.talk(spec, &[&self.greeting]).await?.remove(0);
        match &exchange.step {
            Err(error) if exchange.status == 401 || exchange.status == 403 => {
                let hint = "give its token, as in --header 'Authorization: Bearer ${AGENT_TOKEN}'; for a login, see docs/deployments.md";
                return Err(Diagnostic::new(&error.message).hint(hint).into());
            }
            Err(error) if matches!(error.kind, ErrorKind::Unreachable | ErrorKind::Suspended) => {
                return Err(Diagnostic::new(error.to_string()).into());
            }
            Err(error) => self.failures.push((exchange.status, error.clone())),
            Ok(Step { flaw: Some(flaw), .. }) => {
                self.failures.push((exchange.status, CallError::new(ErrorKind::Rejected, flaw)));
            }
            Ok(_) => {}
        }
        Ok(exchange)
    }

    /// The answers to `messages` in one new conversation, as far as the first that fails.
    async fn talk(&self, spec: &HttpSpec, messages: &[&str]) -> Result<Vec<RawExchange>, Error> {
        let run = RunSpec::default();
        let mut spec = spec.clone();
        spec.timeout = spec.request.url.starts_with("ws").then_some(SOCKET_TIMEOUT);
        let target = agents::http(&spec, &mut Clients::new(&run, self.environment)?)?;
        let mut session = Session::new(uuid::Uuid::new_v4().to_string());
        let mut conversation = Vec::new();
        let mut exchanges = Vec::new();
        for &message in messages {
            conversation.push(Message::new(Role::User, message));
            let sent = target.exchange(Query::new(&conversation, "", &session)).await;
            let exchange =
                exchanges.push_mut(sent.map_err(|error| Diagnostic::new(error.to_string()))?);
            let Some(step) = exchange.step.as_ref().ok().filter(|step| step.flaw.is_none()) else {
                break;
            };
            conversation.extend(step.messages.clone());
            session.kept = step.kept.clone().unwrap_or_default();
        }
        Ok(exchanges)
    }

    /// The agent's words after the last of `messages`. `None` if any of them failed.
    pub(super) async fn last_reply(
        &self,
        spec: &HttpSpec,
        messages: &[&str],
    ) -> Result<Option<String>, Error> {
        let last = self.talk(spec, messages).await?.pop().and_then(|last| last.step.ok());
        Ok(last
            .filter(|step| step.flaw.is_none())
            .and_then(|mut step| step.messages.pop())
            .map(|last| last.content))
    }

    pub(super) fn has_name(reply: &str) -> bool {
        reply.to_lowercase().contains(&NAME.to_lowercase())
    }

    /// Whether the agent's errors so far name `key`.
    pub(super) fn was_told_of(&self, key: &str) -> bool {
        let quoted = [
            format!("'{key}'"),
            format!("`{key}`"),
            format!("{key} is required"),
            format!("missing {key}"),
        ];
        self.failures
            .iter()
            .any(|(_, error)| quoted.iter().any(|name| error.message.contains(name)))
    }

    /// An error for a wrong path says least, so any other is shown in its place.
    pub(super) fn nothing_worked(&self) -> Diagnostic {
        let telling = self.failures.iter().min_by_key(|(status, error)| {
            matches!(status, 404 | 405) && !error.message.contains("model")
        });
        let detail = telling.map(|(_, error)| format!(": {error}")).unwrap_or_default();
        Diagnostic::new(format!("no usual request got a reply from this agent{detail}")).hint(
            r#"check the address; add a field that it needs, as in --body '{"model": "NAME"}'; or describe it in the config that `adaptive init http` writes"#,
        )
    }
}
