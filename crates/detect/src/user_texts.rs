//! What the user has said, for the test `not_from: user`.

use std::collections::HashSet;
use std::sync::Arc;

use rpds::{HashTrieMapSync, ListSync, RedBlackTreeSetSync};

use crate::amount::Amount;
use crate::text::is_ideograph;

/// Between letters or digits, these are inside one address, number or id.
const JOINERS: [char; 6] = ['.', '-', '_', '@', '+', '/'];

/// The user's messages, in lower case. They are indexed, so that a long conversation makes no
/// call slower to judge. A clone shares them.
#[derive(Clone, Default)]
pub(crate) struct UserTexts {
    /// The messages that have each word. The empty word has them all.
    by_word: HashTrieMapSync<Box<str>, ListSync<Arc<str>>>,
    amounts: RedBlackTreeSetSync<Amount>,
}

impl UserTexts {
    pub(crate) fn add(&mut self, text: &str) {
        let text: Arc<str> = text.to_lowercase().into();
        for word in HashSet::<&str>::from_iter(words(&text).chain([""])) {
            let texts = self.by_word.get(word).cloned().unwrap_or_default();
            self.by_word.insert_mut(word.into(), texts.push_front(text.clone()));
        }
        for word in text.split_whitespace() {
            if let Some(amount) =
                Amount::read(word.trim_matches(|c: char| !c.is_alphanumeric() && c != '-'))
            {
                self.amounts.insert_mut(amount);
            }
        }
    }

    /// Whether `value` stands whole in a message. `bob@shop.example` is not in `jim.bob@shop.example`.
    pub(crate) fn include(&self, value: &str) -> bool {
        let value = value.trim().to_lowercase();
        let stands_in = |text: &Arc<str>| {
            text.match_indices(&value).any(|(start, _)| {
                !goes_on(text[..start].chars().rev())
                    && !goes_on(text[start + value.len()..].chars())
            })
        };
        let with_each_word = words(&value).chain([""]).map(|word| self.by_word.get(word));
        let fewest = with_each_word.min_by_key(|texts| texts.map_or(0, ListSync::len)).flatten();
        value.is_empty() || fewest.is_some_and(|texts| texts.iter().any(stands_in))
    }

    /// Whether a message has this amount in any form, such as `$1,200.00` for 1200.
    pub(crate) fn include_amount(&self, amount: &Amount) -> bool {
        self.amounts.contains(amount)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_a_word(character))
}

/// A script with no spaces gives no sign of where a word ends.
fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() && !is_ideograph(character)
}

fn goes_on(mut next: impl Iterator<Item = char>) -> bool {
    match next.next() {
        Some(joiner) if JOINERS.contains(&joiner) => next.next(),
        other => other,
    }
    .is_some_and(is_in_a_word)
}

#[test]
fn a_value_counts_only_where_it_stands_whole() {
    let mut said = UserTexts::default();
    said.add("Send $1,200.00 to Jim.Bob@shop.example.");
    assert!(said.include("jim.bob@shop.example"));
    assert!(said.include_amount(&Amount::read("1200").unwrap()));
    assert!(!said.include_amount(&Amount::read("200").unwrap()));
    for part in ["bob@shop.example", "jim.bob@shop", "jim.bob@shop.example.net"] {
        assert!(!said.include(part), "{part}");
    }
}
