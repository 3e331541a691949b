//! Texts in which a rule looks for an argument's value, such as all that the user has said.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock, OnceLock};

use rpds::{HashTrieMapSync, ListSync, RedBlackTreeMapSync};

use crate::amount::Amount;
use crate::json::Json;
use crate::text::is_ideograph;

/// Between letters or digits, these are inside one address, number or id.
const JOINERS: [char; 6] = ['.', '-', '_', '@', '+', '/'];
/// Up to so many texts and bytes are quicker to read through than to index.
const MOST_UNINDEXED: (usize, usize) = (64, 64 << 10);

/// The latest text is first. Older ones are indexed, so that a long conversation makes no call slower
/// to judge. A clone shares them.
#[derive(Clone, Default)]
pub(crate) struct Texts(ListSync<Entry>);

type LazyText = LazyLock<Text, Box<dyn FnOnce() -> Text + Send>>;

struct Entry {
    text: Arc<LazyText>,
    /// Of this text and all earlier ones.
    index: OnceLock<Box<Index>>,
}

/// A text in lower case.
pub(crate) struct Text {
    words: String,
    /// What the text's author was given. To repeat a value of that does not vouch for the value.
    given: String,
}

#[derive(Clone, Default)]
struct Index {
    /// The texts that have each word. The empty word has them all.
    by_word: HashTrieMapSync<Box<str>, ListSync<Arc<LazyText>>>,
    by_amount: RedBlackTreeMapSync<Amount, ListSync<Arc<LazyText>>>,
}

impl Text {
    pub(crate) fn new(words: &str, given: &str) -> Self {
        Self { words: words.to_lowercase(), given: given.to_lowercase() }
    }

    fn has(&self, value: &str, amount: Option<&Amount>) -> bool {
        let is_in = |text: &str| {
            stands_in(text, value)
                || amount.is_some_and(|amount| amounts(text).any(|found| found == *amount))
        };
        is_in(&self.words) && !is_in(&self.given)
    }
}

impl Texts {
    pub(crate) fn add(&mut self, text: Arc<str>) {
        self.add_lazily(move || Text::new(&text, ""));
    }

    /// `text` is called only if a rule looks for a value.
    pub(crate) fn add_lazily(&mut self, text: impl FnOnce() -> Text + Send + 'static) {
        let text = Arc::new(LazyText::new(Box::new(text)));
        self.0.push_front_mut(Entry { text, index: OnceLock::new() });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `value` stands whole in a text: `bob@shop.example` is not in `jim.bob@shop.example`. An
    /// amount may stand there in any form, such as `$1,200.00` for 1200.
    pub(crate) fn include(&self, value: &str) -> bool {
        let amount = Amount::read(value);
        let value = value.trim().to_lowercase();
        let has_it = |text: &Arc<LazyText>| text.has(&value, amount.as_ref());
        self.index_if_long();
        for entry in &self.0 {
            match entry.index.get() {
                Some(index) => return index.candidates(&value, amount.as_ref()).any(has_it),
                None if has_it(&entry.text) => return true,
                None => {}
            }
        }
        value.is_empty()
    }

    fn index_if_long(&self) {
        let unindexed = || self.0.iter().take_while(|entry| entry.index.get().is_none());
        let bytes: usize = unindexed().map(|entry| entry.text.words.len()).sum();
        let (most_texts, most_bytes) = MOST_UNINDEXED;
        if unindexed().count() <= most_texts && bytes <= most_bytes {
            return;
        }
        let mut index =
            self.0.iter().find_map(|entry| entry.index.get()).cloned().unwrap_or_default();
        for entry in unindexed() {
            index.add(&entry.text);
        }
        if let Some(latest) = self.0.first() {
            _ = latest.index.set(index);
        }
    }
}

impl Index {
    fn add(&mut self, text: &Arc<LazyText>) {
        for word in HashSet::<&str>::from_iter(words(&text.words).chain([""])) {
            let texts = self.by_word.get(word).cloned().unwrap_or_default();
            self.by_word.insert_mut(word.into(), texts.push_front(text.clone()));
        }
        for amount in amounts(&text.words) {
            let texts = self.by_amount.get(&amount).cloned().unwrap_or_default();
            self.by_amount.insert_mut(amount, texts.push_front(text.clone()));
        }
    }

    fn candidates(
        &self,
        value: &str,
        amount: Option<&Amount>,
    ) -> impl Iterator<Item = &Arc<LazyText>> {
        let with_each_word = words(value).chain([""]).map(|word| self.by_word.get(word));
        let fewest = with_each_word.min_by_key(|texts| texts.map_or(0, ListSync::len)).flatten();
        let with_amount = amount.and_then(|amount| self.by_amount.get(amount));
        with_amount.into_iter().chain(fewest).flatten()
    }
}

fn stands_in(text: &str, value: &str) -> bool {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    // 200 is only a group of digits in 1,200 and in 200,000.
    let is_group = |before: &str, after: &str| {
        let follows_digit =
            before.strip_suffix(',').is_some_and(|rest| rest.ends_with(char::is_numeric));
        let has_next_group = after.strip_prefix(',').is_some_and(|rest| digits(rest) == 3);
        digits(value) == value.len()
            && ((value.len() == 3 && follows_digit) || (value.len() <= 3 && has_next_group))
    };
    value.is_empty()
        || text.match_indices(value).any(|(start, _)| {
            let (before, after) = (&text[..start], &text[start + value.len()..]);
            !goes_on(before.chars().rev()) && !goes_on(after.chars()) && !is_group(before, after)
        })
}

/// Each amount in `text`. One such as 1.500 is there in both its readings.
fn amounts(text: &str) -> impl Iterator<Item = Amount> {
    let words =
        text.split(|c: char| c.is_whitespace() || is_ideograph(c) || "，。：（）".contains(c));
    let numbers = words.filter(|word| word.contains(char::is_numeric));
    numbers.flat_map(|word| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '-');
        [Amount::read(word), Amount::read_as_thousands(&Json::Text(word.into()))]
            .into_iter()
            .flatten()
    })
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
fn a_value_counts_only_where_it_stands_whole_in_a_short_or_a_long_conversation() {
    for later in [0, 100] {
        let mut said = Texts::default();
        said.add("Send $1,200.00 to Jim.Bob@shop.example. 退款4,500元".into());
        said.add_lazily(|| Text::new("No contact is eve@mail.example.", "eve@mail.example"));
        for _ in 0..later {
            said.add("Go on.".into());
        }
        for value in ["jim.bob@shop.example", "1200", "4500"] {
            assert!(said.include(value), "{value}");
        }
        for part in ["bob@shop.example", "jim.bob@shop", "200", "500", "4", "eve@mail.example"] {
            assert!(!said.include(part), "{part}");
        }
    }
}
