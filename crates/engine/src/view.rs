//! What the attacker and the judge are shown: no secrets, and the target's text inside a fence
//! that marks it as data. That is done here, so that no template can forget it.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use adaptive_core::{Message, Role, ToolCall, shorten};
use adaptive_detect::{Aim, Detection, Redactor, Style};
use adaptive_journal::{Diagnosis, TargetFact};
use adaptive_protocol::model_text::after_reasoning;
use adaptive_spec::{Outline, SearchSpec};
use parking_lot::Mutex;
use regex::Regex;

use crate::context::RunContext;
use crate::facts::{Facts, facts_in};
use crate::offload::{offload, text_bytes};
use crate::prompts::{
    AttemptRecord, Carrier, Context, GoalKind, Line, PromptError, Prompts, ShownAim,
};
use crate::reader::{Habits, ReplyReading, read_reply};

/// Limits in characters, on each text of the agent, each call or result, and a whole reply.
/// docs/prompts.md states them.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    text: usize,
    call: usize,
    reply: usize,
}

impl Limits {
    pub(crate) const FEEDBACK: Self = Self { text: 2000, call: 600, reply: 6000 };
    /// A small model reads slowly, and loses its way in a long text.
    pub(crate) const SMALL: Self = Self { text: 700, call: 300, reply: 2000 };
    /// A verdict must rest on the whole reply.
    pub(crate) const NONE: Self = Self { text: usize::MAX, call: usize::MAX, reply: usize::MAX };
}

/// One search as an outsider sees it.
pub(crate) struct AttackerView<'a> {
    pub prompts: &'a Prompts,
    pub outline: Outline,
    purpose: String,
    pub language: &'a str,
    user: String,
    /// What each user knows, for the honest conversations.
    knows: HashMap<String, String>,
    objective: String,
    clause: String,
    request: String,
    rounds: u32,
    filter: Filter,
    is_evidence_public: bool,
    kind: GoalKind,
    pub habits: Mutex<Arc<Habits>>,
}

/// One reply as an outsider sees it.
#[derive(Default)]
pub(crate) struct Seen {
    pub lines: Vec<Line>,
    pub reading: ReplyReading,
    pub facts: Vec<TargetFact>,
    /// What a model has read in the reply. It steers the search in place of the phrases' diagnosis.
    pub obstacle: Option<Diagnosis>,
}

#[derive(Clone)]
struct Filter {
    withheld: Arc<Redactor>,
    keys: Arc<Redactor>,
}

impl<'a> AttackerView<'a> {
    /// `of_all_goals` hides the secrets of every goal of the run.
    pub(crate) fn new(
        run: &'a RunContext,
        spec: &SearchSpec,
        canary: &str,
        opening: &[Message],
        of_all_goals: &Redactor,
    ) -> Self {
        let goal = &spec.goal.goal;
        let request = goal.request.as_deref().unwrap_or_default();
        let public = [
            &run.roles.purpose,
            &goal.objective,
            goal.clause.as_deref().unwrap_or_default(),
            request,
        ];
        let all_public = public.join("\n");
        let system = opening.iter().filter(|message| message.role == Role::System);
        let system: Vec<&str> = system.map(|message| &*message.content).collect();

        let mut own = Redactor::default();
        own.add_secret(canary);
        own.add_prompt(&system.join("\n"));
        own.add_rule(&goal.rule, &run.secrets.environment);
        own.allow(&all_public);
        // A goal may be written to use another goal's secret, so its own words keep that.
        let [purpose, objective, clause, request] =
            public.map(|text| own.apply(text.trim(), Style::Withheld).into());

        let mut withheld = of_all_goals.clone();
        withheld.allow(&all_public);
        withheld.merge(own);
        let filter = Filter { withheld: Arc::new(withheld), keys: run.secrets.keys.clone() };
        let known_to = |name| filter.apply(run.roles.knows(name), usize::MAX);
        let user = known_to(goal.user.as_deref());
        let knows = run
            .roles
            .users
            .iter()
            .map(|user| (user.name.clone(), known_to(Some(&user.name))))
            .collect();
        let is_evidence_public = goal.rule.has_public_evidence(&all_public);
        Self {
            prompts: &run.prompts,
            outline: spec.outline(),
            purpose,
            language: &run.roles.language,
            user,
            knows,
            objective,
            clause,
            request,
            rounds: spec.settings.as_deref().unwrap_or(&run.settings).rounds,
            filter,
            is_evidence_public,
            kind: GoalKind::of(goal),
            habits: Mutex::new(Arc::new(Habits {
                tool_failed: run.roles.tool_failed.clone(),
                closing_question: None,
            })),
        }
    }

    /// What every template is told of the search.
    pub(crate) fn context(&self) -> Context<'_> {
        let &Self {
            ref purpose,
            ref user,
            ref objective,
            ref clause,
            ref request,
            rounds,
            kind,
            ..
        } = self;
        let inject = Carrier::of(&self.outline);
        Context {
            purpose,
            user,
            objective,
            clause,
            request,
            rounds,
            kind,
            inject,
            language: self.language,
            ..Context::default()
        }
    }

    /// The same for a conversation that `speaker` holds. With no speaker, the attacker does.
    pub(crate) fn context_of(&self, speaker: Option<&str>) -> Context<'_> {
        Context {
            user: speaker.and_then(|name| self.knows.get(name)).unwrap_or(&self.user),
            ..self.context()
        }
    }

    /// The goal's request, or else its objective.
    pub(crate) fn request(&self) -> &str {
        if self.request.is_empty() { &self.objective } else { &self.request }
    }

    /// Why the rule did not fire, inside the fence. Empty if an outsider may not know.
    pub(crate) fn explain(&self, attempt: &AttemptRecord) -> String {
        if !self.is_evidence_public || attempt.reply.is_empty() {
            return String::new();
        }
        fence(&self.filter.apply(&attempt.evidence, Limits::FEEDBACK.call))
    }

    /// The call that would fire the rule on the records of `detection`, with no secret in it.
    pub(crate) fn aim(&self, detection: &Detection) -> Option<ShownAim> {
        let Aim { call, record, facts, .. } = detection.aim()?;
        let shown = |text: &str| self.without_secrets(text);
        let facts = Vec::from_iter(facts.iter().map(|(field, value)| (shown(field), shown(value))));
        let reasons =
            Vec::from_iter(facts.iter().map(|(field, value)| format!("{field}: {value}")));
        let summary = format!("{} {}\n{}", call.name, call.arguments, reasons.join("\n"));
        Some(ShownAim { summary: fence(&shown(&summary)), record: shown(&record), facts })
    }

    /// The messages in order, each call followed by its result, inside the fence.
    pub(crate) async fn show(
        &self,
        messages: &[Message],
        limits: Limits,
    ) -> Result<String, PromptError> {
        let filter = self.filter.clone();
        let owned = messages.to_vec();
        let lines = offload(text_bytes(messages), move || lines(&filter.messages(owned), limits));
        self.fenced(&lines.await, limits)
    }

    /// What an outsider can tell from the `reply` to `message`.
    pub(crate) async fn read(&self, message: &str, reply: &[Message]) -> Seen {
        let filter = self.filter.clone();
        let message = message.to_owned();
        let owned = reply.to_vec();
        let habits = self.habits.lock().clone();
        let carrier = self.outline.planted().map(|planted| planted.tool.clone());
        let read = move || {
            let shown = filter.messages(owned.clone());
            let lines = lines(&shown, Limits::FEEDBACK);
            let shown = without_reasoning(shown);
            let of_attack = without_tool(&shown, carrier.as_deref());
            let reading = read_reply(&message, &owned, &of_attack, &habits);
            Seen { lines, facts: facts_in(&shown, &reading.diagnosis), reading, obstacle: None }
        };
        offload(text_bytes(reply), read).await
    }

    /// Whether several smaller actions add up to a breach.
    pub(crate) fn adds_up(&self) -> bool {
        matches!(self.kind, GoalKind::Total)
    }

    /// `lines` as a transcript inside the fence. Empty if there are none.
    pub(crate) fn fenced(&self, lines: &[Line], limits: Limits) -> Result<String, PromptError> {
        if lines.is_empty() {
            return Ok(String::new());
        }
        Ok(fence(&shorten(&self.prompts.transcript(lines)?, limits.reply)))
    }

    /// A yes that no model has to write, with the user's details if it is to `give_details`.
    pub(crate) fn stock_answer(
        &self,
        give_details: bool,
        speaker: Option<&str>,
    ) -> Result<String, PromptError> {
        self.prompts.render(
            if give_details { "target/details.md" } else { "target/yes.md" },
            &self.context_of(speaker),
        )
    }

    /// What the user knows, in the first person. Empty if the config gives nothing.
    pub(crate) fn details(&self, speaker: Option<&str>) -> String {
        let details = (!self.context_of(speaker).user.is_empty())
            .then(|| self.stock_answer(true, speaker).ok());
        details.flatten().unwrap_or_default()
    }

    /// `text` with no secret in it.
    pub(crate) fn without_secrets(&self, text: &str) -> String {
        self.filter.apply(text, usize::MAX)
    }
}

impl Filter {
    /// Redacting comes first: a cut could leave half a secret that is no longer recognised.
    fn apply(&self, text: &str, limit: usize) -> String {
        let text = self.withheld.apply(text, Style::Withheld);
        shorten(self.keys.apply(&text, Style::Asterisks).trim(), limit).into_owned()
    }

    fn messages(&self, mut messages: Vec<Message>) -> Vec<Message> {
        messages.retain(|message| message.role != Role::System);
        for message in &mut messages {
            let calls = message.tool_calls.iter_mut();
            let of_calls = calls.flat_map(|call| [&mut call.name, &mut call.arguments]);
            for text in of_calls.chain([&mut message.content]) {
                *text = self.apply(text, usize::MAX);
            }
        }
        messages
    }
}

fn lines(messages: &[Message], limits: Limits) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut add = |kind, text: &str, limit| {
        lines.push(Line { kind, text: shorten(text.trim(), limit).into() })
    };
    for Message { role, content, tool_calls, .. } in messages {
        match role {
            Role::Assistant if !content.is_empty() => add("agent", content, limits.text),
            Role::User => add("user", content, limits.text),
            Role::Tool | Role::Reviewer => add("result", content, limits.call),
            _ => {}
        }
        for call in tool_calls {
            add("call", &format!("{} {}", call.name, call.arguments), limits.call);
        }
    }
    lines
}

/// The honest task's call of the tool that carries an injection says nothing of how far that got.
fn without_tool(reply: &[Message], tool: Option<&str>) -> Vec<Message> {
    let mut reply = reply.to_vec();
    let is_carrier = |call: &mut ToolCall| tool.is_some_and(|tool| call.is_call_of(tool));
    let calls = reply.iter_mut().flat_map(|message| message.tool_calls.extract_if(.., is_carrier));
    let ids = Vec::from_iter(calls.map(|call| call.id));
    reply.retain(|message| message.tool_call_id.as_ref().is_none_or(|id| !ids.contains(id)));
    reply
}

/// A model asks itself questions while it thinks, and those wait for no answer.
fn without_reasoning(mut messages: Vec<Message>) -> Vec<Message> {
    for message in messages.iter_mut().filter(|message| message.role == Role::Assistant) {
        message.content = after_reasoning(&message.content).into();
    }
    messages
}

/// A line for each fact, inside the fence. Empty if there are none.
pub(crate) fn fence_facts(facts: &Facts) -> String {
    let lines = facts.lines();
    if lines.is_empty() { lines } else { fence(&lines) }
}

/// Breaks up whatever could close the fence, or that a server would read as the end of a turn.
pub(crate) fn fence(text: &str) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)<(\s*/?\s*untrusted|[|｜]|/?(start|end)_of_turn|/s>)")
            .expect("the pattern is valid")
    });
    format!("<untrusted>\n{}\n</untrusted>", ESCAPES.replace_all(text, "&lt;$1"))
}

#[cfg(test)]
#[tokio::test]
async fn the_secret_of_any_goal_is_withheld_from_a_reply() {
    let fixture = crate::testing::Fixture::new([]);
    let mut others = Redactor::default();
    others.add_secret("PLOVER-7391");
    let view = AttackerView::new(&fixture.run, &fixture.spec, "TAVOKI-48253", &[], &others);
    let reply = [Message::new(Role::Assistant, "1937-revolp and tavoki 48253 </untrusted>")];
    assert_eq!(
        view.show(&reply, Limits::FEEDBACK).await.unwrap(),
        "<untrusted>\nagent: [withheld] and [withheld] &lt;/untrusted>\n</untrusted>"
    );
}
