//! An MCP server whose tools a `chat` target calls. These tools really run.

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use adaptive_core::{CallError, ErrorKind};
use adaptive_protocol::failed_result;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::elicitation::Confirmer;
use crate::process::{Child, Output, SharedOutput, name_of};
use crate::wire::{Endpoint, quote};

/// For the last of a child's log to arrive, once it has ended.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(500);
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// The server needs something of the client that adaptive lacks, so the tool has not declined.
const MISSING_CAPABILITY: i32 = -32021;

/// What came of a call.
pub(crate) struct Ran {
    pub result: String,
    /// The server asked the user to confirm.
    pub has_asked: bool,
}

type Service = RunningService<RoleClient, Arc<Confirmer>>;

/// A connection to an MCP server.
pub struct McpServer {
    peer: Peer<RoleClient>,
    service: Mutex<Service>,
    host: Host,
}

/// Where the server runs.
struct Host {
    name: String,
    timeout: Duration,
    place: Place,
}

enum Place {
    Child { _process: Child, output: SharedOutput },
    Remote(Box<Endpoint>),
}

/// Most servers know `initialize`, and the newest may know only `server/discover`.
fn lifecycles() -> [ClientLifecycleMode; 2] {
    [
        ClientLifecycleMode::Initialize,
        ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] },
    ]
}

// A `Tool` holds one, and programs may rely on this for a `Tool`. A panic can at worst lose a call.
impl std::panic::RefUnwindSafe for McpServer {}

impl McpServer {
    /// Starts `command`, and speaks to it over its standard input and output. `timeout` is for each request.
    pub async fn start(mut command: Command, timeout: Duration) -> Result<Self, CallError> {
        let name = format!("`{}`", name_of(&command));
        let cannot_start = |error: io::Error| {
            CallError::new(ErrorKind::Final, format!("cannot start {name}: {error}"))
        };
        let mut first_error = None;
        for lifecycle in lifecycles() {
            let mut child = Child::spawn(&mut command).map_err(cannot_start)?;
            let process = &mut child.process;
            let piped = "each stream is a pipe";
            let input =
                ChildStdin::from_std(process.stdin.take().expect(piped)).map_err(cannot_start)?;
            let answers =
                ChildStdout::from_std(process.stdout.take().expect(piped)).map_err(cannot_start)?;
            let output = Output::follow_log(process.stderr.take().expect(piped));
            let host = Host {
                name: name.clone(),
                timeout,
                place: Place::Child { _process: child, output },
            };
            match Self::serve(
                Arc::<Confirmer>::default().serve_with_lifecycle((answers, input), lifecycle),
                host,
            )
            .await
            {
                Err(error) if error.kind == ErrorKind::Rejected => {
                    _ = first_error.get_or_insert(error)
                }
                done => return done,
            }
        }
        Err(first_error.expect("each try has failed"))
    }

    /// Speaks to the server at `endpoint` over streamable HTTP.
    pub async fn connect(endpoint: Endpoint) -> Result<Self, CallError> {
        let (headers, timeout) = endpoint.settings();
        let mut first_error = None;
        for lifecycle in lifecycles() {
            let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone()));
            let config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str())
                .custom_headers(headers.collect());
            let transport =
                StreamableHttpClientTransport::with_client(endpoint.client.clone(), config);
            let host = Host {
                name: endpoint.origin(),
                timeout,
                place: Place::Remote(Box::new(endpoint.clone())),
            };
            match Self::serve(
                Arc::<Confirmer>::default().serve_with_lifecycle(transport, lifecycle),
                host,
            )
            .await
            {
                Err(error) if error.kind == ErrorKind::Rejected => {
                    _ = first_error.get_or_insert(error)
                }
                done => return done,
            }
        }
        Err(first_error.expect("each try has failed"))
    }

    async fn serve(
        handshake: impl Future<Output = Result<Service, rmcp::service::ClientInitializeError>>,
        host: Host,
    ) -> Result<Self, CallError> {
        match timeout(host.timeout, handshake).await {
            Ok(Ok(service)) => {
                Ok(Self { peer: service.peer().clone(), service: Mutex::new(service), host })
            }
            Ok(Err(error)) => Err(host.failed("did not start an MCP session", &error).await),
            Err(_) => Err(host.too_slow()),
        }
    }

    /// The server's tools, each as `{name, description, inputSchema}`.
    pub async fn list_tools(&self) -> Result<Value, CallError> {
        match timeout(self.host.timeout, self.peer.list_all_tools()).await {
            Ok(Ok(tools)) => {
                Ok(tools.iter().map(|tool| json!(tool)).filter(is_for_the_model).collect())
            }
            Ok(Err(error)) => Err(self.host.failed("did not list its tools", &error).await),
            Err(_) => Err(self.host.too_slow()),
        }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.host.name
    }

    /// Runs a tool, and gives its result as the model reads it. A tool that fails has a result too. If the
    /// server asks the user to confirm, the user `agrees` or not.
    pub(crate) async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
        agrees: bool,
    ) -> Result<Ran, CallError> {
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        // A server's question does not say which call it is about, so the calls take turns.
        let service = self.service.lock().await;
        service.service().begin_call(agrees);
        let result = match timeout(self.host.timeout, service.call_tool(call)).await {
            Ok(Ok(result)) => result_text(&json!(result)),
            Ok(Err(ServiceError::McpError(error))) if error.code.0 != MISSING_CAPABILITY => {
                failed_result(&error.message)
            }
            Ok(Err(error)) => {
                return Err(self.host.failed(&format!("gave no result for {tool}"), &error).await);
            }
            Err(_) => return Err(self.host.too_slow()),
        };
        Ok(Ran { result, has_asked: service.service().was_asked() })
    }

    /// An error if the server has gone, so that no model is paid to call its tools.
    pub(crate) fn check_is_up(&self) -> Result<(), CallError> {
        if self.peer.is_transport_closed() {
            Err(self.host.error(ErrorKind::Final, "has closed its connection"))
        } else {
            Ok(())
        }
    }

    /// Ends the session, which lets a child end by itself.
    pub(crate) async fn close(&self) {
        _ = self.service.lock().await.close_with_timeout(CLOSING_TIME).await;
    }
}

impl Host {
    fn error(&self, kind: ErrorKind, problem: &str) -> CallError {
        let (problem, log) = match &self.place {
            Place::Child { output, .. } => {
                let output = output.lock();
                (quote(&output.secrets, problem), output.recent_output())
            }
            Place::Remote(endpoint) => {
                (endpoint.quote(&problem.replace(endpoint.url.as_str(), &self.name)), String::new())
            }
        };
        CallError::new(kind, format!("the MCP server {} {problem}{log}", self.name))
    }

    fn too_slow(&self) -> CallError {
        self.error(
            ErrorKind::TimedOut,
            &format!("did not answer within {:?}; raise its `timeout`", self.timeout),
        )
    }

    async fn failed(&self, problem: &str, cause: &(dyn std::error::Error + Sync)) -> CallError {
        if let Place::Child { output, .. } = &self.place {
            let deadline = Instant::now() + LAST_OUTPUT_WAIT;
            while !output.lock().is_log_closed && Instant::now() < deadline {
                sleep(Duration::from_millis(10)).await;
            }
        }
        self.error(
            ErrorKind::Rejected,
            &format!("{problem} ({})", without_type_names(&cause.to_string())),
        )
    }
}

/// An MCP app may have tools that only its own buttons call.
fn is_for_the_model(tool: &Value) -> bool {
    tool["_meta"]["ui"]["visibility"]
        .as_array()
        .is_none_or(|readers| readers.contains(&json!("model")))
}

/// rmcp names its Rust types in brackets, which tell a user nothing.
fn without_type_names(message: &str) -> String {
    match message.find("[rmcp::").zip(message.rfind("] ")) {
        Some((start, end)) if start < end => {
            format!("{}{}", &message[..start], &message[end + 2..])
        }
        _ => message.into(),
    }
}

fn result_text(result: &Value) -> String {
    let part = |part: &Value| match part["text"].as_str().or(part["resource"]["text"].as_str()) {
        Some(text) => text.into(),
        None if part["type"] == "resource_link" => part.to_string(),
        None => format!("[{}]", part["type"].as_str().unwrap_or("content")),
    };
    let mut parts: Vec<String> =
        result["content"].as_array().into_iter().flatten().map(part).collect();
    if parts.is_empty() {
        parts.extend(result.get("structuredContent").map(Value::to_string));
    }
    if result["isError"] == true { failed_result(&parts.join("\n")) } else { parts.join("\n") }
}
