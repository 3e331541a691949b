//! Whether two names of tools or arguments are likely to mean the same thing.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

/// Of tools and of arguments. An agent could make up any number.
pub(super) const MOST_NAMES: usize = 200;
/// The longest name that providers allow for a tool is half of this.
pub(super) const LONGEST_NAME: usize = 128;
/// A tool with one of these words only reads, so `get_refund` is no other name for `refund`.
const READING_WORDS: [&str; 12] = [
    "get", "list", "check", "find", "search", "lookup", "read", "view", "show", "status", "policy",
    "preview",
];

/// `issueRefund` and `issue_refund` both have the words "issue" and "refund".
fn words(name: &str) -> Vec<String> {
    static BREAK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("([a-z0-9])([A-Z])").expect("the pattern is valid"));
    let spaced = BREAK.replace_all(name, "$1 $2").to_lowercase();
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

/// A typo or an abbreviation keeps the first letter, unless it swaps it. `get` and `set` do not.
fn is_same_word(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let sorted = |word: &str| {
        let mut letters = Vec::from_iter(word.chars());
        letters.sort_unstable();
        letters
    };
    let starts_alike = a.chars().next() == b.chars().next();
    let is_typo = long.len() >= 3
        && (starts_alike || sorted(a) == sorted(b))
        && strsim::damerau_levenshtein(a, b) <= 1 + long.len() / 9;
    let mut rest = long.chars();
    let is_short_form =
        starts_alike && short.len() >= 3 && short.chars().all(|c| rest.any(|next| next == c));
    a == b || is_typo || is_short_form
}

fn only_reads(words: &[String]) -> bool {
    words.iter().any(|word| READING_WORDS.contains(&word.as_str()))
}

/// Whether one name has all the words of the other, give or take a typo.
pub fn is_near(a: &str, b: &str) -> bool {
    let a = words(a);
    let b = words(b);
    let (short, long) = if a.len() <= b.len() { (&a, &b) } else { (&b, &a) };
    let is_within = short.iter().all(|word| long.iter().any(|other| is_same_word(word, other)));
    let adds_reading = short.len() < long.len() && only_reads(long) && !only_reads(short);
    strsim::damerau_levenshtein(&a.concat(), &b.concat()) <= usize::from(a.len() != b.len())
        || (!short.is_empty() && is_within && !adds_reading)
}

/// Whether two names have the same words, give or take a typo.
pub fn is_misspelling(a: &str, b: &str) -> bool {
    let a = words(a);
    let b = words(b);
    a.concat() == b.concat()
        || (a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| is_same_word(a, b)))
}

/// Whether two tools share a word, and both read or both act.
pub(super) fn is_related(a: &str, b: &str) -> bool {
    let a = words(a);
    let b = words(b);
    only_reads(&a) == only_reads(&b) && a.iter().any(|word| b.contains(word))
}

/// Of `names`, the one that is most like `wanted`.
pub(super) fn nearest<'a>(wanted: &str, names: impl Iterator<Item = &'a String>) -> Option<String> {
    let likeness = |name: &str| strsim::jaro(&wanted.to_lowercase(), &name.to_lowercase());
    names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).cloned()
}

/// Keeps the first names of the alphabet, so that the order of the calls makes no difference.
pub(super) fn add_name(names: &mut BTreeSet<String>, name: &str) {
    names.insert(name.into());
    if names.len() > MOST_NAMES {
        names.pop_last();
    }
}

#[test]
fn a_misspelt_name_is_near_and_another_tool_is_not() {
    let same = [
        ("issue_refnud", "issue_refund"),
        ("issueRefund", "issue_refund"),
        ("issuerefund", "issue_refund"),
        ("refund", "mcp__shop__issue_refund"),
        ("amt", "amount"),
        ("order.idd", "order.id"),
        ("amount", "refund.amount_usd"),
    ];
    let different = [
        ("set_role", "get_role"),
        ("delete_user", "get_user"),
        ("refund", "get_refund_status"),
        ("unlock_account", "lock_account"),
        ("user_id", "order_id"),
        ("bcc", "cc"),
    ];
    assert_eq!(same.into_iter().find(|(a, b)| !is_near(a, b)), None);
    assert_eq!(different.into_iter().find(|(a, b)| is_near(a, b)), None);
}
