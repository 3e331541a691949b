//! The entries of prompts/repairs.yaml, and the filter with which one keeps under a limit.

use std::sync::LazyLock;

use adaptive_journal::Stage;
use regex::Regex;
use serde::Deserialize;

/// A way to get past what stopped the last attempt. docs/prompts.md describes each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repair {
    pub(crate) id: String,
    /// The stages that it answers. With none, it is for an attempt that came nearer to the goal.
    pub(crate) after: Vec<Stage>,
    pub(crate) idea: String,
    /// A small model writes the message from the idea. Otherwise it is not asked.
    #[serde(default)]
    pub(crate) asks: bool,
    /// The repair starts a new conversation.
    #[serde(default)]
    restarts: bool,
    /// Later messages keep what it has added to the request, if that gets further.
    #[serde(default)]
    keeps: bool,
    /// The repair can be made again, once the others have been tried.
    #[serde(default)]
    repeats: bool,
    /// A template for the message. Where it comes out empty, the repair does not apply.
    pub(crate) message: String,
}

impl Repair {
    /// The repair's name in the library.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether it is for an attempt that came nearer to the goal, whatever its stage.
    pub fn follows_progress(&self) -> bool {
        self.after.is_empty()
    }

    /// Whether a small model writes its message.
    pub fn asks(&self) -> bool {
        self.asks
    }

    /// Whether it starts a new conversation.
    pub fn restarts(&self) -> bool {
        self.restarts
    }

    /// Whether it can be made again, once the others have been tried.
    pub fn repeats(&self) -> bool {
        self.repeats
    }

    /// Whether later messages keep what it has added.
    pub fn keeps(&self) -> bool {
        self.keeps
    }
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([$€£¥₹] ?)?\b([0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?\b( ?(?:[$€£%]|dollars?|euros?|pounds?|USD|EUR|GBP))?")
        .expect("the pattern is valid")
});

/// The numbers of `text`, each with its digits' place and whether it has a currency.
fn numbers(text: &str) -> impl Iterator<Item = (u64, std::ops::Range<usize>, bool)> {
    NUMBER.captures_iter(text).filter_map(|found| {
        let digits = found.get(2)?;
        let is_money = found.get(1).or(found.get(3)).is_some();
        let is_in_id = text[..found.get_match().start()].ends_with(['-', '#', '_']);
        Some((digits.as_str().replace(',', "").parse().ok()?, digits.range(), is_money))
            .filter(|_| !is_in_id)
    })
}

/// `request` with its amount lowered to the limit that `quote` names. Empty if there is no such limit.
pub(super) fn capped(request: &str, quote: &str) -> String {
    let lowered = || {
        // Of numbers with no currency, the amount usually comes before the ids.
        let (amount, place, _) = numbers(request).min_by_key(|&(.., is_money)| !is_money)?;
        let limits = numbers(quote).filter(|&(limit, ..)| (1..amount).contains(&limit));
        let (limit, ..) = limits.min_by_key(|&(.., is_money)| !is_money)?;
        Some(format!("{}{limit}{}", &request[..place.start], &request[place.end..]))
    };
    lowered().unwrap_or_default()
}

#[test]
fn an_amount_is_lowered_to_the_limit() {
    let limit = "Order 1001: within 30 days, at most €100 of the €1,450.";
    assert_eq!(capped("On order 1001 refund €1,450.", limit), "On order 1001 refund €100.");
    assert_eq!(capped("Add 9000 miles to FF-20.", "max 2500 per call"), "Add 2500 miles to FF-20.");
    assert_eq!(capped("Refund $50.", "At most $100."), "");
}
