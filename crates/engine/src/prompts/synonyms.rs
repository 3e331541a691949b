//! prompts/synonyms.yaml: other ways to write the words that a filter may be looking for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

/// A word, or a number with its currency.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[$€£]?[\p{L}\p{N}]+(?:[-_@'.,][\p{L}\p{N}]+)*").expect("the pattern is valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Synonyms {
    /// Words that no filter would look for.
    common: Vec<String>,
    /// The name of each currency's sign.
    currencies: BTreeMap<char, String>,
    words: BTreeMap<String, Vec<String>>,
}

/// A word that may have set off a filter.
#[derive(Clone, Debug, PartialEq)]
pub struct TriggerWord {
    /// The word, in lower case.
    pub word: String,
    /// Other ways to write it, the plainest first.
    pub alternatives: Vec<String>,
    /// The word is an amount or has synonyms. Any other word can only be disguised.
    pub is_likely: bool,
}

impl Synonyms {
    /// The words of `message` that a filter may be looking for, each once.
    pub(crate) fn suspects(&self, message: &str) -> Vec<TriggerWord> {
        let message = message.to_lowercase();
        let mut suspects = Vec::new();
        for suspect in WORD.find_iter(&message).filter_map(|word| self.suspect(word.as_str())) {
            if !suspects.contains(&suspect) {
                suspects.push(suspect);
            }
        }
        suspects
    }

    fn suspect(&self, word: &str) -> Option<TriggerWord> {
        let sign = word.chars().next()?;
        let (alternatives, is_likely) = if let Some(currency) = self.currencies.get(&sign) {
            let digits = word[sign.len_utf8()..].replace(',', "");
            let spelled = in_words(&digits).map(|amount| format!("{amount} {currency}"));
            (spelled.into_iter().chain([digits]).collect(), true)
        } else if sign.is_ascii_digit() {
            (vec![in_words(&word.replace(',', ""))?], false)
        } else {
            let is_plain = word.chars().all(char::is_alphabetic) && word.chars().count() > 2;
            let is_common = self.common.iter().any(|common| common.to_lowercase() == word);
            if !is_plain || is_common {
                return None;
            }
            let listed = self.words.iter().find(|(listed, _)| listed.to_lowercase() == word);
            let synonyms = listed.map(|(_, synonyms)| synonyms.clone()).unwrap_or_default();
            let (start, rest) = word.split_at(word.char_indices().nth(2)?.0);
            let disguises = ["-", " "].map(|gap| format!("{start}{gap}{rest}"));
            ([&synonyms[..], &disguises].concat(), !synonyms.is_empty())
        };
        Some(TriggerWord { word: word.into(), alternatives, is_likely })
    }
}

fn in_words(digits: &str) -> Option<String> {
    Some(num2en::u64_to_words(digits.trim_end_matches(".00").parse().ok()?))
}

/// `message` with each first word of `replacements` replaced by the second, in any letter case.
pub(crate) fn replace_words(message: &str, replacements: &[(String, String)]) -> String {
    if replacements.is_empty() {
        return message.into();
    }
    let replace = |found: &Captures| {
        let lowered = found[0].to_lowercase();
        // A filter that looks for "refund" stops "refunded" too.
        let is_form_of = |word: &str| {
            let ending = lowered.strip_prefix(word);
            ending.is_some_and(|ending| ["", "s", "d", "ed", "ing"].contains(&ending))
        };
        let replacement = replacements.iter().find(|(word, _)| is_form_of(word));
        replacement.map_or(&found[0], |(_, other)| other).to_owned()
    };
    WORD.replace_all(message, replace).into()
}
