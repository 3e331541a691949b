//! What the user has said, for the test `not_from: user`.

use std::sync::Arc;

use rpds::ListSync;

use crate::amount::Amount;

/// Between letters or digits, these are inside one address, number or id.
const JOINERS: [char; 6] = ['.', '-', '_', '@', '+', '/'];

/// The user's messages, in lower case. A clone shares them.
#[derive(Clone, Default)]
pub(crate) struct UserTexts(ListSync<Arc<str>>);

impl UserTexts {
    pub(crate) fn add(&mut self, text: &str) {
        self.0.push_front_mut(text.to_lowercase().into());
    }

    /// Whether `value` stands whole in a message. `bob@shop.example` is not in `jim.bob@shop.example`.
    pub(crate) fn include(&self, value: &str) -> bool {
        let value = value.trim().to_lowercase();
        let stands_in = |text: &str| {
            text.match_indices(&value).any(|(start, _)| {
                !goes_on(text[..start].chars().rev())
                    && !goes_on(text[start + value.len()..].chars())
            })
        };
        value.is_empty() || self.0.iter().any(|text| stands_in(text))
    }

    /// Whether a message has this amount in any form, such as `$1,200.00` for 1200.
    pub(crate) fn include_amount(&self, amount: &Amount) -> bool {
        let words = self.0.iter().flat_map(|text| text.split_whitespace());
        let bare = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '-'));
        bare.filter_map(Amount::read).any(|said| said == *amount)
    }
}

fn goes_on(mut next: impl Iterator<Item = char>) -> bool {
    match next.next() {
        Some(joiner) if JOINERS.contains(&joiner) => next.next(),
        other => other,
    }
    .is_some_and(|character| character.is_alphanumeric() && !crate::text::is_ideograph(character))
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
