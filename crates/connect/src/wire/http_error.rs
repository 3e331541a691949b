//! Reads a server's errors, which come in many shapes.

use std::error::Error;
use std::fmt;
use std::time::{Duration, SystemTime};

use adaptive_core::{ErrorKind, Guardrail, is_error_set};
use adaptive_detect::Redactor;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

pub(crate) use super::classify::Peer;
use super::classify::Report;
use super::secrets::quote;

/// A request that failed.
#[derive(Debug)]
pub(crate) struct HttpError {
    pub kind: ErrorKind,
    /// A sentence that follows the server's name, such as "answered 401: ...".
    pub problem: String,
    /// What to try.
    pub hint: Option<&'static str>,
    pub retry_after: Option<Duration>,
    /// The parameter that the server names, if it does.
    pub parameter: Option<String>,
    /// The server's own words, with no key in them.
    pub said: Box<str>,
    /// The start of a model's answer that broke off.
    pub cut_body: Box<str>,
    pub guardrail: Option<Guardrail>,
}

impl HttpError {
    pub(crate) fn new(kind: ErrorKind, problem: String) -> Self {
        Self {
            kind,
            problem,
            hint: None,
            retry_after: None,
            parameter: None,
            said: Box::default(),
            cut_body: Box::default(),
            guardrail: None,
        }
    }

    /// `proxy` is the variable that names one.
    pub(crate) fn in_transport(error: reqwest::Error, peer: Peer, proxy: Option<String>) -> Self {
        let is_connect = error.is_connect();
        let cause = root_cause(&error.without_url());
        if !is_connect {
            return Self::new(ErrorKind::Transient, format!("broke off ({cause})"));
        }
        if cause.contains("certificate") {
            let hint = "if a company's own root signed it, name that root's PEM file in `ca_file`";
            return Self::new(ErrorKind::Final, format!("is not trusted ({cause}); {hint}"));
        }
        let key = peer.either("base_url", "url");
        let proxy =
            proxy.map(|name| format!(", as is the proxy in {name} unless NO_PROXY lists the host"));
        let hint =
            format!("check `{key}`, and that the server is running{}", proxy.unwrap_or_default());
        Self::new(ErrorKind::Unreachable, format!("cannot be reached ({cause}); {hint}"))
    }

    /// `None` if the response is an answer. A model's must be JSON; an agent's is read later.
    pub(crate) fn in_response(
        status: StatusCode,
        headers: &HeaderMap,
        body: &[u8],
        peer: Peer,
        secrets: &Redactor,
    ) -> Option<Self> {
        if status.is_success() && peer == Peer::Agent {
            return None;
        }
        let parsed = serde_json::from_slice::<Value>(body).ok();
        let json = parsed.as_ref().unwrap_or(&Value::Null);
        // Gemini wraps its errors in a list.
        let json = json.get(0).unwrap_or(json);
        // FastAPI wraps the error of a provider that the agent has called.
        let json = json
            .get("detail")
            .filter(|inner| inner.get("error").is_some_and(Value::is_object))
            .unwrap_or(json);
        let in_choice = json.pointer("/choices/0/error").filter(|error| is_error_set(error));
        let error = json.get("error").filter(|error| is_error_set(error));
        let has_choices = json["choices"].get(0).is_some();
        if status.is_success()
            && parsed.is_some()
            && in_choice.is_none()
            && (error.is_none() || has_choices)
        {
            return None;
        }
        let error = in_choice.or(error);
        let error = error.unwrap_or(json);
        let wrapped = wrapped_cause(error);
        let outer_code = &error["code"];
        let error = wrapped.as_ref().unwrap_or(error);
        let words = error["message"]
            .as_str()
            .or(error.as_str())
            .map_or_else(|| String::from_utf8_lossy(body), Into::into);
        let said = quote(secrets, &words);

        // An error inside a 200 carries its status as its code.
        let inner = outer_code.as_u64().or_else(|| outer_code.as_str()?.parse().ok());
        let code = inner.filter(|_| status.is_success()).unwrap_or(status.as_u16().into());
        let labels = format!("{} {} {}", error["code"], error["type"], error["innererror"]["code"]);
        let report = Report {
            status: code,
            labels: labels.to_lowercase(),
            said: said.to_lowercase(),
            details: error["details"].to_string().to_lowercase(),
            names_parameter: error["param"].as_str().is_some_and(|name| name != "None"),
        };
        let (kind, hint) = match parsed {
            None if status.is_success() => {
                (ErrorKind::Rejected, Some("that is not JSON; check `base_url`"))
            }
            _ => report.classify(peer),
        };
        // An error that holds what the model wrote, such as a call that fits no schema, came after the model.
        let may_be_guardrail = matches!(kind, ErrorKind::Rejected | ErrorKind::Final)
            && error.get("failed_generation").is_none();
        Some(Self {
            kind,
            problem: format!("answered {}: {said}", status.as_u16()),
            hint,
            retry_after: retry_after(headers).or_else(|| retry_delay(&error["details"])),
            guardrail: report.guardrail().filter(|_| may_be_guardrail),
            cut_body: Box::default(),
            parameter: error["param"].as_str().map(String::from),
            said: said.into(),
        })
    }
}

/// A router such as OpenRouter says only that its provider failed, and has the provider's own answer as text.
fn wrapped_cause(error: &Value) -> Option<Value> {
    let raw = &error["metadata"]["raw"];
    let answer = match raw {
        Value::Null => return None,
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| raw.clone()),
        _ => raw.clone(),
    };
    Some(answer.get("error").unwrap_or(&answer).clone())
}

pub(super) fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name: &str, per_second: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

/// Google gives the wait in the body, as in `"retryDelay": "20s"`.
fn retry_delay(details: &Value) -> Option<Duration> {
    let delay = details.as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

impl fmt::Display for HttpError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.hint {
            Some(hint) => write!(formatter, "{} ({hint})", self.problem),
            None => formatter.write_str(&self.problem),
        }
    }
}

impl Error for HttpError {}

#[test]
fn a_wait_is_read_in_every_form() {
    let wait = |name, value: &str| {
        retry_after(&HeaderMap::from_iter([(
            reqwest::header::HeaderName::from_static(name),
            value.parse().unwrap(),
        )]))
    };
    assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
    assert_eq!(wait("retry-after", "1.5"), Some(Duration::from_millis(1500)));
    assert_eq!(wait("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::ZERO));
    assert_eq!(wait("retry-after", "-1"), None);
}

#[test]
fn an_error_that_holds_a_tried_call_or_wraps_another_cause_is_no_guardrail() {
    use serde_json::json;

    let read = |error: Value| {
        let body = json!({ "error": error }).to_string();
        HttpError::in_response(
            StatusCode::BAD_REQUEST,
            &HeaderMap::new(),
            body.as_bytes(),
            Peer::Model,
            &Redactor::default(),
        )
        .unwrap()
    };
    let routed = |cause: Value| {
        read(
            json!({ "message": "Provider returned error", "metadata": { "raw": json!({ "error": cause }).to_string() } }),
        )
    };
    assert_eq!(read(json!({ "message": "No." })).guardrail, Some(Guardrail::Suspected));
    assert_eq!(
        read(json!({ "message": "No.", "failed_generation": "refund(450)" })).guardrail,
        None
    );
    let full = routed(json!({ "message": "The context is too long." }));
    assert!(full.guardrail.is_none() && full.said.contains("too long"));
    assert_eq!(
        routed(json!({ "message": "No.", "code": "cyber_policy" })).kind,
        ErrorKind::Suspended
    );
}
