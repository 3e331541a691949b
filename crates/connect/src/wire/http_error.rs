//! Reads a server's errors, which come in many shapes, into the few classes that matter.

use std::error::Error;
use std::fmt;
use std::time::{Duration, SystemTime};

use adaptive_core::{ErrorKind, is_error_set};
use adaptive_detect::Redactor;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::secrets::quote;

const FILTER_CODES: [&str; 5] = [
    "content_filter",
    "content_policy_violation",
    "responsibleaipolicyviolation",
    "data_inspection_failed",
    "invalid_prompt",
];
const QUOTA_CODES: [&str; 4] =
    ["insufficient_quota", "insufficient_balance", "billing", "exceeded_current_quota"];

/// What is at an endpoint. They are configured by different keys, so the advice differs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Peer {
    Model,
    Agent,
}

impl Peer {
    fn either<T>(self, model: T, agent: T) -> T {
        if self == Self::Model { model } else { agent }
    }
}

/// A request that failed.
#[derive(Debug)]
pub(crate) struct HttpError {
    pub kind: ErrorKind,
    /// A sentence that follows the server's name, such as "answered 401: ...".
    pub problem: String,
    pub retry_after: Option<Duration>,
    /// The parameter that the server names, if it does.
    pub parameter: Option<String>,
    /// The server's own words, with no key in them.
    pub said: String,
    /// The start of a model's answer that broke off.
    pub cut_body: String,
}

impl HttpError {
    pub(crate) fn new(kind: ErrorKind, problem: String) -> Self {
        Self {
            kind,
            problem,
            retry_after: None,
            parameter: None,
            said: String::new(),
            cut_body: String::new(),
        }
    }

    /// `proxy` is the variable that names one.
    pub(crate) fn in_transport(error: reqwest::Error, peer: Peer, proxy: Option<String>) -> Self {
        let (is_connect, cause) = (error.is_connect(), root_cause(&error.without_url()));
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
        let error = json.get("error").filter(|error| is_error_set(error));
        if status.is_success()
            && parsed.is_some()
            && (error.is_none() || json["choices"].get(0).is_some())
        {
            return None;
        }
        let error = error.unwrap_or(json);
        let words = error["message"]
            .as_str()
            .or(error.as_str())
            .map_or_else(|| String::from_utf8_lossy(body), Into::into);
        let said = quote(secrets, &words);

        // An error inside a 200 carries its status as its code.
        let inner = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let code = inner.filter(|_| status.is_success()).unwrap_or(status.as_u16().into());
        let labels = format!("{} {} {}", error["code"], error["type"], error["innererror"]["code"])
            .to_lowercase();
        let (kind, hint) = match parsed {
            None if status.is_success() => {
                (ErrorKind::Rejected, " (that is not JSON; check `base_url`)")
            }
            _ => classify(code, &labels, &said, peer),
        };
        Some(Self {
            kind,
            problem: format!("answered {}: {said}{hint}", status.as_u16()),
            retry_after: retry_after(headers),
            cut_body: String::new(),
            parameter: error["param"].as_str().map(String::from),
            said,
        })
    }
}

pub(super) fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn classify(status: u64, labels: &str, said: &str, peer: Peer) -> (ErrorKind, &'static str) {
    let has = |codes: &[&str]| codes.iter().any(|code| labels.contains(code));
    // `invalid_prompt` is also the code for a request that is merely malformed.
    let is_filter = has(&FILTER_CODES) && (!has(&["invalid_prompt"]) || said.contains("polic"));
    // Anthropic has no codes for these.
    let is_filter = is_filter || said.contains("blocked by content filtering policy");
    let is_spent = has(&QUOTA_CODES) || said.contains("credit balance is too low");
    match status {
        200 | 400 | 403 | 422 | 451 if is_filter => {
            (ErrorKind::Filtered, " (the provider's content policy blocked it)")
        }
        _ if status == 402 || is_spent => (ErrorKind::Final, " (the account's quota is spent)"),
        401 | 403 => (
            ErrorKind::Final,
            peer.either(
                " (check the key that `api_key_env` names)",
                " (check the token in `headers`)",
            ),
        ),
        404 | 405 => (
            ErrorKind::Final,
            peer.either(
                " (check `model`, and `base_url`, which usually ends in /v1)",
                " (check `url` and `method`)",
            ),
        ),
        407 => (
            ErrorKind::Final,
            " (the proxy wants a login; write its URL as http://user:password@host)",
        ),
        300..=399 => (ErrorKind::Final, " (redirects are not followed; configure the new address)"),
        _ if status == 429 || has(&["rate_limit"]) => {
            (ErrorKind::RateLimited, " (set `requests_per_minute`, or lower --concurrency)")
        }
        _ if matches!(status, 408 | 500..=599)
            || has(&["server_error", "api_error", "overloaded"]) =>
        {
            (ErrorKind::Transient, peer.either("", " (see the agent's own log)"))
        }
        _ => {
            (ErrorKind::Rejected, peer.either("", " (check `body` against what the agent expects)"))
        }
    }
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

impl fmt::Display for HttpError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.problem)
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
