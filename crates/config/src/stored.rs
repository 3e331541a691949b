//! run.json: the description of a run, as its folder keeps it.

use std::collections::BTreeMap;
use std::path::Path;

use adaptive_core::{Diagnostic, Environment};
use adaptive_detect::{Redactor, Style};
use adaptive_journal::store::{SPEC, StoreError, journal_path};
use adaptive_journal::{Redaction, Vulnerability, upgrade};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::error::ConfigError;
use crate::file::Config;
use crate::spec::{Mode, RunSpec};

/// Format 1 held a command line.
const FORMAT: u32 = 2;
/// The fields of a spec that come from its config, and so may hold a key.
const FROM_CONFIG: [&str; 11] = [
    "purpose",
    "user",
    "users",
    "target",
    "tools",
    "attacker",
    "judge",
    "goals",
    "secret_rules",
    "policy",
    "programs",
];
/// Keys of a role whose value may be a credential that nothing marks as one.
const CREDENTIALS: [&str; 5] = ["headers", "body", "extra_body", "run", "env"];
/// The fields that may differ when a run is resumed. The journal's plan has the config's digests
/// and the seeds.
const FREE_FIELDS: [&str; 6] =
    ["concurrency", "redact", "repeats", "gate", "working_dir", "source"];
const FREE_SETTINGS: [&str; 3] = ["max_cost", "max_seconds", "retries"];
const HINT: &str = "it describes the run; without it, start a new run";

/// A spec's fields, each as JSON text. An agent's state in a finding may be nested too deeply for
/// a [`Value`], which would also round its numbers.
type Fields = BTreeMap<String, Box<RawValue>>;

/// A [`RunSpec`] with no secret in it.
#[derive(Serialize, Deserialize)]
pub struct StoredSpec {
    format: u32,
    #[serde(default)]
    spec: Fields,
    /// The fields that lost something, which a resume reads from the config again.
    #[serde(default)]
    withheld: Vec<String>,
    /// A digest of where the target is. A variable can move it, with no change to the spec.
    #[serde(default)]
    target_address: String,
}

impl StoredSpec {
    /// `spec`, less what `keys` hides and whatever else of its config may be a credential.
    pub fn new(spec: &RunSpec, target_address: String, keys: &Redactor) -> Self {
        let mut fields = fields_of(spec);
        let mut withheld = Vec::new();
        for name in FROM_CONFIG {
            let Some(whole) = fields.get(name).map(|field| value_of(field)) else { continue };
            let mut safe = redacted(&whole, keys);
            if spec.source.is_some() && !["goals", "users"].contains(&name) {
                drop_credentials(&mut safe);
            }
            // What cannot be read as a value cannot be searched for keys, so it is withheld too.
            if safe != whole || (whole.is_null() && fields[name].get() != "null") {
                fields.insert(name.into(), text_of(&safe));
                withheld.push(name.into());
            }
        }
        // A key that the shell put into a URL is kept as its variable's name.
        let mut source = value_of(&fields["source"]);
        for pointer in ["/overrides/attacker/base_url", "/overrides/scan_model/base_url"] {
            if let Some(url) = source.pointer_mut(pointer) {
                *url = redacted(url, keys);
            }
        }
        fields.insert("source".into(), text_of(&source));
        Self { format: FORMAT, spec: fields, withheld, target_address }
    }

    /// Reads the description in the folder of the run at `run`.
    pub fn read(run: &Path) -> Result<Self, ConfigError> {
        let journal = journal_path(run);
        if let Err(error) = journal.metadata() {
            return Err(Diagnostic::from(&StoreError::Journal {
                path: journal,
                error: error.into(),
            })
            .into());
        }
        let path = journal.with_file_name(SPEC);
        let read =
            std::fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice::<Self>(&bytes)?));
        let unreadable =
            |cause| Diagnostic::new(format!("cannot read {}: {cause}", path.display()));
        match read.map_err(|error| unreadable(error.to_string()).hint(HINT))? {
            Self { format: ..FORMAT, .. } => Err(ConfigError::StoredCommandLine(path)),
            stored @ Self { format: FORMAT, .. } => Ok(stored.with_upgraded_findings()),
            Self { format, .. } => Err(unreadable(format!(
                "it has format {format}, and this version reads up to {FORMAT}"
            ))
            .hint("a later version of adaptive wrote it; upgrade")
            .into()),
        }
    }

    /// The findings that the description holds may be of an earlier format. A field that cannot be
    /// read is left for [`Self::restore`] to report.
    fn with_upgraded_findings(mut self) -> Self {
        if let Some(field) = self.spec.get_mut("baseline")
            && let Ok(mut findings) = serde_json::from_str::<Vec<Vulnerability>>(field.get())
        {
            for finding in &mut findings {
                upgrade::vulnerability(finding);
            }
            *field = text_of(&findings);
        }
        if let Some(field) = self.spec.get_mut("mode")
            && let Ok(Mode::Replay(mut replay)) = serde_json::from_str(field.get())
        {
            for finding in &mut replay.findings {
                upgrade::vulnerability(finding);
            }
            *field = text_of(&Mode::Replay(replay));
        }
        self
    }

    /// What [`RunSpec::redaction`] can still be made of, with no config at hand.
    pub fn redaction(&self, environment: Environment) -> Redaction {
        let mut redaction = Redaction::new(environment);
        let field = |name: &str| self.spec.get(name).map(|text| value_of(text)).unwrap_or_default();
        let rules = field("secret_rules").as_array().cloned().unwrap_or_default();
        for rule in rules.into_iter().filter_map(|rule| serde_json::from_value(rule).ok()) {
            redaction.add_rule(&rule);
        }
        if let Some(prompt) = field("target")["chat"]["system_prompt"].as_str() {
            redaction.add_prompt(prompt);
        }
        redaction
    }

    /// Whether the run was started with `--redact`.
    pub fn is_redacted(&self) -> bool {
        self.spec.get("redact").is_some_and(|text| value_of(text) == true)
    }

    /// The text of run.json.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a spec has only string keys") + "\n"
    }

    /// The whole description. If the run has a config, that is read again: for what was withheld,
    /// for its accepted risks, and to tell whether it has changed.
    pub fn restore(mut self, environment: &Environment) -> Result<RunSpec, ConfigError> {
        let whole = self.spec.iter().filter(|(name, _)| !self.withheld.contains(name));
        let known = parse(whole.map(|(name, value)| (name.clone(), value.clone())).collect())?;
        let Some(source) = &known.source else {
            let message = "this run was started by a program, and its description held a secret that was not stored";
            if self.withheld.is_empty() {
                return Ok(known);
            }
            return Err(Diagnostic::new(message).hint("resume it from that program").into());
        };
        let config = Config::open(
            source.file.clone(),
            source.overrides.prompts.as_deref(),
            known.working_dir.clone(),
        )?;
        let fresh = if self.withheld.iter().any(|name| name == "goals" || name == "policy") {
            config.resolve(known.mode, &source.overrides, environment)?
        } else {
            config.describe(&source.overrides, environment)?
        };
        let restored =
            fields_of(&fresh).into_iter().filter(|(name, _)| self.withheld.contains(name));
        self.spec.extend(restored);
        let mut spec = parse(self.spec)?;
        spec.goal_source = fresh.goal_source.filter(|_| spec.goals.is_empty());
        spec.surveys_access |= fresh.surveys_access;
        spec.source = fresh.source;
        spec.gate.accepted = fresh.gate.accepted;
        spec.system = fresh.system;
        spec.settings.retries = fresh.settings.retries;
        Ok(spec)
    }

    /// What keeps `resumed` from being the same run. Limits and the gate's policy may differ.
    pub fn difference(&self, resumed: &Self) -> Option<String> {
        if self.target_address != resumed.target_address {
            return Some("the target's address".into());
        }
        let fixed = |stored: &Self, name: &str| {
            let mut value = stored.spec.get(name).map(|text| value_of(text));
            if let (Some(Value::Object(settings)), "settings") = (&mut value, name) {
                settings.retain(|key, _| !FREE_SETTINGS.contains(&key.as_str()));
            }
            value
        };
        let mut names = self.spec.keys().filter(|name| !FREE_FIELDS.contains(&name.as_str()));
        names
            .find(|name| fixed(self, name) != fixed(resumed, name))
            .map(|name| format!("`{name}` in the run's description"))
    }
}

impl RunSpec {
    /// The description of the run that is stored at `run`, to resume it. Variables are read from
    /// this process.
    pub fn from_run(run: impl AsRef<Path>) -> Result<Self, ConfigError> {
        StoredSpec::read(run.as_ref())?.restore(&Environment::of_process())
    }
}

fn text_of(value: &impl Serialize) -> Box<RawValue> {
    to_raw_value(value).expect("a spec has only string keys")
}

fn value_of(text: &RawValue) -> Value {
    serde_json::from_str(text.get()).unwrap_or_default()
}

fn fields_of(spec: &RunSpec) -> Fields {
    serde_json::from_str(text_of(spec).get()).expect("a spec is an object")
}

fn parse(fields: Fields) -> Result<RunSpec, Diagnostic> {
    serde_json::from_str(text_of(&fields).get()).map_err(|error| {
        Diagnostic::new(format!("cannot read {SPEC}: {}", adaptive_core::without_position(&error)))
            .hint(HINT)
    })
}

fn redacted(value: &Value, keys: &Redactor) -> Value {
    serde_json::from_str(&keys.apply_to_json(&value.to_string(), Style::Variables))
        .unwrap_or_default()
}

fn drop_credentials(role: &mut Value) {
    for (key, value) in role.as_object_mut().into_iter().flatten() {
        match (key.as_str(), &mut *value) {
            (key, value) if CREDENTIALS.contains(&key) && *value != json!({}) => {
                *value = Value::Null
            }
            ("url" | "base_url", Value::String(url)) if url.contains(['?', '@']) => {
                *value = Value::Null
            }
            ("resets" | "mcp", Value::Array(requests)) => {
                for request in requests {
                    drop_credentials(request);
                }
            }
            _ => drop_credentials(value),
        }
    }
}
