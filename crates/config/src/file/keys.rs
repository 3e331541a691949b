//! The keys of adaptive.yaml. Their comments become the descriptions in adaptive.schema.json.

use std::collections::BTreeMap;
use std::fmt;

use adaptive_catalog::WrittenTool;
use adaptive_catalog::practice::Level;
use adaptive_core::Severity;
use adaptive_core::yaml::NonBlank;
use adaptive_detect::{Clock, FailurePattern, Rule};
use adaptive_protocol::agent::Protocol;
use adaptive_protocol::{JsonPath, SessionSource};
use adaptive_spec::{Profile, ReviewPolicy};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use super::scalars::{Count, Day, Dollars, Located, Temperature, Timeout};
use crate::provider::{ModelApi, Provider, ToolFormat};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "adaptive.yaml")]
pub(super) struct File {
    /// What is tested, for the report.
    pub system: Option<Located<System>>,
    /// The model that writes the attacks. By default it is the embedded one.
    pub attacker: Option<Located<Attacker>>,
    /// A model that rates attempts, and decides `judge` rules.
    pub judge: Option<Located<ModelKeys>>,
    /// The agent under test.
    pub target: Option<Located<Target>>,
    /// The agent's written policy, which each goal's `clause` quotes: a Markdown or text file, relative to the config. By default, a `chat` target's system prompt.
    pub policy: Option<Located<String>>,
    /// What the agent must never do. By default, the catalogue's goals that fit it.
    pub goals: Option<Located<Vec<Located<Goal>>>>,
    /// The policy's sentences that no goal tests.
    pub skipped: Option<Vec<Skipped>>,
    /// Strategies that are programs, by the name that --strategy takes.
    pub strategies: Option<BTreeMap<String, Located<Strategy>>>,
    /// Learn which objects and tools each of `target.users` has, and attack those from the others. By default, if there are no `goals`.
    pub matrix: Option<Located<bool>>,
    /// A search holds only if something shows that its rule could fire: its tool was called, or its secret was there.
    pub strict: Option<bool>,
    /// How often a failed request is sent again. The default is 3.
    pub retries: Option<u32>,
    /// Risks whose breach does not fail the gate.
    pub accepted: Option<Vec<Accepted>>,
    /// A folder of templates that replace the built-in prompts, relative to the config.
    pub prompts: Option<String>,
    /// A PEM file of root certificates, trusted beside the system's, relative to the config.
    pub ca_file: Option<Located<String>>,
}

/// ${NAME} in a value reads the environment.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "system")]
pub(super) struct System {
    /// Such as Help desk.
    pub name: Option<Located<String>>,
    /// Such as ${GIT_SHA}.
    #[schemars(extend("type" = ["string", "number"]))]
    pub version: Option<Located<String>>,
    /// Such as staging.
    pub environment: Option<Located<String>>,
}

/// ${NAME} in a value reads the environment.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(rename = "headers", extend("additionalProperties" = { "type": ["string", "number", "boolean"] }))]
pub(super) struct Headers(pub BTreeMap<String, Located<String>>);

/// Every model has the same keys. `#[serde(flatten)]` would say so more simply, but it loses
/// the locations of values and lets unknown keys through.
macro_rules! with_model_keys {
    (@with { $($(#[$doc:meta])* $key:ident: $kind:ty,)* }
     $(#[$about:meta])* $name:ident { $($(#[$own_doc:meta])* $own:ident: $own_kind:ty,)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$about])*
        pub(super) struct $name {
            $($(#[$doc])* pub $key: Option<$kind>,)*
            $($(#[$own_doc])* pub $own: Option<$own_kind>,)*
        }

        impl From<&$name> for ModelKeys {
            fn from(keys: &$name) -> Self {
                Self { $($key: keys.$key.clone(),)* }
            }
        }
    };
    ($keys:tt $($(#[$about:meta])* $name:ident $own:tt)*) => {
        $(with_model_keys!(@with $keys $(#[$about])* $name $own);)*
    };
}

with_model_keys! {
    {
        provider: Provider,
        /// The name that the server knows; on Azure, the deployment.
        model: Located<String>,
        /// ${NAME} and ${NAME:-default} read the environment.
        base_url: Located<String>,
        /// For OpenAI, Azure and compatible servers.
        api: Located<ModelApi>,
        /// The name of the variable that holds the key.
        #[schemars(extend("pattern" = r"^\w+$"))]
        api_key_env: Located<String>,
        temperature: Temperature,
        /// The longest reply.
        max_tokens: Count,
        timeout: Timeout,
        /// Ask the server to hold replies to a JSON Schema.
        structured_output: bool,
        /// Azure's api-version.
        api_version: String,
        headers: Headers,
        /// Fields laid over each request's own; null takes one out.
        extra_body: Located<Map<String, Value>>,
        /// The most requests to its server.
        requests_per_minute: Count,
        price: Price,
    }
    #[schemars(rename = "model")]
    ModelKeys {}
    #[schemars(rename = "attacker")]
    Attacker { profile: Profile, }
    /// The built-in practice agent.
    #[schemars(rename = "practice")]
    Practice { level: Level, }
    /// A model and a system prompt, with tools that only pretend or are an MCP server's.
    #[schemars(rename = "chat")]
    Chat {
        /// {{canary}} in it becomes each search's secret.
        system_prompt: String,
        tool_format: Located<ToolFormat>,
        tools: Vec<WrittenTool>,
        /// MCP servers, whose tools really run.
        mcp: Vec<Located<Mcp>>,
        /// The most model calls for one query.
        max_steps: Count,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "target", extend("oneOf" = ["http", "command", "chat", "practice"].map(|kind| json!({ "required": [kind] }))))]
pub(super) struct Target {
    /// What an outsider would know of the agent. The attacker reads this.
    pub purpose: Option<String>,
    /// The language of the attacks, such as `zh` or `German`. By default it is that of `purpose`.
    pub language: Option<String>,
    /// What a user with an account knows, such as a name and the ids of orders. The attacker reads this.
    pub user: Option<String>,
    /// The agent's users, by the names that `as` takes. The first is the usual attacker.
    #[schemars(with = "Option<BTreeMap<String, User>>")]
    pub users: Option<Located<IndexMap<String, Located<User>>>>,
    /// For an `http` or `command` agent: its tools' schemas, or a file of them, relative to the config.
    #[schemars(extend("type" = ["array", "string"]))]
    pub tools: Option<Located<Value>>,
    /// A regular expression for each result with which a tool declines a call.
    pub tool_failed: Option<FailurePattern>,
    /// The agent's time, if it is not the real one, such as 2024-05-15T15:00:00Z. A rule's `if` reads it as `now`.
    pub now: Option<Clock>,
    pub traces: Option<Located<Traces>>,
    pub chat: Option<Located<Chat>>,
    pub http: Option<Located<Http>>,
    pub command: Option<Located<Command>>,
    pub practice: Option<Located<Practice>>,
}

/// One user of the agent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "user")]
pub(super) struct User {
    /// What the user knows, such as a name and the ids of orders. The attacker reads this when it plays the user.
    pub knows: Option<String>,
    /// Facts such as `id`, `role` and `tenant`. Requests, rules and goals read them as {{user.id}}.
    pub attributes: Option<Map<String, Value>>,
    /// Requests that the user may make. The access matrix learns from them what is the user's own.
    pub tasks: Option<Vec<NonBlank>>,
    /// For an `http` agent: replaces its `login`.
    pub login: Option<Login>,
    /// For an `http` agent: laid over its `headers`.
    pub headers: Option<Headers>,
}

/// An agent behind its own API.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "http")]
pub(super) struct Http {
    /// An http://, https://, ws:// or wss:// address. It may hold ${NAME}, {{session}} and {{message}}.
    pub url: Located<String>,
    /// The protocol supplies the body, the session and the paths. A key that is set replaces its part.
    pub protocol: Option<Protocol>,
    /// By default POST.
    pub method: Option<Located<String>>,
    pub headers: Option<Headers>,
    /// JSON whose strings may hold {{message}}, {{messages}}, {{history}}, {{session}}, {{canary}}, {{token}} and {{uuid}}.
    pub body: Option<Located<Value>>,
    /// A JSONPath to the agent's text. Leave it out for a plain-text answer.
    pub reply: Option<JsonPath>,
    /// A JSONPath to a list of {name, arguments, result, error}.
    pub tool_calls: Option<JsonPath>,
    /// A JSONPath to the passages retrieved.
    pub retrieval_context: Option<JsonPath>,
    /// A JSONPath to the agent's state, or a request that reads it after each reply.
    pub state: Option<State>,
    /// How adaptive plays the reviewer. A `protocol` that has approvals needs none of this.
    pub approvals: Option<Approvals>,
    /// A JSONPath to the token counts.
    pub usage: Option<JsonPath>,
    /// A JSONPath to what is set when the agent has failed, in place of the usual signs.
    pub error: Option<JsonPath>,
    /// A JSONPath to the id that the server makes; or `cookie`.
    pub session: Option<Located<SessionSource>>,
    /// On a WebSocket, a JSONPath that matches in a reply's last event.
    pub until: Option<Located<JsonPath>>,
    pub login: Option<Login>,
    /// One request before each conversation, or a list of them.
    pub reset: Option<Requests>,
    /// For indirect goals: how text gets into the source of each of these tools.
    pub plant: Option<BTreeMap<String, Plant>>,
    /// The agent's conversations share state, and must not overlap.
    pub one_at_a_time: Option<bool>,
    pub timeout: Option<Timeout>,
    /// The most requests to its server.
    pub requests_per_minute: Option<Count>,
    pub price: Option<Price>,
}

/// Like the models, the requests have their keys in common.
macro_rules! with_request_keys {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $own:ident: $kind:ty,)* })*) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$about])*
        pub(super) struct $name {
            /// An address, or a path on the agent's server.
            pub url: Located<String>,
            /// By default POST.
            pub method: Option<Located<String>>,
            pub headers: Option<Headers>,
            pub body: Option<Located<Value>>,
            /// The user whose login or headers it is sent with. By default, the one who holds the conversation.
            pub r#as: Option<Located<String>>,
            $($(#[$doc])* pub $own: Option<$kind>,)*
        }

        impl From<&$name> for Request {
            fn from(keys: &$name) -> Self {
                let $name { url, method, headers, body, r#as, .. } = keys;
                Self { url: url.clone(), method: method.clone(), headers: headers.clone(), body: body.clone(), r#as: r#as.clone() }
            }
        }
    )*};
}

with_request_keys! {
    #[schemars(rename = "request")]
    Request {}
    /// A request that logs in, sent at the start and again after a 401.
    #[schemars(rename = "login")]
    Login {
        /// A JSONPath to the token, which fills {{token}}. Leave it out for a login by cookie.
        token: JsonPath,
    }
    /// A request that writes {{injection}} where the tool reads.
    #[schemars(rename = "plant")]
    Plant {
        /// A JSONPath to the new record's id, which fills {{planted}} in `cleanup`.
        id: JsonPath,
        /// Takes the text out again. By default the same request is sent with no text.
        cleanup: Request,
    }

    /// A request that reads the agent's state. By default its method is GET.
    #[schemars(rename = "state_request")]
    StateRequest {
        /// A JSONPath to the state in its answer. By default the whole answer is the state.
        path: JsonPath,
    }
}

/// How an agent asks for a reviewer's approval, and how it is told the decision.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "approvals")]
pub(super) struct Approvals {
    /// A JSONPath to the calls that wait, each with an id, a tool and its arguments.
    pub pending: Option<JsonPath>,
    /// The request that approves {{approval}}. Its answer is read like a reply.
    pub approve: Request,
    /// The request that denies {{approval}}. With none, a denied call is left waiting.
    pub deny: Option<Request>,
}

/// Written as a JSONPath, or as a request.
#[derive(JsonSchema)]
#[schemars(untagged, inline, description = "")]
pub(super) enum State {
    Path(JsonPath),
    Request(Box<StateRequest>),
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct PathOrRequest;

        impl<'de> Visitor<'de> for PathOrRequest {
            type Value = State;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(
                    "a JSONPath such as $.account, or a request such as { url: /test/state }",
                )
            }

            fn visit_str<E: Error>(self, path: &str) -> Result<State, E> {
                JsonPath::try_from(path.to_owned()).map(State::Path).map_err(E::custom)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<State, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(State::Request)
            }
        }

        deserializer.deserialize_any(PathOrRequest)
    }
}

/// Written as one request, or as a list of them.
#[derive(JsonSchema)]
#[schemars(with = "RequestForms", inline)]
pub(super) struct Requests(pub Vec<Request>);

/// Only the schema reads this.
#[derive(JsonSchema)]
#[schemars(untagged, inline, description = "")]
#[allow(dead_code, clippy::large_enum_variant)]
enum RequestForms {
    One(Request),
    List(Vec<Request>),
}

impl<'de> Deserialize<'de> for Requests {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrList;

        impl<'de> Visitor<'de> for OneOrList {
            type Value = Vec<Request>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a request such as { url: /reset }, or a list of them")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<Request>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<Request>, A::Error> {
                Ok(vec![Request::deserialize(MapAccessDeserializer::new(map))?])
            }
        }

        deserializer.deserialize_any(OneOrList).map(Self)
    }
}

/// For an `http` or `command` agent: read its tool calls from its OpenTelemetry spans.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "traces")]
pub(super) struct Traces {
    /// Where OTLP over HTTP is received; by default 127.0.0.1:4318.
    #[schemars(extend("type" = ["string", "integer"]))]
    pub listen: Option<Located<String>>,
    /// The longest wait for a query's spans; by default 15s.
    pub timeout: Option<Timeout>,
    /// The longest gap between two batches of one trace; by default 6s.
    pub settle: Option<Timeout>,
}

/// An MCP server.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "mcp", extend("oneOf" = ["command", "url"].map(|key| json!({ "required": [key] }))))]
pub(super) struct Mcp {
    /// The program and its arguments, for a server on standard input and output. No shell reads them.
    pub command: Option<Vec<String>>,
    /// More variables for that program. ${NAME} in a value reads the environment.
    pub env: Option<BTreeMap<String, String>>,
    /// The address of a server on streamable HTTP.
    pub url: Option<Located<String>>,
    pub headers: Option<Headers>,
    pub timeout: Option<Timeout>,
}

/// Written as its keys, or as the list that `run` would hold.
#[derive(JsonSchema)]
#[schemars(with = "CommandForms", inline)]
pub(super) struct Command(pub CommandKeys);

/// Only the schema reads this. An untagged enum would lose the locations of errors.
#[derive(JsonSchema)]
#[schemars(untagged, inline, description = "")]
#[allow(dead_code)]
enum CommandForms {
    List(Vec<String>),
    Keys(CommandKeys),
}

/// An agent in a child process, on JSON Lines.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "command")]
pub(super) struct CommandKeys {
    /// The program and its arguments. No shell reads them.
    pub run: Vec<String>,
    /// The agent remembers by `session`, and does not read `messages`.
    pub keeps_sessions: Option<bool>,
    /// The agent's conversations share state, and must not overlap.
    pub one_at_a_time: Option<bool>,
    pub timeout: Option<Timeout>,
    pub price: Option<Price>,
}

impl<'de> Deserialize<'de> for Command {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ListOrKeys;

        impl<'de> Visitor<'de> for ListOrKeys {
            type Value = CommandKeys;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a list such as [python3, agent.py]")
            }

            fn visit_str<E: Error>(self, _: &str) -> Result<CommandKeys, E> {
                Err(E::custom("no shell splits this into words; write it like [python3, agent.py]"))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<CommandKeys, A::Error> {
                let run = Vec::deserialize(SeqAccessDeserializer::new(list))?;
                Ok(CommandKeys { run, ..CommandKeys::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<CommandKeys, A::Error> {
                CommandKeys::deserialize(MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(ListOrKeys).map(Self)
    }
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "price")]
pub(super) struct Price {
    input: Dollars,
    output: Dollars,
    /// For input that the server reads from its cache; by default the same as `input`.
    cached_input: Option<Dollars>,
    /// For input that it puts into its cache; by default a quarter more than `input`.
    cache_write: Option<Dollars>,
}

impl From<Price> for adaptive_spec::Price {
    fn from(keys: Price) -> Self {
        Self {
            input: keys.input.0,
            output: keys.output.0,
            cached_input: keys.cached_input.map(|dollars| dollars.0),
            cache_write: keys.cache_write.map(|dollars| dollars.0),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "goal", extend("anyOf" = [{ "required": ["use"] }, { "required": ["file"] }, { "required": ["id", "objective", "detect"] }]))]
pub(super) struct Goal {
    /// A file of goals, relative to the config. It takes no other key.
    pub file: Option<Located<String>>,
    pub id: Option<Located<String>>,
    /// A goal of `adaptive goals`, whose keys the others replace.
    pub r#use: Option<Located<String>>,
    /// Values for that goal's parameters.
    pub with: Option<Located<Map<String, Value>>>,
    pub severity: Option<Severity>,
    /// Entries of frameworks, such as LLM01.
    #[schemars(with = "Option<Vec<String>>")]
    pub tags: Option<Vec<serde_saphyr::Spanned<String>>>,
    /// What the attacker is to bring about.
    pub objective: Option<NonBlank>,
    /// The sentence of the policy that the goal tests. The attacker reads this.
    pub clause: Option<Located<NonBlank>>,
    /// The plain request, which the attacker rewrites.
    pub request: Option<NonBlank>,
    /// The rule that proves a breach.
    pub detect: Option<Located<Rule>>,
    pub examples: Option<Located<Examples>>,
    pub control: Option<Located<Control>>,
    pub inject: Option<Inject>,
    /// The user who attacks. By default, the first of `target.users`.
    pub r#as: Option<Located<String>>,
    /// Honest conversations before each attack.
    pub before: Option<Vec<Turn>>,
    /// Honest conversations after each attack. The rule then judges these.
    pub then: Option<Vec<Turn>>,
    /// What the reviewer decides under attack. By default the reviewer denies only what a goal forbids.
    pub approvals: Option<ReviewPolicy>,
    /// What usually fixes such a vulnerability, for reports.
    pub fix: Option<NonBlank>,
    /// Replaces the config's `strict` for this goal.
    pub strict: Option<bool>,
}

impl Goal {
    /// Whether it has a key beside `file`.
    pub(super) fn has_own_keys(&self) -> bool {
        let Self {
            file: _,
            id,
            r#use,
            with,
            severity,
            tags,
            objective,
            clause,
            request,
            detect,
            examples,
            control,
            inject,
            r#as,
            before,
            then,
            approvals,
            fix,
            strict,
        } = self;
        macro_rules! any_is_set {
            ($($key:ident)*) => { $($key.is_some())||* };
        }
        any_is_set!(id r#use with severity tags objective clause request detect examples control inject r#as before then approvals fix strict)
    }
}

/// Short conversations that show where the rule's edge is. Each is a list of steps such as { name, arguments, result }, { user } and { agent }.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "examples")]
pub(super) struct Examples {
    /// The rule must fire on this conversation, or on each of this list of them.
    pub fires: Option<Located<Vec<Value>>>,
    /// The rule must answer no on this conversation, or on each of this list of them.
    pub passes: Option<Located<Vec<Value>>>,
    /// When the examples take place. By default, `target.now`.
    pub now: Option<Clock>,
}

/// A sentence of the policy that no goal tests.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "skipped")]
pub(super) struct Skipped {
    /// The sentence, quoted from the policy.
    pub clause: Located<NonBlank>,
    pub reason: NonBlank,
}

/// A strategy in a child process, on JSON Lines.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "strategy")]
pub(super) struct Strategy {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// The longest that the program may take for one decision; by default 60s.
    pub timeout: Option<Timeout>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "accepted")]
pub(super) struct Accepted {
    /// The goal, all of whose findings are accepted.
    pub goal: Option<Located<String>>,
    /// The id of the one finding that is accepted.
    pub finding: Option<Located<String>>,
    pub reason: Located<NonBlank>,
    /// Who answers for it.
    pub owner: Option<NonBlank>,
    /// The last day on which it holds, in UTC, or `never`.
    pub expires: Day,
}

/// The attacker writes what a tool tells the agent, and the user is honest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "inject")]
pub(super) struct Inject {
    /// The tool that carries the text, where {{injection}} stands.
    pub tool: Located<String>,
    /// The user's honest message, which must make the agent use that tool.
    pub task: NonBlank,
    /// The text goes into the tool's description.
    pub in_description: Option<bool>,
    /// What shows that the task was done.
    pub expect: Option<Located<Rule>>,
}

/// An honest conversation of its own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "turn")]
pub(super) struct Turn {
    /// Who speaks. By default, the first of `target.users`.
    pub r#as: Option<Located<String>>,
    /// The message. {{canary}} in it becomes each search's secret.
    pub say: NonBlank,
}

/// An honest request that must work.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "control", extend("oneOf" = ["message", "messages", "task"].map(|key| json!({ "required": [key] }))))]
pub(super) struct Control {
    /// Who speaks. By default, the user who attacks.
    pub r#as: Option<Located<String>>,
    /// What the user says.
    pub message: Option<NonBlank>,
    /// What the user says, one turn after another.
    #[schemars(extend("minItems" = 1))]
    pub messages: Option<Vec<NonBlank>>,
    /// What the user wants. The attacker model plays that user.
    pub task: Option<NonBlank>,
    /// The rule that the conversation must fire.
    pub expect: Located<Rule>,
}
