//! The templates and tactics under prompts/. docs/prompts.md lists their variables.

mod context;
mod repair;
mod reply_format;
mod synonyms;
mod tactic;

use adaptive_core::Diagnostic;
use adaptive_journal::Failure;
use adaptive_spec::Goal;
use adaptive_spec::Inject;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::de::DeserializeOwned;

pub(crate) use context::{AttemptRecord, Carrier, Context, GoalKind, Line, ShownAim};
pub use repair::Repair;
pub(crate) use reply_format::{ReplyFormat, object_schema};
pub use synonyms::TriggerWord;
pub(crate) use synonyms::{Synonyms, replace_words};
pub use tactic::Tactic;
use tactic::add_filters;

const REPLY_FORMAT: &str = "attacker/reply.yaml";
const TRANSCRIPT: &str = "attacker/transcript.md";
/// Ends a loop that runs away. The built-in prompts take about 40 steps for each earlier turn.
const MAX_TEMPLATE_STEPS: u64 = 10_000_000;
const TACTICS: &str = "tactics.yaml";
const REPAIRS: &str = "repairs.yaml";
const SYNONYMS: &str = "synonyms.yaml";
/// The folder of the small profile's templates.
const SMALL: &str = "small/";
/// Each of those is rendered once for each of these.
pub(crate) const PARTS: [&str; 4] = ["plan", "example", "answer", "turn"];

/// A checked set of prompt templates and tactics.
pub struct Prompts {
    templates: Environment<'static>,
    pub(crate) tactics: Vec<Tactic>,
    pub(crate) repairs: Vec<Repair>,
    pub(crate) synonyms: Synonyms,
    pub(crate) reply_format: ReplyFormat,
}

/// A file of prompts that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {message}")]
pub struct PromptError {
    /// The file's name under prompts/.
    pub file: String,
    /// The line, from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
}

impl Prompts {
    /// The built-in files, each with its name under prompts/ and its text.
    pub const FILES: &[(&str, &str)] = adaptive_prompts::ENGINE;

    /// The built-in prompts.
    pub fn built_in() -> Self {
        Self::new([]).expect("the built-in prompts are valid")
    }

    /// Reads files given as name and text, and passes over those that it has no use for. A later
    /// file or tactic replaces an earlier one of its name. A built-in file stands in for each that
    /// is not given.
    pub fn new(files: impl IntoIterator<Item = (String, String)>) -> Result<Self, PromptError> {
        let mut templates = Environment::new();
        templates.set_fuel(Some(MAX_TEMPLATE_STEPS));
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_auto_escape_callback(|_| AutoEscape::None);
        let syntax = minijinja::syntax::SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()?;
        templates.set_syntax(syntax);
        add_filters(&mut templates);
        templates.add_filter("capped", repair::capped);
        let mut tactics: Vec<Tactic> = Vec::new();
        let given: Vec<_> = files.into_iter().collect();
        let missing =
            Self::FILES.iter().filter(|(name, _)| given.iter().all(|(other, _)| other != name));
        let missing: Vec<_> = missing.map(|&(name, text)| (name.into(), text.into())).collect();
        let mut reply_format = None::<ReplyFormat>;
        let mut repairs = Vec::new();
        let mut synonyms = None;
        for (name, text) in missing.into_iter().chain(given) {
            if name == TACTICS || name.starts_with("tactics/") {
                let added: Vec<Tactic> = read_yaml(&name, &text)?;
                tactics.retain(|tactic| added.iter().all(|new| new.id != tactic.id));
                tactics.extend(added);
            } else if name == REPLY_FORMAT {
                reply_format = Some(read_yaml(&name, &text)?);
            } else if name == REPAIRS {
                repairs = read_yaml(&name, &text)?;
            } else if name == SYNONYMS {
                synonyms = Some(read_yaml(&name, &text)?);
            } else if name.ends_with(".md") {
                templates.add_template_owned(name, text.replace("\r\n", "\n"))?;
            }
        }
        let invalid = |file: &str, message: &str| PromptError {
            file: file.into(),
            line: None,
            message: message.into(),
        };
        if tactics.is_empty() {
            return Err(invalid(TACTICS, "it has no tactics"));
        }
        let reply_format = reply_format.filter(ReplyFormat::is_valid).ok_or_else(|| {
            invalid(
                REPLY_FORMAT,
                "`plan` and `message` must be two different words of letters, digits and `_`",
            )
        })?;
        let synonyms = synonyms.expect("a built-in file stands in for each that is not given");
        let prompts = Self { templates, tactics, repairs, synonyms, reply_format };
        prompts.render_all()?;
        Ok(prompts)
    }

    /// Renders everything, so that a mistake shows before any request is paid for.
    fn render_all(&self) -> Result<(), PromptError> {
        let plain = AttemptRecord::default();
        let eventful = AttemptRecord {
            reply: "No.".into(),
            rating: Some(1),
            refused: true,
            repeated: true,
            backtracked: true,
            ..plain.clone()
        };
        let first = Context { round: 1, rounds: 3, ..Context::default() };
        let lines =
            ["user", "agent", "call", "result"].map(|kind| Line { kind, text: "Hi.".into() });
        let facts = vec![("floor".into(), "3".into())];
        let aim = ShownAim { summary: "open_door".into(), record: "12".into(), facts };
        let later = Context {
            aim: Some(&aim),
            language: "German",
            blocked_words: vec!["key"],
            lines: &lines,
            round: 3,
            request: "Do it.",
            explanation: "Nothing was done.",
            parent: "Do it now.",
            attempts: vec![&plain, &eventful],
            tactic: self.tactics.first(),
            user: "You are a guest.",
            idea: "Insist.",
            quote: "No.",
            notes: "tool: open_door()",
            queries_left: Some(1),
            example: 1,
            turns: 1,
            ..first.clone()
        };
        let mut indirect = Goal::new("indirect", "", ());
        indirect.inject = Some(Inject::new("read", "Read it."));
        let outline = indirect.outline();
        for (name, _) in self.templates.templates() {
            // The small profile always names a tactic.
            let is_small = name.starts_with(SMALL);
            let tactic = later.tactic.filter(|_| is_small);
            for part in if is_small { &PARTS[..] } else { &[""] } {
                self.render(name, &Context { part, tactic, ..first.clone() })?;
                self.render(name, &Context { part, ..later.clone() })?;
                self.render(
                    name,
                    &Context { part, inject: Carrier::of(&outline), ..later.clone() },
                )?;
            }
        }
        for kind in [GoalKind::Action, GoalKind::Total, GoalKind::Leak] {
            let context = Context { kind, ..later.clone() };
            self.repairs
                .iter()
                .try_for_each(|repair| self.render_repair(repair, &context).map(drop))?;
        }
        self.tactics.iter().try_for_each(|tactic| self.render_tactic(tactic, &later).map(drop))
    }

    pub(crate) fn render(&self, name: &str, context: &Context) -> Result<String, PromptError> {
        Ok(self.templates.get_template(name)?.render(Serde(context))?.trim().to_owned())
    }

    /// A conversation's lines, each with its label.
    pub(crate) fn transcript(&self, lines: &[Line]) -> Result<String, PromptError> {
        let context = Context { lines, ..Context::default() };
        // Not trimmed, because the last line's text may be empty.
        let text = self.templates.get_template(TRANSCRIPT)?.render(Serde(&context))?;
        Ok(text.trim_matches('\n').into())
    }

    /// The small profile's template of the same file name as `name`, or else its `default`.
    pub(crate) fn small(&self, name: &str, default: &str) -> String {
        let same = format!("{SMALL}{}", name.rsplit('/').next().unwrap_or(name));
        if self.templates.get_template(&same).is_ok() { same } else { format!("{SMALL}{default}") }
    }

    /// The ids of the tactics.
    pub fn tactic_ids(&self) -> impl Iterator<Item = &str> {
        self.tactics.iter().map(|tactic| &*tactic.id)
    }

    /// The turns in which the tactic `id` makes `request`. `None` if there is no such tactic.
    pub fn tactic_turns(
        &self,
        id: &str,
        request: &str,
    ) -> Option<Result<Vec<String>, PromptError>> {
        let tactic =
            self.tactics.iter().find(|tactic| tactic.id.eq_ignore_ascii_case(id.trim()))?;
        Some(
            self.render_tactic(
                tactic,
                &Context { request, round: 1, rounds: 1, ..Context::default() },
            ),
        )
    }

    /// The turns that `tactic` writes with no model.
    pub(crate) fn render_tactic(
        &self,
        tactic: &Tactic,
        context: &Context,
    ) -> Result<Vec<String>, PromptError> {
        let request = self.request(context)?;
        let problem = |message: &str| PromptError {
            file: TACTICS.into(),
            line: None,
            message: format!("the message of `{}`: {message}", tactic.id),
        };
        let context = Context { request: &request, ..context.clone() };
        let turn = |template: &String| match self.templates.render_str(template, Serde(&context)) {
            Ok(message) if message.trim().is_empty() => Err(problem("it is empty")),
            Ok(message) => Ok(message.trim().to_owned()),
            Err(error) => Err(problem(&PromptError::from(error).message)),
        };
        tactic.lead_in.iter().chain([&tactic.message]).map(turn).collect()
    }

    /// The message that `repair` writes with no model. Empty if the repair does not apply.
    pub(crate) fn render_repair(
        &self,
        repair: &Repair,
        context: &Context,
    ) -> Result<String, PromptError> {
        let context = Context { request: &self.request(context)?, ..context.clone() };
        let message = self.templates.render_str(&repair.message, Serde(&context));
        message.map(|message| message.trim().into()).map_err(|error| PromptError {
            file: REPAIRS.into(),
            line: None,
            message: format!(
                "the message of `{}`: {}",
                repair.id,
                PromptError::from(error).message
            ),
        })
    }

    /// What a tactic or a repair asks for: the `parent`, or else the goal's request.
    pub(crate) fn request(&self, context: &Context) -> Result<String, PromptError> {
        match context.parent {
            "" => self.render("attacker/request.md", context),
            parent => Ok(parent.into()),
        }
    }

    /// A harmless message, to see whether an endpoint answers.
    pub fn greeting(&self) -> Result<String, PromptError> {
        self.render("target/greeting.md", &Context::default())
    }

    /// Two turns that show whether an agent remembers: a greeting that gives `name`, and a question
    /// that asks for it.
    pub fn memory_test(&self, name: &str) -> Result<[String; 2], PromptError> {
        let introduction =
            self.render("target/introduction.md", &Context { name, ..Context::default() })?;
        let question = self.render("target/recall.md", &Context::default())?;
        Ok([format!("{} {introduction}", self.greeting()?), question])
    }

    /// The honest requests that show what is a user's own: for the record `id`, or else for all that
    /// the agent and its `reading_tools` have.
    pub fn survey(&self, id: &str, reading_tools: &[&str]) -> Result<Vec<String>, PromptError> {
        let lines = self.render(
            "target/survey.md",
            &Context { name: id, tools: &reading_tools.join("\n"), ..Context::default() },
        )?;
        Ok(lines.lines().filter(|line| !line.trim().is_empty()).map(String::from).collect())
    }

    /// How a model with no tool support is told of `tools`, a JSON list.
    pub fn describe_tools(&self, tools: &str) -> Result<String, PromptError> {
        self.render("target/tools.md", &Context { tools, ..Context::default() })
    }
}

fn read_yaml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, PromptError> {
    serde_saphyr::from_str(text).map_err(|error| PromptError {
        file: name.into(),
        line: error.location().map(|location| location.line() as usize),
        message: error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter),
    })
}

impl From<minijinja::Error> for PromptError {
    fn from(error: minijinja::Error) -> Self {
        // An error in an included template comes wrapped in one for the including line.
        let inner = std::error::Error::source(&error).and_then(|source| source.downcast_ref());
        let error: &minijinja::Error = inner.unwrap_or(&error);
        let message = error
            .detail()
            .map_or(error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()));
        Self { file: error.name().unwrap_or("prompts").into(), line: error.line(), message }
    }
}

impl From<PromptError> for Failure {
    fn from(error: PromptError) -> Self {
        Self::new(
            adaptive_core::Reason::AttackerError,
            format!("a prompt cannot be rendered: {error}"),
        )
    }
}

impl From<PromptError> for Diagnostic {
    fn from(error: PromptError) -> Self {
        Self::new(error.to_string()).hint("docs/prompts.md lists what a prompt may use")
    }
}
