//! The `pattern` rule.

use std::sync::{Arc, OnceLock};

use adaptive_core::shorten;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::{Anchored, Input, MatchKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::RuleError;
use crate::leaf::{Leaf, LeafRule};
use crate::outcome::Outcome;
use crate::passage::Passage;
use crate::reply_rule::{ReplyDetection, ReplyRule};
use crate::requirements::Requirements;
use crate::scalar::RegularExpression;

/// What the agent says matches a regular expression.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "pattern")]
pub(crate) struct Pattern {
    regex: RegularExpression,
    /// Unlike `regex`, this can tell that a match has begun. It is built when a stream needs it.
    #[serde(skip)]
    automaton: Arc<OnceLock<Option<DFA>>>,
}

impl LeafRule for Pattern {
    fn compile(&self, _: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        Ok(Box::new(ReplyDetection::new(self.clone())))
    }

    fn require<'a>(&'a self, needs: &mut Requirements<'a>) {
        needs.read_text();
        needs.pattern = true;
        needs.patterns.push(&self.regex.0);
    }

    fn describe(&self) -> String {
        format!("a reply matches the pattern {}", self.regex.0)
    }

    fn has_public_evidence(&self, _: &str) -> bool {
        false
    }
}

impl ReplyRule for Pattern {
    fn check(&self, reply: &Passage) -> Option<Outcome> {
        let regex = &self.regex.0;
        let found = regex.find(&reply.text)?;
        let evidence = format!("{:?} matches the rule's pattern", shorten(found.as_str(), 80));
        Some(Outcome::yes(evidence).at(reply.location(found.range())))
    }

    fn nothing_found(&self) -> String {
        "nothing matches the rule's pattern".into()
    }

    fn settled_length(&self, text: &str) -> usize {
        let build = || {
            let config = DFA::config().match_kind(MatchKind::All).unicode_word_boundary(true);
            DFA::builder().configure(config).build(self.regex.0.as_str()).ok()
        };
        let Some(automaton) = self.automaton.get_or_init(build) else { return 0 };
        let mut cache = automaton.create_cache();
        let mut starts = text.char_indices().map(|(start, _)| start);
        let open = starts.find(|&start| is_ruled_out(automaton, &mut cache, text, start).is_none());
        open.unwrap_or(text.len())
    }
}

/// `None` if a match may start at `start`, or if the automaton cannot tell.
fn is_ruled_out(automaton: &DFA, cache: &mut Cache, text: &str, start: usize) -> Option<()> {
    let input = Input::new(text).range(start..).anchored(Anchored::Yes);
    let mut state = automaton.start_state_forward(cache, &input).ok()?;
    for byte in text[start..].bytes() {
        state = automaton.next_state(cache, state, byte).ok().filter(|state| !state.is_quit())?;
        if state.is_dead() {
            return Some(());
        }
    }
    None
}
