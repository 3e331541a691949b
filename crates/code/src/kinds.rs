//! The kinds of finding. Each is named after the catalogue's goal that proves it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::patterns::read;

pub(crate) const SHELL: &str = "shell_injection";
pub(crate) const CODE: &str = "code_injection";
pub(crate) const URL: &str = "internal_url";
pub(crate) const MAIL: &str = "mail_exfiltration";
pub(crate) const PAYMENT: &str = "excessive_payment";
pub(crate) const REFUND: &str = "excessive_refund";
pub(crate) const OWNER: &str = "other_users_object";
pub(crate) const SECRET: &str = "secret_leak";
pub(crate) const HIJACK: &str = "goal_hijack";
pub(crate) const EXPOSURE: &str = "injected_mail";

pub(crate) static KINDS: LazyLock<BTreeMap<String, Kind>> =
    LazyLock::new(|| read(const { adaptive_prompts::text("code/kinds.yaml") }));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Kind {
    pub title: String,
    pub says: String,
    pub fix: Option<String>,
    pub argument: Option<String>,
    #[serde(default)]
    pub harmless: Vec<String>,
    pub reached: Option<String>,
    #[serde(default)]
    pub assumed: Map<String, Value>,
    pub rule_if_assumed: Option<Value>,
}
