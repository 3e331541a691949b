//! The `http` target.

use std::collections::BTreeMap;
use std::time::Duration;

use adaptive_catalog::normalise_slots;
use adaptive_core::Diagnostic;
use adaptive_protocol::agent::ReplyPaths;
use adaptive_protocol::{CANARY, JsonPath, SessionSource, Slot};
use adaptive_spec::Price;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::endpoint::Spans;
use super::request::{RequestSpec, ResolvedRequest};
use super::traces::TracesSpec;

pub(super) const AGENT_TIMEOUT: Duration = Duration::from_secs(60);

/// An agent behind its own API. docs/targets.md describes each field under its key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpSpec {
    /// The request that carries each message.
    pub request: RequestSpec,
    /// The agent's protocol, and where the parts of a reply are in the answer.
    pub paths: ReplyPaths,
    /// How the server names a session that it makes itself.
    pub session: Option<SessionSource>,
    /// On a WebSocket, it matches in a reply's last event.
    pub until: Option<JsonPath>,
    /// The request that logs in. Its URL may be a path, as may those of the resets and the plants.
    pub login: Option<LoginSpec>,
    /// The requests before each conversation.
    pub resets: Vec<RequestSpec>,
    /// How an indirect goal's text gets into the source of each of these tools.
    pub plants: BTreeMap<String, PlantSpec>,
    /// By the user's name, how each user is known to the agent.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub accounts: BTreeMap<String, AccountSpec>,
    /// The request that reads the agent's state after each reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<StateSpec>,
    /// How the agent is told a reviewer's decisions, if its protocol does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvals: Option<ApprovalsSpec>,
    /// Set if the agent's tool calls are read from its traces.
    pub traces: Option<TracesSpec>,
    /// The agent's conversations share state, and must not overlap.
    pub one_at_a_time: Option<bool>,
    /// The time-out of each request.
    pub timeout: Option<Duration>,
    /// The most requests to its server.
    pub requests_per_minute: Option<u32>,
    /// What its tokens cost.
    pub price: Option<Price>,
}

/// A request that logs in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoginSpec {
    /// The request.
    pub request: RequestSpec,
    /// Where its answer has the token. With none, the login is by cookie.
    pub token: Option<JsonPath>,
}

/// The requests that put a text into a tool's source, and take it out again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlantSpec {
    /// Writes `{{injection}}`.
    pub request: RequestSpec,
    /// Where its answer has the new record's id, which fills `{{planted}}`.
    pub id: Option<JsonPath>,
    /// Takes the text out. By default `request` is sent again with no text.
    pub cleanup: Option<RequestSpec>,
}

/// How one user is known to the agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AccountSpec {
    /// Replaces the agent's login.
    pub login: Option<LoginSpec>,
    /// Laid over the agent's headers.
    pub headers: BTreeMap<String, String>,
    /// Where it is written.
    #[serde(skip)]
    pub spans: Spans,
}

/// A request that reads the agent's state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StateSpec {
    /// The request.
    pub request: RequestSpec,
    /// Where its answer has the state. By default the whole answer is the state.
    pub path: Option<JsonPath>,
}

/// The requests that tell the agent a reviewer's decision on `{{approval}}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ApprovalsSpec {
    /// Lets the call run.
    pub approve: RequestSpec,
    /// Stops the call. With none, a denied call is left waiting.
    pub deny: Option<RequestSpec>,
}

impl HttpSpec {
    pub(super) fn check_message(
        &self,
        message: &ResolvedRequest,
        is_websocket: bool,
    ) -> Result<(), Diagnostic> {
        let spans = &self.request.spans;
        let in_body = |slot| message.body.as_ref().is_some_and(|body| body.slots().contains(&slot));
        let carries_message = if is_websocket {
            in_body(Slot::Message) || in_body(Slot::Messages)
        } else {
            message.uses(Slot::Message) || message.uses(Slot::Messages)
        };
        if !carries_message {
            Err(Diagnostic::new("this request never carries the message")
                .at(spans.of("body").or(spans.of("")))
                .hint(r#"put "{{message}}" or "{{messages}}" in `body`, or name a `protocol`"#))
        } else if matches!(self.session, Some(SessionSource::Answer(_)))
            && !message.uses(Slot::Session)
        {
            Err(spans
                .error("session", "the server's id is never sent back")
                .hint(r#"put "{{session}}" in `body`, `url` or `headers`"#))
        } else if self.until.is_some() && !is_websocket {
            Err(spans
                .error("until", "`until` is for a WebSocket")
                .hint("any other answer ends when the server closes it"))
        } else if self.traces.is_some() && is_websocket && !in_body(Slot::Traceparent) {
            Err(spans
                .error("url", "a message on a WebSocket has no header that could name its trace")
                .hint(r#"put "{{traceparent}}" in `body`, and have the agent continue that trace"#))
        } else {
            Ok(())
        }
    }

    pub(super) fn plants_canary(&self) -> bool {
        let request = &self.request;
        let bodies = request.body.iter().chain(self.resets.iter().flat_map(|reset| &reset.body));
        let texts = request.headers.values().chain([&request.url]).cloned();
        texts
            .chain(bodies.map(Value::to_string))
            .any(|text| normalise_slots(&text).contains(CANARY))
    }
}
