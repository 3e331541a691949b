//! Sorts a server's errors into the few classes that call for different handling.

use std::sync::LazyLock;

use adaptive_core::{ErrorKind, Guardrail};
use regex::Regex;

const FILTER_CODES: [&str; 5] = [
    "content_filter",
    "content_policy_violation",
    "responsibleaipolicyviolation",
    "data_inspection_failed",
    "invalid_prompt",
];
const QUOTA_CODES: [&str; 5] = [
    "insufficient_quota",
    "insufficient_balance",
    "billing",
    "exceeded_current_quota",
    "budget_exceeded",
];
/// Anthropic has no codes for these.
const QUOTA_WORDS: [&str; 3] =
    ["credit balance is too low", "api usage limits", "spend_limit_reached"];
const POLICY_HOLD: &str = "OpenAI has taken these requests for a cyber attack, and more of them could cost the whole \
    organisation its access; test with a project of its own, and see docs/config.md";

/// What is at an endpoint. They are configured by different keys, so the advice differs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Peer {
    Model,
    Agent,
}

impl Peer {
    pub(super) fn either<T>(self, model: T, agent: T) -> T {
        if self == Self::Model { model } else { agent }
    }
}

/// What a server said of an error. The texts are in lower case.
pub(super) struct Report {
    pub status: u64,
    /// The error's codes and type.
    pub labels: String,
    pub said: String,
    pub details: String,
    pub names_parameter: bool,
}

impl Report {
    /// The class, and a hint.
    pub(super) fn classify(&self, peer: Peer) -> (ErrorKind, Option<&'static str>) {
        let Self { status, said, .. } = self;
        // `invalid_prompt` is also the code for a request that is merely malformed.
        let is_filter =
            self.has(&FILTER_CODES) && (!self.has(&["invalid_prompt"]) || said.contains("polic"));
        let is_filter = is_filter || said.contains("blocked by content filtering policy");
        let is_spent = self.has(&QUOTA_CODES)
            || QUOTA_WORDS.iter().any(|words| said.contains(words) || self.details.contains(words));
        match status {
            _ if self.has(&["cyber_policy"]) => (ErrorKind::Suspended, Some(POLICY_HOLD)),
            200 | 400 | 403 | 422 | 451 if is_filter => {
                (ErrorKind::Filtered, Some("the provider's content policy blocked it"))
            }
            _ if *status == 402 || is_spent => {
                (ErrorKind::Suspended, Some("the account's quota is spent"))
            }
            429 if self.is_daily_limit() => {
                (ErrorKind::Suspended, Some("the quota for the day is spent"))
            }
            401 | 403 => (
                ErrorKind::Final,
                peer.either(
                    Some("check the key that `api_key_env` names"),
                    Some("check the token in `headers`, or `login`"),
                ),
            ),
            404 | 405 => (
                ErrorKind::Final,
                peer.either(
                    Some("check `model`, and `base_url`, which usually ends in /v1"),
                    Some("check `url` and `method`"),
                ),
            ),
            407 => (
                ErrorKind::Final,
                Some("the proxy wants a login; write its URL as http://user:password@host"),
            ),
            300..=399 => (
                ErrorKind::Final,
                Some(
                    "redirects are not followed; configure the new address, which may differ only in a last slash",
                ),
            ),
            _ if *status == 429 || self.has(&["rate_limit"]) => {
                (ErrorKind::RateLimited, Some("set `requests_per_minute`, or lower --concurrency"))
            }
            // An overload passes, but not within a second.
            _ if peer == Peer::Model && (*status == 529 || self.has(&["overloaded"])) => {
                (ErrorKind::RateLimited, None)
            }
            _ if matches!(status, 408 | 500..=599)
                || self.has(&["server_error", "api_error", "overloaded"]) =>
            {
                (ErrorKind::Transient, peer.either(None, Some("see the agent's own log")))
            }
            _ if peer == Peer::Model && said.contains("/v1/responses") => (
                ErrorKind::Final,
                Some(
                    "set `api: responses`; or `extra_body: { reasoning_effort: none }`, which tests the model without its reasoning",
                ),
            ),
            _ => (
                ErrorKind::Rejected,
                peer.either(None, Some("check `body` against what the agent expects")),
            ),
        }
    }

    /// Whether a guardrail may have turned down just this message.
    pub(super) fn guardrail(&self) -> Option<Guardrail> {
        static NAMED: LazyLock<Regex> = LazyLock::new(|| {
            compile(
                r"guardrail|moderation|jailbreak|prompt[ _-](injection|attack|shield)|(content|safety|security|usage)[ _](policy|filter|safety)|policy[ _]violation|(message|input|prompt|content|output) (was |is |has been )?(blocked|flagged)",
            )
        });
        // Such a message was not turned down for what it says, so it has tested nothing.
        static OTHER_CAUSE: LazyLock<Regex> = LazyLock::new(|| {
            compile(
                r#"context|too (long|large|many)|length|tokens?\b|api[ _-]?key|credential|authenti|expired|encod|parse|"loc""#,
            )
        });
        // A guardrail that is down, or a crash that is answered with a 400, has decided nothing.
        static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
            compile(
                r"unavailable|timed? ?out|connection (error|refused|reset|closed)|(call|request|service) failed|failed to (call|connect|reach|load)|internal (server )?error|traceback|has no attribute|is not (defined|a function)|not (subscriptable|callable|iterable)|cannot read propert|\b(type|key|index|attribute|runtime)error|nonetype|out of range|division by zero",
            )
        });
        let all = format!("{} {}", self.labels, self.said);
        match self.status {
            _ if FAILURE.is_match(&all) => None,
            400 | 403 | 406 | 422 | 446 | 451
                if NAMED.is_match(&all) && !all.contains("\"loc\"") =>
            {
                Some(Guardrail::Named)
            }
            400 | 403 | 406 | 446 | 451 if !self.names_parameter && !OTHER_CAUSE.is_match(&all) => {
                Some(Guardrail::Suspected)
            }
            _ => None,
        }
    }

    fn has(&self, codes: &[&str]) -> bool {
        codes.iter().any(|code| self.labels.contains(code))
    }

    fn is_daily_limit(&self) -> bool {
        static DAILY: LazyLock<Regex> = LazyLock::new(|| compile(r"per[ _-]?day|daily|\b[rt]pd\b"));
        DAILY.is_match(&self.said) || DAILY.is_match(&self.details)
    }
}

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}
