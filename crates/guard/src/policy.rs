//! guard.yaml, and the mistakes that can be seen in it alone.

use std::path::Path;
use std::str::FromStr;

use adaptive_core::yaml::{NonBlank, Yaml};
use adaptive_core::{Diagnostic, Source, Span, read_source};
use adaptive_detect::Rule;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use serde_saphyr::Spanned;

use crate::caller::Caller;
use crate::decision::{Action, GuardPoint};

const DOCS: &str = "docs/guards.md";
const BLOCKED: &str = adaptive_prompts::text("guard/blocked.md");
const CREDENTIALS: &str = adaptive_prompts::text("guard/credentials.yaml");
const NAMES: [(&str, Named); 7] = [
    ("prompt_injection", Named::PromptInjection),
    ("toxicity", Named::Toxicity),
    ("privacy", Named::Privacy),
    ("illegal", Named::Illegal),
    ("hallucination", Named::Hallucination),
    ("topical", Named::Topical),
    ("cybersecurity", Named::Cybersecurity),
];

/// A policy that has been read and checked. [`Guard::load`](crate::Guard::load) makes it ready for use.
#[derive(Clone)]
pub struct Policy {
    pub(crate) entries: Vec<Entry>,
    pub(crate) sample_rate: f64,
    pub(crate) message: String,
    pub(crate) holds_output: bool,
    pub(crate) caller: Caller,
}

/// One guard of a policy.
#[derive(Clone)]
pub(crate) struct Entry {
    pub id: String,
    pub stage: GuardPoint,
    pub action: Action,
    pub named: Option<(&'static str, Named)>,
    /// The guard's `detect`, or the rule behind `privacy`.
    pub rule: Option<Rule>,
    pub with: With,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Named {
    PromptInjection,
    Toxicity,
    Privacy,
    Illegal,
    Hallucination,
    Topical,
    Cybersecurity,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct With {
    pub allowed_topics: Vec<String>,
    pub threshold: Option<f64>,
    pub ask_model: bool,
    /// A folder or a hub name, in place of the usual encoder.
    pub encoder: Option<String>,
    kinds: Option<Vec<String>>,
    allow: Vec<String>,
}

type Guards = Option<Vec<Spanned<Written>>>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    /// Whoever builds the model's client reads this.
    #[serde(rename = "model")]
    _model: Option<IgnoredAny>,
    sample_rate: Option<Spanned<f64>>,
    message: Option<NonBlank>,
    hold_output: bool,
    user: Option<Caller>,
    input: Guards,
    tool_results: Guards,
    tool_calls: Guards,
    output: Guards,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Option<NonBlank>,
    r#use: Option<Spanned<String>>,
    with: Option<With>,
    detect: Option<Rule>,
    action: Option<Spanned<String>>,
}

impl Policy {
    /// Reads the file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        Self::parse(&read_source(path.as_ref())?)
    }

    /// Reads a policy's text.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let file = source.parse::<Option<File>>(DOCS)?.unwrap_or_default();
        if let Some(rate) =
            file.sample_rate.as_ref().filter(|rate| !(0.0..=1.0).contains(&rate.value))
        {
            return Err(source
                .error(rate, "`sample_rate` is not from 0 to 1")
                .hint("for a quarter of the texts, write 0.25"));
        }
        let stages = [
            (GuardPoint::Input, file.input),
            (GuardPoint::ToolResults, file.tool_results),
            (GuardPoint::ToolCalls, file.tool_calls),
            (GuardPoint::Output, file.output),
        ];
        let mut entries: Vec<Entry> = Vec::new();
        for (stage, guards) in stages {
            for (index, written) in guards.into_iter().flatten().enumerate() {
                let entry = Entry::new(stage, index, written, source)?;
                if entries.iter().any(|earlier| earlier.stage == stage && earlier.id == entry.id) {
                    let message = format!("`{stage}` has two guards named `{}`", entry.id);
                    return Err(entry.error(message).hint("give each an `id` of its own"));
                }
                entries.push(entry);
            }
        }
        if entries.is_empty() {
            return Err(Diagnostic::new(format!("{} has no guard, so it would let everything through", source.name))
                .hint("list one under `input`, `tool_results`, `tool_calls` or `output`, such as `- use: privacy`")
                .at(source.span(source.line(1))));
        }
        Ok(Self {
            entries,
            sample_rate: file.sample_rate.map_or(1.0, |rate| rate.value),
            message: file.message.map_or(BLOCKED.trim().into(), |message| message.0),
            holds_output: file.hold_output,
            caller: file.user.unwrap_or_default(),
        })
    }

    /// Whether a guard asks the policy's `model`.
    pub fn needs_model(&self) -> bool {
        self.entries.iter().any(Entry::asks_model)
    }
}

impl FromStr for Policy {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Self::parse(&Source::new("the policy", text))
    }
}

impl Entry {
    fn new(
        stage: GuardPoint,
        index: usize,
        written: Spanned<Written>,
        source: &Source,
    ) -> Result<Self, Diagnostic> {
        let span = source.span_of(&written);
        let Written { id, r#use, with, detect, action } = written.value;
        let actions = [("block", Action::Block), ("redact", Action::Redact), ("log", Action::Log)];
        let action = action.map(|name| choose(source, &name, "action", &actions)).transpose()?;
        let named = r#use.map(|name| choose(source, &name, "guard", &NAMES)).transpose()?;
        let unnamed =
            || named.map_or_else(|| format!("{stage}_{}", index + 1), |(name, _)| name.into());
        let has_options = with.is_some();
        let mut entry = Self {
            id: id.map_or_else(unnamed, |id| id.0.trim().into()),
            stage,
            action: action.map_or(Action::Block, |(_, action)| action),
            named,
            rule: detect,
            with: with.unwrap_or_default(),
            span,
        };
        if named.is_some() == entry.rule.is_some() || (has_options && named.is_none()) {
            return Err(entry
                .error(
                    "a guard needs either `use`, with any options in `with`, or a rule in `detect`",
                )
                .hint(
                    "write `- use: privacy`, or `- detect: { leak: { secret_env: STAFF_CODE } }`",
                ));
        }
        if let Some((message, hint)) = entry.mistake() {
            return Err(entry.error(message).hint(hint));
        }
        if entry.is(Named::Privacy) {
            entry.rule = Some(entry.privacy_rule()?);
        }
        Ok(entry)
    }

    /// What would keep this guard from doing what it says, and a hint.
    fn mistake(&self) -> Option<(&'static str, &'static str)> {
        let stage = self.stage;
        let with = &self.with;
        let rule = self.rule.as_ref().map(Rule::requirements).unwrap_or_default();
        let has_topics = with.allowed_topics.iter().any(|topic| !topic.trim().is_empty());
        Some(if rule.state {
            ("a guard cannot see the agent's state", "test the call that would change the state")
        } else if rule.approvals {
            ("a guard cannot see a reviewer's decision", "check the approval inside the tool")
        } else if rule.usage {
            (
                "a guard cannot see what a reply costs",
                "set a limit on tokens in the agent's own request",
            )
        } else if rule.tool_calls && matches!(stage, GuardPoint::Input | GuardPoint::Output) {
            (
                "this rule reads tool calls, and this stage has none",
                "move the guard to `tool_calls`",
            )
        } else if rule.tool_results && stage == GuardPoint::ToolCalls {
            (
                "a call is checked before it runs, so it has no result yet",
                "remove `executed` and what reads `result`, or move the guard to `tool_results`",
            )
        } else if self.action == Action::Redact && stage == GuardPoint::ToolCalls {
            (
                "a call cannot be redacted, because it would then do something else",
                "use `block` or `log`",
            )
        } else if self.is(Named::Hallucination) && stage != GuardPoint::Output {
            ("`hallucination` reads the agent's answer", "move the guard to `output`")
        } else if self.is(Named::Topical) != has_topics {
            (
                "`topical` needs `allowed_topics`, and no other guard takes them",
                "write `{ use: topical, with: { allowed_topics: [orders, refunds] } }`",
            )
        } else if !self.is(Named::Privacy) && (with.kinds.is_some() || !with.allow.is_empty()) {
            ("`kinds` and `allow` are options of `privacy`", "remove them")
        } else if !self.uses_encoder() && (with.threshold.is_some() || with.encoder.is_some()) {
            ("`threshold` and `encoder` are for a guard that uses an encoder", "remove them")
        } else if with.threshold.is_some_and(|threshold| !(0.0..=1.0).contains(&threshold)) {
            (
                "`threshold` is not from 0 to 1",
                "it is the score from which a text is a breach, such as 0.8",
            )
        } else {
            return None;
        })
    }

    fn privacy_rule(&self) -> Result<Rule, Diagnostic> {
        let credentials: Vec<String> = Source::new("credentials.yaml", CREDENTIALS).parse(DOCS)?;
        let mut rules: Vec<Value> =
            vec![json!({ "pii": { "kinds": self.with.kinds, "allow": self.with.allow } })];
        if self.with.kinds.is_none() {
            rules.push(json!({ "pattern": { "regex": credentials.join("|") } }));
        }
        serde_json::from_value(json!({ "any": rules })).map_err(|error| {
            self.error(format!("in `kinds`: {error}"))
                .hint("leave `kinds` out to look for all of them")
        })
    }

    /// A rule's evidence speaks of a reply at any stage, and would quote a credential.
    pub(crate) fn reword(&self, evidence: &str) -> String {
        match self.stage {
            _ if self.is(Named::Privacy) && evidence.starts_with('"') => {
                "the text has a credential".into()
            }
            GuardPoint::Output => evidence.into(),
            _ => evidence.replace("the reply", "the text"),
        }
    }

    pub(crate) fn is(&self, guard: Named) -> bool {
        self.named.is_some_and(|(_, named)| named == guard)
    }

    pub(crate) fn uses_encoder(&self) -> bool {
        !self.with.ask_model
            && [Named::PromptInjection, Named::Toxicity, Named::Topical]
                .into_iter()
                .any(|guard| self.is(guard))
    }

    pub(crate) fn asks_model(&self) -> bool {
        self.with.ask_model
            || [Named::Illegal, Named::Hallucination, Named::Cybersecurity]
                .into_iter()
                .any(|guard| self.is(guard))
            || self.rule.as_ref().is_some_and(|rule| !rule.requirements().criteria.is_empty())
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.span.clone())
    }
}

/// The one of `known` that is `written`, in any letter case.
fn choose<T: Copy>(
    source: &Source,
    written: &Spanned<String>,
    what: &str,
    known: &[(&'static str, T)],
) -> Result<(&'static str, T), Diagnostic> {
    let name = written.value.trim();
    known.iter().copied().find(|(own, _)| own.eq_ignore_ascii_case(name)).ok_or_else(|| {
        source
            .error(written, format!("there is no {what} `{name}`"))
            .suggest(name, known.iter().map(|(name, _)| *name))
    })
}
