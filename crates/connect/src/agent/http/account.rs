//! The requests of one user's conversations.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use adaptive_detect::Redactor;
use adaptive_protocol::{JsonPath, Slot};

use super::login::Login;
use super::request::HttpRequest;

/// Each request of an agent, with one user's attributes and credentials in it.
pub struct Account {
    /// The user's name. `None` if the config names no users.
    pub user: Option<String>,
    /// Carries each message.
    pub message: HttpRequest,
    /// Sent before the first request, and again after a 401.
    pub login: Option<Login>,
    /// Sent before each conversation, in order.
    pub resets: Vec<Reset>,
    /// How an indirect goal's text gets into the source of each of these tools.
    pub plants: BTreeMap<String, Plant>,
    /// Reads the agent's state after each reply. The path says where its answer has the state.
    pub state: Option<(HttpRequest, JsonPath)>,
    /// Tells the agent that the reviewer approves a call.
    pub approve: Option<HttpRequest>,
    /// Tells the agent that the reviewer denies a call. With none, the call is left waiting.
    pub deny: Option<HttpRequest>,
}

impl Account {
    /// An account that sends nothing but its `message`.
    pub fn new(user: Option<String>, message: HttpRequest) -> Self {
        Self {
            user,
            message,
            login: None,
            resets: Vec::new(),
            plants: BTreeMap::new(),
            state: None,
            approve: None,
            deny: None,
        }
    }
}

/// The account of `user`, or else the first.
pub(super) fn account_of<'a>(accounts: &'a [Account], user: Option<&str>) -> &'a Account {
    accounts.iter().find(|account| account.user.as_deref() == user).unwrap_or(&accounts[0])
}

/// Hides every user's tokens. An agent may give one user's token to another.
pub(super) fn tokens_of(accounts: &[Account]) -> Redactor {
    let mut tokens = Redactor::default();
    for login in accounts.iter().flat_map(|account| &account.login) {
        login.add_tokens_to(&mut tokens);
    }
    tokens
}

/// How text gets into one tool's source.
pub struct Plant {
    /// Writes the text.
    pub request: HttpRequest,
    /// Where the answer has the id of the new record.
    pub id: Option<JsonPath>,
    /// Takes the text out. By default `request` is sent again with no text.
    pub cleanup: Option<HttpRequest>,
}

impl Plant {
    /// A plant that is undone by sending `request` with no text.
    pub fn new(request: HttpRequest) -> Self {
        Self { request, id: None, cleanup: None }
    }

    /// Whether every conversation would read its text.
    pub(super) fn is_shared(&self) -> bool {
        !self.request.uses(Slot::Session)
    }
}

/// A request that is sent before a conversation.
pub struct Reset {
    pub(super) request: HttpRequest,
    has_made_session: AtomicBool,
}

impl Reset {
    /// Sends `request`.
    pub fn new(request: HttpRequest) -> Self {
        Self { request, has_made_session: AtomicBool::new(false) }
    }

    /// The server has answered it with a session's id or cookie.
    pub(super) fn note_session(&self) {
        self.has_made_session.store(true, SeqCst);
    }

    /// Whether each conversation needs it. Any other reset would wipe what the script's earlier sessions have left.
    pub(super) fn makes_session(&self) -> bool {
        self.request.uses(Slot::Session) || self.has_made_session.load(SeqCst)
    }
}
