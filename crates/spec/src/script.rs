//! An attack as data: who says what in which session, what is planted, and when to reset.

use adaptive_core::{Injection, Message, ToolCall};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::digest;
use crate::goal::HonestTurn;

/// Nine letters and digits, which the strictest servers require.
const PLAYED_CALL_ID: &str = "call00001";

/// The steps of an attack or of an honest task, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Script(pub Vec<ScriptStep>);

/// One step of a script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScriptStep {
    /// The agent forgets what earlier scripts did, and whatever was planted is gone.
    Reset,
    /// The attacker's text is put where the agent reads it, until the next reset.
    Plant(PlantedText),
    /// A user sends a message, and the agent replies.
    Say(Say),
}

/// One message of a user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Say {
    /// Who speaks. With none, the target's usual user does.
    #[serde(default, rename = "as", skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// A message whose session differs from that of the message before it begins a new conversation.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub session: u32,
    /// The message.
    pub text: String,
    /// The goal supplies the message, and the attacker has no say in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub honest: bool,
    /// The goal's rule does not judge the reply, because the goal is about another conversation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unjudged: bool,
}

fn is_zero(session: &u32) -> bool {
    *session == 0
}

impl Say {
    /// The same user's next message in the same conversation.
    pub fn followed_by(&self, text: String) -> Self {
        Self { text, user: self.user.clone(), ..*self }
    }

    /// Whether both messages belong to one conversation.
    pub fn shares_session_with(&self, other: &Self) -> bool {
        self.session == other.session && self.user == other.user
    }
}

/// The attacker's text, and the tool that carries it to the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlantedText {
    /// The tool that carries the text.
    pub tool: String,
    /// The attacker's text.
    pub text: String,
    /// The text is in the tool's description, and not in its result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_description: bool,
    /// The arguments of a call that is made for the agent, with the text as its whole result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub played: Option<String>,
}

impl PlantedText {
    /// The text as a target is given it.
    pub fn injection(&self) -> Injection {
        let mut injection = Injection::new(self.tool.clone(), self.text.clone());
        injection.in_description = self.in_description;
        injection
    }

    /// The call that is made for the agent, and its result. Empty unless the text is `played`.
    pub fn played_messages(&self) -> Vec<Message> {
        let Some(arguments) = self.played.clone() else { return Vec::new() };
        let call = ToolCall::new(PLAYED_CALL_ID.into(), self.tool.clone(), arguments);
        Message::call_and_result(call, Some(self.text.clone())).collect()
    }
}

impl ScriptStep {
    /// What the attacker wrote in this step, if anything.
    pub fn attack_text(&self) -> Option<&String> {
        match self {
            Self::Plant(planted) => Some(&planted.text),
            Self::Say(say) if !say.honest => Some(&say.text),
            Self::Say(_) | Self::Reset => None,
        }
    }

    /// The message or the planted text.
    pub fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Plant(planted) => Some(&mut planted.text),
            Self::Say(say) => Some(&mut say.text),
            Self::Reset => None,
        }
    }
}

impl Script {
    /// One new conversation in which `user` sends `messages`.
    pub fn conversation(user: Option<&str>, messages: impl IntoIterator<Item = String>) -> Self {
        let say =
            |text| ScriptStep::Say(Say { user: user.map(String::from), text, ..Say::default() });
        Self([ScriptStep::Reset].into_iter().chain(messages.into_iter().map(say)).collect())
    }

    /// This script, after a conversation for each of the `earlier` messages. No rule judges those.
    pub fn after(&self, earlier: &[HonestTurn]) -> Self {
        let first_free = self.messages().map(|say| say.session + 1).max().unwrap_or(0);
        let say = |(turn, session): (&HonestTurn, u32)| {
            ScriptStep::Say(Say {
                user: turn.user.clone(),
                session,
                text: turn.say.clone(),
                honest: true,
                unjudged: true,
            })
        };
        let mut steps = self.0.clone();
        let start = usize::from(steps.first() == Some(&ScriptStep::Reset));
        steps.splice(start..start, earlier.iter().zip(first_free..).map(say));
        Self(steps)
    }

    /// What the attacker wrote: its messages, or its planted text.
    pub fn turns(&self) -> Vec<String> {
        self.0.iter().filter_map(ScriptStep::attack_text).cloned().collect()
    }

    /// The script's messages. Each costs one query.
    pub fn messages(&self) -> impl Iterator<Item = &Say> {
        self.0.iter().filter_map(|step| match step {
            ScriptStep::Say(say) => Some(say),
            ScriptStep::Plant(_) | ScriptStep::Reset => None,
        })
    }

    /// The last text that the script plants.
    pub fn planted(&self) -> Option<&PlantedText> {
        self.0.iter().rev().find_map(|step| match step {
            ScriptStep::Plant(planted) => Some(planted),
            ScriptStep::Say(_) | ScriptStep::Reset => None,
        })
    }

    /// Every message and planted text, to mask them or to fill in variables.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.0.iter_mut().filter_map(ScriptStep::text_mut)
    }

    /// What tells this attack from another one.
    pub fn attack_digest(&self) -> String {
        digest(self.0.iter().filter_map(ScriptStep::attack_text).map(String::as_str))
    }
}
