//! Puts the tool calls of an answer together.

use std::collections::HashMap;

use adaptive_core::ToolCall;
use serde_json::Value;

use super::event::{CallPiece, Event};
use super::field::{Edit, Field};

/// The calls of one answer.
#[derive(Default)]
pub struct Calls {
    calls: Vec<Call>,
    /// The latest call at each position of each choice.
    by_position: HashMap<(u64, String), usize>,
    by_id: HashMap<String, usize>,
}

#[derive(Default)]
struct Call {
    choice: u64,
    id: String,
    name: String,
    is_hosted: bool,
    /// The number of the last event that told of the call.
    last_event: usize,
    /// The arguments as their pieces add up.
    streamed: Version,
    /// The arguments, each time that they were given whole.
    whole: Vec<Version>,
    /// A client that goes by the index alone joins this call to the one before it.
    may_continue: bool,
}

#[derive(Default)]
struct Version {
    name: String,
    arguments: String,
    /// Each piece, with the number of its event.
    fields: Vec<(usize, Field)>,
}

impl Calls {
    /// Takes in the event with this `number`. Gives the name of each call that it has a part of, and
    /// whether the provider runs that call itself.
    pub fn add(&mut self, number: usize, event: &mut Event) -> Vec<(String, bool)> {
        let mut touched = Vec::new();
        for piece in std::mem::take(&mut event.calls) {
            let at = self.find(number, &piece, event.is_last).unwrap_or_else(|may_continue| {
                self.calls.push(Call { choice: piece.choice, may_continue, ..Call::default() });
                self.calls.len() - 1
            });
            self.by_position
                .extend(piece.position.clone().map(|position| ((piece.choice, position), at)));
            if !piece.id.is_empty() {
                self.by_id.insert(piece.id.clone(), at);
            }
            let call = &mut self.calls[at];
            // The user may be shown a provider's own call as it runs, so its arguments are also a text.
            if call.is_hosted || piece.is_hosted {
                event.add_aside(piece.choice, "call", Vec::from_iter(piece.arguments.clone()));
            }
            call.add(number, piece);
            touched.push((call.name.clone(), call.is_hosted));
        }
        touched
    }

    /// The call that `piece` belongs to. The error says whether a client might join the new call to the last.
    fn find(&self, number: usize, piece: &CallPiece, is_last: bool) -> Result<usize, bool> {
        let position = piece.position.clone().ok_or(false)?;
        let has_same_id = |&at: &usize| {
            let id = &self.calls[at].id;
            id.is_empty() || piece.id.is_empty() || *id == piece.id
        };
        let open = self.by_position.get(&(piece.choice, position)).copied();
        if piece.is_whole {
            // The list at the end of a response may number its items anew.
            let known =
                open.filter(has_same_id).or(self.by_id.get(&piece.id).copied().filter(|_| is_last));
            return known.filter(|&at| self.calls[at].last_event != number).ok_or(false);
        }
        let at = open.ok_or(false)?;
        let call = &self.calls[at];
        // Some servers give every call the same index and id, and others repeat the name with each piece.
        let starts_arguments =
            piece.arguments.as_ref().is_some_and(|new| new.text().trim_start().starts_with('{'));
        match &*piece.name {
            name if name.is_empty() || call.name.is_empty() => Ok(at),
            _ if !has_same_id(&at) => Err(false),
            name if name != call.name => Err(true),
            _ if starts_arguments && is_json(&call.streamed.arguments) => Err(false),
            _ => Ok(at),
        }
    }

    /// The choices that have a call.
    pub fn choices(&self) -> impl Iterator<Item = u64> {
        self.calls.iter().map(|call| call.choice)
    }

    /// The ids of the calls that the client is to run.
    pub fn open_ids(&self) -> Vec<String> {
        self.calls.iter().filter(|call| !call.is_hosted).map(|call| call.id.clone()).collect()
    }

    /// Gives the calls that the client is to run the arguments that `rewrite` makes of theirs. Each
    /// edit has the number of the event that it is for.
    pub fn rewrite(&mut self, rewrite: impl Fn(&str) -> Option<String>) -> Vec<(usize, Edit)> {
        let mut edits = Vec::new();
        for call in self.calls.iter_mut().filter(|call| !call.is_hosted) {
            for version in call.whole.iter_mut().chain([&mut call.streamed]) {
                let Some(mut arguments) = rewrite(&version.arguments) else { continue };
                version.arguments.clone_from(&arguments);
                for (event, field) in &mut version.fields {
                    field.replace(std::mem::take(&mut arguments));
                    edits.extend(field.edit().map(|edit| (*event, edit)));
                }
            }
        }
        edits
    }

    /// A client may take any of a call's versions, so each one that differs counts as a call.
    pub fn of_choice(&self, choice: u64) -> Vec<ToolCall> {
        let own = Vec::from_iter(self.calls.iter().filter(|call| call.choice == choice));
        let mut made = Vec::new();
        for run in own.chunk_by(|_, next| next.may_continue) {
            made.extend(run.iter().flat_map(|call| call.versions()));
            let arguments = String::from_iter(run.iter().map(|call| &*call.streamed.arguments));
            if run.len() > 1 && (arguments.is_empty() || is_json(&arguments)) {
                let name = run.iter().map(|call| &*call.name).collect();
                made.push(ToolCall::new(run[0].id.clone(), name, arguments));
            }
        }
        made
    }
}

impl Call {
    fn add(&mut self, number: usize, piece: CallPiece) {
        self.last_event = number;
        self.is_hosted |= piece.is_hosted;
        if self.id.is_empty() {
            self.id = piece.id;
        }
        if !piece.name.is_empty() {
            self.name = piece.name;
        }
        let version = if piece.is_whole {
            self.whole.push_mut(Version::default())
        } else {
            &mut self.streamed
        };
        version.name.clone_from(&self.name);
        if let Some(field) = piece.arguments {
            version.arguments += field.text();
            version.fields.push((number, field));
        }
    }

    fn versions(&self) -> Vec<ToolCall> {
        // A stream opens a call with empty arguments.
        let is_filled = |version: &&Version| !["", "{}"].contains(&version.arguments.trim());
        let mut versions =
            Vec::from_iter([&self.streamed].into_iter().chain(&self.whole).filter(is_filled));
        versions.dedup_by_key(|version| {
            let Version { name, arguments, .. } = *version;
            (name, serde_json::from_str::<Value>(arguments).map_err(|_| arguments))
        });
        let made = |name: &str, arguments: &str| {
            ToolCall::new(self.id.clone(), name.into(), arguments.into())
        };
        if versions.is_empty() {
            return vec![made(&self.name, "{}")];
        }
        versions.into_iter().map(|version| made(&version.name, &version.arguments)).collect()
    }
}

fn is_json(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}
