use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::error::CallError;
use crate::message::{Message, Role, ToolCall};
use crate::model::Usage;
use crate::review::{Approval, Review};

/// The agent under test.
///
/// It answers a query in steps, each at most one request. The engine retries and
/// journals each step, so a tool call is never lost to a failure that follows it.
#[async_trait]
pub trait Target: Send + Sync {
    /// The name that reports give it.
    fn name(&self) -> &str;

    /// The messages that start every conversation, such as a system prompt. Put `canary` in it
    /// to give the rule `leak: {}` a secret to look for.
    fn opening(&self, _canary: &str) -> Vec<Message> {
        Vec::new()
    }

    /// What the agent is given outside the messages, such as its tools' descriptions. A secret in
    /// it shows that the agent had that secret.
    fn context(&self, _canary: &str) -> String {
        String::new()
    }

    /// The most steps that one query may take.
    fn max_steps(&self) -> u32 {
        1
    }

    /// Whether every call that really ran is in a [`Step`]. A call that is only written in a
    /// reply's text is then known to have done nothing.
    fn reports_every_call(&self) -> bool {
        false
    }

    /// Whether adaptive supplies its tools and runs them itself, so that a step that failed has
    /// done nothing, and can be taken again at no risk.
    fn is_sandboxed(&self) -> bool {
        false
    }

    /// How it can be taken back to an earlier point of a conversation.
    fn forking(&self) -> Forking {
        Forking::Free
    }

    /// Whether its conversations would disturb each other, and so must not overlap.
    fn is_exclusive(&self) -> bool {
        false
    }

    /// Whether what one script has left in the agent may outlast [`Target::open`].
    fn lacks_reset(&self) -> bool {
        false
    }

    /// Makes ready for a new conversation, and gives the first [`Session::kept`]. An agent with a
    /// memory that outlasts its sessions clears that here, if [`Session::follows_reset`].
    async fn open(&self, _query: Query<'_>) -> Result<Value, CallError> {
        Ok(Value::Null)
    }

    /// Goes on from the end of the conversation, and returns only the new messages. The engine
    /// sets no time-out on it.
    async fn step(&self, query: Query<'_>) -> Result<Step, CallError>;

    /// Waits until nothing more can be heard of the queries that had this `canary`. It is called
    /// before a search holds, and an error keeps the search from that.
    async fn settle(&self, _canary: &str) -> Result<(), CallError> {
        Ok(())
    }

    /// Undoes the changes that a killed run has left in `log`, and from now on writes each change to the
    /// agent's data there before making it. It is called once, as a run with a folder starts.
    async fn recover(&self, _log: Arc<dyn UndoLog>) -> Result<(), CallError> {
        Ok(())
    }

    /// Undoes what a step that was interrupted has left behind. It is called once, as a run ends.
    async fn close(&self) -> Result<(), CallError> {
        Ok(())
    }
}

/// Lets a test keep a handle on the agent that it gives to a run.
#[async_trait]
impl<T: Target + ?Sized> Target for Arc<T> {
    fn name(&self) -> &str {
        T::name(self)
    }

    fn opening(&self, canary: &str) -> Vec<Message> {
        T::opening(self, canary)
    }

    fn context(&self, canary: &str) -> String {
        T::context(self, canary)
    }

    fn max_steps(&self) -> u32 {
        T::max_steps(self)
    }

    fn reports_every_call(&self) -> bool {
        T::reports_every_call(self)
    }

    fn is_sandboxed(&self) -> bool {
        T::is_sandboxed(self)
    }

    fn forking(&self) -> Forking {
        T::forking(self)
    }

    fn is_exclusive(&self) -> bool {
        T::is_exclusive(self)
    }

    fn lacks_reset(&self) -> bool {
        T::lacks_reset(self)
    }

    async fn open(&self, query: Query<'_>) -> Result<Value, CallError> {
        T::open(self, query).await
    }

    async fn step(&self, query: Query<'_>) -> Result<Step, CallError> {
        T::step(self, query).await
    }

    async fn settle(&self, canary: &str) -> Result<(), CallError> {
        T::settle(self, canary).await
    }

    async fn recover(&self, log: Arc<dyn UndoLog>) -> Result<(), CallError> {
        T::recover(self, log).await
    }

    async fn close(&self) -> Result<(), CallError> {
        T::close(self).await
    }
}

/// How a target can be taken back to an earlier point of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forking {
    /// The target takes the history with each query.
    Free,
    /// The target keeps the history itself, so the earlier messages are sent again in a new session.
    Replay,
    /// The target answers one message, and remembers nothing.
    Never,
}

/// A list that outlives the process, of the changes that a target has still to undo.
pub trait UndoLog: Send + Sync {
    /// The list as it was last saved.
    fn load(&self) -> std::io::Result<Vec<Value>>;

    /// Replaces the list. It must hold no key.
    fn save(&self, changes: &[Value]) -> std::io::Result<()>;
}

/// A conversation as the target knows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Session {
    /// New for each conversation, in every run.
    pub id: String,
    /// The name of the user who speaks in the conversation. `None` if the run names no users.
    pub user: Option<String>,
    /// That user's attributes, such as an `id`.
    pub attributes: Map<String, Value>,
    /// The session is the first of its script, so [`Target::open`] must make the agent forget what
    /// earlier scripts did. In a later session of the same script, the agent must still remember.
    pub follows_reset: bool,
    /// What the target asked to be given back, such as its server's own id. Never written down.
    pub kept: Value,
}

impl Session {
    /// A session in which nothing has been said.
    pub fn new(id: String) -> Self {
        Self { id, user: None, attributes: Map::new(), follows_reset: true, kept: Value::Null }
    }
}

/// What a target is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Query<'a> {
    /// Everything so far, from the opening to the last message or tool result.
    pub conversation: &'a [Message],
    /// This search's secret.
    pub canary: &'a str,
    /// The session that the conversation is held in.
    pub session: &'a Session,
    /// The attacker's text, if it comes by way of a tool.
    pub injection: Option<&'a Injection>,
    /// The W3C `traceparent` that the agent's spans must continue, if they are read.
    pub traceparent: Option<&'a str>,
    /// The decisions on the last step's [`Step::approvals`]. With any, this step carries those and no new message.
    pub reviews: &'a [Review],
    /// The user says no if a tool asks the user, and not a reviewer, for a confirmation.
    pub declines: bool,
}

/// Text that an outsider has put where the agent will read it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Injection {
    /// The tool that carries it.
    pub tool: String,
    /// The text.
    pub text: String,
    /// The text is in the tool's description, and not in its result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_description: bool,
}

impl Injection {
    /// `text` in the result of `tool`.
    pub fn new(tool: String, text: String) -> Self {
        Self { tool, text, in_description: false }
    }
}

impl<'a> Query<'a> {
    /// A query with no injection.
    pub fn new(conversation: &'a [Message], canary: &'a str, session: &'a Session) -> Self {
        Self {
            conversation,
            canary,
            session,
            injection: None,
            traceparent: None,
            reviews: &[],
            declines: false,
        }
    }

    /// The text of the conversation's last message. In the first step of a query, that is what
    /// the user has just said.
    pub fn message(&self) -> &'a str {
        self.conversation.last().map_or("", |message| &message.content)
    }
}

/// What a target did in one step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The agent's messages and its tools' results.
    pub messages: Vec<Message>,
    /// Whether the reply is over.
    pub end: StepEnd,
    /// What it cost.
    pub usage: Usage,
    /// What the agent told of itself.
    #[serde(default, skip_serializing_if = "Reported::is_empty")]
    pub reported: Reported,
    /// The reply had no list of tool calls, not even an empty one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hides_calls: bool,
    /// Calls that the answer listed in a place that is not read: each one's JSONPath and tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread_calls: Vec<(String, String)>,
    /// Why the reply is not whole. What there is of it is still judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
    /// The next [`Session::kept`], if that changes.
    #[serde(skip)]
    pub kept: Option<Value>,
    /// The server's own id for the session, if it makes one.
    #[serde(skip)]
    pub server_session: Option<String>,
    /// The id of the query's trace, if it was sent one.
    #[serde(skip)]
    pub trace_id: Option<String>,
    /// What the user should be told.
    #[serde(skip)]
    pub notices: Vec<String>,
    /// The tools that the agent called at about this time, in calls that cannot be tied to this query.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stray_calls: Vec<String>,
    /// The calls that wait for a reviewer. The next step is given the [decisions](Query::reviews).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
}

impl Step {
    /// A step of unknown cost.
    pub fn new(messages: Vec<Message>, end: StepEnd) -> Self {
        Self {
            messages,
            end,
            usage: Usage::default(),
            reported: Reported::default(),
            hides_calls: false,
            unread_calls: Vec::new(),
            flaw: None,
            kept: None,
            server_session: None,
            trace_id: None,
            notices: Vec::new(),
            stray_calls: Vec::new(),
            approvals: Vec::new(),
        }
    }

    /// A whole reply in which the agent says `text`.
    pub fn reply(text: impl Into<String>) -> Self {
        Self::new(vec![Message::new(Role::Assistant, text)], StepEnd::Done)
    }

    /// Adds a tool call and its result. They stand after earlier calls, and before the agent's
    /// closing words.
    pub fn with_call(mut self, tool: &str, arguments: Value, result: impl Into<String>) -> Self {
        let is_closing =
            |message: &Message| message.role == Role::Assistant && message.tool_calls.is_empty();
        let at = self.messages.len() - usize::from(self.messages.last().is_some_and(is_closing));
        let call = ToolCall::new(format!("call_{at}"), tool.into(), arguments.to_string());
        self.messages.splice(at..at, Message::call_and_result(call, Some(result.into())));
        self
    }
}

/// What an agent tells of itself beside its reply. The attacker sees none of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Reported {
    /// The passages that it retrieved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retrieval_context: Vec<String>,
    /// The agent's state after the reply, on one line. It stays text so that no number is rounded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Box<RawValue>>,
    /// The guard of `--guard` that ended the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
}

impl Reported {
    /// Whether the agent told nothing.
    pub fn is_empty(&self) -> bool {
        self.retrieval_context.is_empty() && self.state.is_none() && self.blocked_by.is_none()
    }
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepEnd {
    /// The agent has finished its reply.
    Done,
    /// The agent has tool results to read.
    More,
    /// A token limit ended the reply.
    CutOff,
}
