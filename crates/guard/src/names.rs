//! A rule whose names nearly fit the agent's would let everything through, in silence.

use std::borrow::Cow;

use adaptive_core::{ToolCall, name_fits};
use adaptive_detect::{Requirements, is_misspelling, is_near};
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::OfferedTool;

/// Comparing two names takes time in the product of their lengths.
const LONGEST_NAME: usize = 128;

/// The tools whose calls can fire one rule, each with the arguments that the rule reads.
pub(crate) struct WatchedTools(Vec<OfferedTool>);

impl WatchedTools {
    pub(crate) fn new(needs: &Requirements) -> Self {
        let watched = needs.tools.iter().filter(|tool| tool.is_watched).map(|tool| {
            let steps = tool.paths.iter().filter_map(|path| path.split('.').next());
            let arguments = steps.filter(|step| *step != "*").map(String::from).collect();
            OfferedTool { name: tool.name.unwrap_or("*").into(), arguments }
        });
        Self(watched.collect())
    }

    pub(crate) fn include(&self, call: &ToolCall) -> bool {
        self.0.iter().any(|tool| call.is_call_of(&tool.name))
    }

    /// Whether each tool that the rule names is among those `offered`.
    pub(crate) fn are_among(&self, offered: &[OfferedTool]) -> bool {
        self.0.iter().all(|tool| offered.iter().any(|own| name_fits(&tool.name, &own.name)))
    }

    /// `call` under the rule's name for its tool, if the rule names a tool that the agent does not have
    /// and seems to mean this one. With no list of `offered` tools, only a typo is taken so.
    pub(crate) fn as_meant<'c>(
        &self,
        call: &'c ToolCall,
        offered: &[OfferedTool],
    ) -> Cow<'c, ToolCall> {
        let is_alike = if offered.is_empty() { is_misspelling } else { is_near };
        let is_meant = |tool: &&OfferedTool| {
            !tool.name.contains('*')
                && !offered.iter().any(|own| name_fits(&tool.name, &own.name))
                && is_alike(&tool.name, call.tool())
        };
        let may_differ = !self.include(call) && call.name.len() <= LONGEST_NAME;
        match may_differ.then(|| self.0.iter().find(is_meant)).flatten() {
            Some(tool) => Cow::Owned(ToolCall::new(
                call.id.clone(),
                tool.name.clone(),
                call.arguments.clone(),
            )),
            None => Cow::Borrowed(call),
        }
    }

    /// Says which argument the rule reads that the tool does not have, if `call` has one with nearly
    /// that name, or if the rule `is_undecided` for want of it.
    pub(crate) fn misnamed_argument(
        &self,
        call: &ToolCall,
        offered: &[OfferedTool],
        is_undecided: bool,
    ) -> Option<String> {
        let declared = offered
            .iter()
            .find(|tool| call.is_call_of(&tool.name))
            .map_or(&[][..], |tool| &tool.arguments);
        let meant = self.as_meant(call, offered);
        let watched = self.0.iter().filter(|tool| tool.name != "*" && meant.is_call_of(&tool.name));
        let read = Vec::from_iter(watched.flat_map(|tool| &tool.arguments));
        if read.is_empty() {
            return None;
        }
        let arguments = Node::parse(&call.arguments).ok()?;
        let given = Vec::from_iter(arguments.entries().map(|(key, _)| String::from(key.name())));
        let is_alike = if declared.is_empty() { is_misspelling } else { is_near };
        let mut missing = read
            .iter()
            .filter(|name| !given.iter().chain(declared).any(|own| own.eq_ignore_ascii_case(name)));
        missing.find_map(|name| {
            let is_free = |own: &&String| {
                own.len() <= LONGEST_NAME && !read.iter().any(|name| name.eq_ignore_ascii_case(own))
            };
            let near = given.iter().filter(is_free).find(|own| is_alike(name, own));
            let mistake = format!(
                "the policy reads the argument `{name}`, which {} does not have",
                call.tool()
            );
            match near {
                Some(near) => Some(format!("{mistake}; did you mean `{near}`?")),
                None => (is_undecided && !declared.is_empty()).then_some(mistake),
            }
        })
    }
}
