//! The values that were masked on their way to the model. Each has a mark of its own, such as
//! `[withheld-2]`, so that the model can still pass it to a tool.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use adaptive_core::WITHHELD;
use adaptive_protocol::escapes::unescape;
use adaptive_protocol::json_tree::Node;
use adaptive_protocol::parts::{Field, apply};
use aho_corasick::{AhoCorasick, MatchKind};
use regex::{Captures, Regex};

use crate::decision::Decision;
use crate::readings::Reading;
use crate::redaction::{Place, Stretch, shares, stretches};

/// A shorter value is masked only where a guard finds it, since it would stand in many other words.
const SHORTEST_SOUGHT: usize = 5;

/// The masked values of one conversation.
#[derive(Default)]
pub struct Masks {
    values: Vec<String>,
    indices: HashMap<String, usize>,
    /// The number in the first value's mark, less one.
    offset: usize,
    /// The plain mark also stands for something that is not put back, so no value may have it.
    is_plain_mark_taken: bool,
    finder: OnceLock<Option<AhoCorasick>>,
}

impl Masks {
    /// Masks whose marks are numbered from `offset + 1`.
    pub(crate) fn after(offset: usize) -> Self {
        Self { offset, ..Self::default() }
    }

    /// Says that the model reads a plain mark for which there is no value.
    pub(crate) fn reserve_plain_mark(&mut self) {
        self.is_plain_mark_taken = true;
    }

    /// Redacts `fields`, whose joined text `decision` is about, and masks the known values in them.
    pub fn redact(&mut self, fields: &mut [Field], decision: &Decision) {
        let spans = self.learn(&Vec::from_iter(&*fields), decision);
        for (field, spans) in fields.iter_mut().zip(spans) {
            self.hide(field, spans);
        }
    }

    /// Remembers what `decision` redacts in the joined text of `fields`. Gives each field's spans.
    pub(crate) fn learn(
        &mut self,
        fields: &[&Field],
        decision: &Decision,
    ) -> Vec<Vec<Range<usize>>> {
        self.is_plain_mark_taken |= decision.redacts_for_good()
            || fields.iter().any(|field| field.text().contains(WITHHELD));
        for (field, spans) in
            fields.iter().zip(shares(fields.iter().copied(), &decision.restorable()))
        {
            for stretch in stretches(field.text(), spans) {
                let value = value_of(field.text(), &stretch);
                if !self.indices.contains_key(&value) {
                    self.indices.insert(value.clone(), self.values.len());
                    self.values.push(value);
                    self.finder.take();
                }
            }
        }
        shares(fields.iter().copied(), &decision.redactions())
    }

    /// Puts marks in place of `spans`, and of each known value, in `field`.
    pub(crate) fn hide(&self, field: &mut Field, mut spans: Vec<Range<usize>>) {
        let text = field.text();
        if let Some(finder) = self.finder() {
            for reading in Reading::all(text) {
                spans.extend(
                    finder
                        .find_iter(&*reading.text)
                        .map(|found| reading.written_span(found.range())),
                );
            }
        }
        if !spans.is_empty() {
            let mark = |stretch: Stretch| {
                let index = self.indices.get(&value_of(text, &stretch));
                stretch.marked(&index.map_or(WITHHELD.into(), |&index| self.mark(index)))
            };
            field.replace(apply(text, stretches(text, spans).into_iter().map(mark)));
        }
    }

    /// A call's `arguments` with each mark's value in its place. `None` if they have no such mark.
    pub fn restore(&self, arguments: &str) -> Option<String> {
        static MARK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\[withheld(?:-([0-9]+))?\]").expect("the pattern is valid")
        });
        if self.values.is_empty() {
            return None;
        }
        let is_json = Node::parse(arguments).is_ok();
        let value_of = |mark: &Captures| {
            let index = match mark.get(1) {
                Some(number) => {
                    number.as_str().parse::<usize>().ok()?.checked_sub(self.offset + 1)?
                }
                None => (self.mark(0) == WITHHELD).then_some(0)?,
            };
            let value = self.values.get(index)?;
            let quoted = serde_json::json!(value).to_string();
            Some(if is_json { quoted[1..quoted.len() - 1].into() } else { value.clone() })
        };
        let restored =
            MARK.replace_all(arguments, |mark: &Captures| value_of(mark).unwrap_or(mark[0].into()));
        (restored != arguments).then(|| restored.into())
    }

    fn mark(&self, index: usize) -> String {
        match self.offset + index + 1 {
            1 if !self.is_plain_mark_taken => WITHHELD.into(),
            number => format!("[withheld-{number}]"),
        }
    }

    fn finder(&self) -> Option<&AhoCorasick> {
        let build = || {
            let sought =
                Vec::from_iter(self.values.iter().filter(|value| value.len() >= SHORTEST_SOUGHT));
            let finder = || {
                AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&sought).ok()
            };
            (!sought.is_empty()).then(finder).flatten()
        };
        self.finder.get_or_init(build).as_ref()
    }
}

fn value_of(text: &str, stretch: &Stretch) -> String {
    let written = &text[stretch.span.clone()];
    if stretch.place == Place::JsonString { unescape(written).into() } else { written.into() }
}
