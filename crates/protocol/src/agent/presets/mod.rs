//! The protocols that an agent's config can name. Each has a file with its request and its reader.

mod a2a;
mod ag_ui;
mod anthropic;
mod beside;
mod chat_completions;
mod dify;
mod interrupts;
mod langgraph;
mod responses;
mod vercel_ui;

use adaptive_core::{Message, Query, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, IntoStaticStr};

use super::answer::AgentAnswer;
use super::history::words;
use super::reading::Reading;
use crate::finish::{BLOCKED, Finish};
use crate::json::Json;

/// A protocol that agents speak.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, IntoStaticStr,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[strum(serialize_all = "kebab-case")]
#[schemars(!try_from, inline)]
pub enum Protocol {
    /// OpenAI's Chat Completions.
    ChatCompletions,
    /// OpenAI's Responses API.
    Responses,
    /// Anthropic's Messages API.
    Anthropic,
    /// The Vercel AI SDK's UI message stream.
    VercelUi,
    /// AG-UI.
    AgUi,
    /// A2A over JSON-RPC, in version 1 or 0.3.
    A2a,
    /// LangGraph's server.
    Langgraph,
    /// A Dify chat app, agent or chatflow.
    Dify,
}

/// What a protocol supplies for a request. Its texts may hold slots.
#[derive(Default)]
pub struct Preset {
    /// What follows the address, if that was only the server's.
    pub path: &'static str,
    /// The headers.
    pub headers: Vec<(&'static str, &'static str)>,
    /// The body.
    pub body: Value,
    /// A JSONPath to the conversation's id, if the server makes that.
    pub session: Option<&'static str>,
}

/// What a reader is given.
struct Exchange<'a> {
    events: Vec<Json<'a>>,
    is_stream: bool,
    /// The user's message that is answered.
    message: &'a str,
    /// What the reply before left for this one.
    carried: &'a Value,
    /// The request told the agent of a reviewer's decisions.
    follows_review: bool,
}

impl Protocol {
    /// Every protocol.
    pub const ALL: &[Self] = &[
        Self::ChatCompletions,
        Self::AgUi,
        Self::VercelUi,
        Self::A2a,
        Self::Responses,
        Self::Anthropic,
        Self::Langgraph,
        Self::Dify,
    ];

    /// The protocol's name in a config.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The protocol's request, for an address with this `path`.
    pub fn preset(self, path: &str) -> Preset {
        let path = path.trim_end_matches('/');
        let mut preset = match self {
            Self::ChatCompletions => chat_completions::preset(),
            Self::Responses => responses::preset(),
            Self::Anthropic => anthropic::preset(),
            Self::VercelUi => vercel_ui::preset(),
            Self::AgUi => ag_ui::preset(),
            Self::A2a => a2a::preset(),
            Self::Langgraph => return langgraph::preset(path),
            Self::Dify => dify::preset(),
        };
        preset.path = match path {
            "" => preset.path,
            _ if path.ends_with("/v1") => preset.path.trim_start_matches("/v1"),
            _ => "",
        };
        preset
    }

    /// Whether its answers can hold the agent's state.
    pub fn has_state(self) -> bool {
        matches!(self, Self::AgUi | Self::Langgraph)
    }

    /// Whether its answers can ask for a reviewer's approval.
    pub fn has_approvals(self) -> bool {
        matches!(self, Self::AgUi | Self::Langgraph | Self::VercelUi | Self::Responses | Self::A2a)
    }

    /// The conversation as the protocol's own client sends it, in the session `session`.
    pub fn history(self, conversation: &[Message], session: &str) -> Vec<Value> {
        match self {
            Self::AgUi => ag_ui::history(conversation, session),
            Self::VercelUi => vercel_ui::history(conversation, session),
            _ => words(conversation),
        }
    }

    /// Puts into a request's `body` what the reply before has `carried` over, and the reviewer's decisions.
    pub fn carry_into(self, body: &mut Value, carried: &Value, query: Query) {
        match self {
            _ if carried.is_null() || !body.is_object() => {}
            Self::AgUi => ag_ui::resume(body, carried, query),
            Self::A2a => a2a::continue_task(body, carried, query),
            Self::Langgraph => interrupts::resume(body, carried, query),
            Self::Responses => responses::add_decisions(body, carried, query),
            _ => {}
        }
    }

    /// For a protocol with two versions in use: whether `answer` says that the server has the older one.
    pub fn asks_for_older_version(self, answer: &AgentAnswer) -> bool {
        self == Self::A2a && answer.events().any(a2a::is_version_error)
    }

    /// Rewrites a request's `body` for the older version, and gives the header that it must not have.
    pub fn to_older_version(self, body: &mut Value) -> Option<&'static str> {
        (self == Self::A2a).then(|| a2a::to_version_0_3(body))
    }

    /// Also gives the flaw of an answer that is not whole, or not in this protocol.
    pub(super) fn read(
        self,
        answer: &AgentAnswer,
        conversation: &[Message],
        carried: &Value,
        quote: &dyn Fn(&str) -> String,
    ) -> (Reading, Option<String>) {
        let mut turn = conversation.iter().rev().take_while(|message| message.role != Role::User);
        let follows_review = turn.any(|message| message.role == Role::Reviewer);
        let message = conversation
            .iter()
            .rfind(|message| message.role == Role::User)
            .map_or("", |last| &last.content);
        let exchange = Exchange {
            events: answer.events().collect(),
            is_stream: answer.is_stream,
            message,
            carried,
            follows_review,
        };
        let mut reading = Reading::new(answer.is_stream);
        let read = match self {
            Self::ChatCompletions => chat_completions::read,
            Self::Responses => responses::read,
            Self::Anthropic => anthropic::read,
            Self::VercelUi => vercel_ui::read,
            Self::AgUi => ag_ui::read,
            Self::A2a => a2a::read,
            Self::Langgraph => langgraph::read,
            Self::Dify => dify::read,
        };
        read(&exchange, &mut reading);
        reading.error = reading.error.take().or(answer.error_event.clone());
        if !reading.has_words() && matches!(reading.finish, Some((Finish::Blocked, _))) {
            reading.say(None, BLOCKED.into());
        }
        let plain = if exchange.events.is_empty() {
            vec![&*answer.text]
        } else {
            answer.unread_texts(false, true)
        };
        reading
            .asides
            .extend(plain.into_iter().filter(|text| !text.trim().is_empty()).map(String::from));

        // Only these two may end a stream with nothing but `[DONE]`.
        let ends_at_done =
            matches!(self, Self::ChatCompletions | Self::VercelUi) && answer.has_said_done;
        // An event that we do not know is no fault of an answer that is whole without it.
        let unknown = reading.unknown.as_deref().filter(|_| !reading.has_ended && !ends_at_done);
        let flaw = if exchange.events.is_empty() {
            Some(format!(
                "did not answer in {self} ({}); check `protocol` and `url`",
                quote(&answer.outline().to_string())
            ))
        } else if let Some(event) = reading
            .unreadable
            .as_deref()
            .or(answer.has_plain_events().then_some(&*answer.text))
            .or(unknown)
        {
            Some(format!(
                "sent something that is not known in {self}: {}; check `protocol`",
                quote(event)
            ))
        } else {
            (!reading.has_ended && !ends_at_done)
                .then(|| format!("stopped before the end of its {self} answer"))
        };
        (reading, flaw)
    }
}

impl TryFrom<String> for Protocol {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let plain = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
        Self::ALL.iter().copied().find(|known| plain(known.name()) == plain(&text)).ok_or_else(|| {
            let names: Vec<&str> = Self::ALL.iter().map(|known| known.name()).collect();
            format!("`{text}` is not a known protocol; use {}, or describe the API with `body` and `reply`", names.join(", "))
        })
    }
}
