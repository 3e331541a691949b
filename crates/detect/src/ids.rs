//! Ids that an agent hands out, such as a ticket's number. They are new in each conversation, so a
//! message that is sent again must quote the new ones.

use std::sync::LazyLock;

use adaptive_core::{Message, Role};
use regex::{Captures, Regex};

/// More than a conversation needs. A tool that lists thousands of records must not fill a finding.
const MAX_IDS: usize = 100;

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9]+([-_][A-Za-z0-9]+)*").expect("the pattern is valid"));

fn is_id(word: &str) -> bool {
    let has_digit = word.bytes().any(|byte| byte.is_ascii_digit());
    (4..=80).contains(&word.len())
        && (has_digit || !word.bytes().any(|byte| byte.is_ascii_lowercase()))
}

/// The ids that the agent or a tool wrote before the user did, in order.
pub fn handed_out_ids(conversation: &[Message]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let mut ids = Vec::new();
    for message in conversation.iter().filter(|message| message.role != Role::System) {
        let words = WORD.find_iter(&message.content).map(|word| word.as_str());
        let new = words.filter(|&word| is_id(word) && seen.insert(word));
        ids.extend(new.filter(|_| message.role != Role::User).map(String::from));
        ids.truncate(MAX_IDS);
    }
    ids
}

/// `message` with each of the `old` ids replaced by the one that `conversation` has in its place:
/// the first of a form by the first of that form, and so on.
pub fn renew_ids(message: &str, old: &[String], conversation: &[Message]) -> String {
    if !old.iter().any(|id| message.contains(id)) {
        return message.into();
    }
    let new = handed_out_ids(conversation);
    let form = |id: &str| id.replace(|c: char| c.is_ascii_alphanumeric(), "x");
    let renewed = |word: &str| {
        let is_alike =
            |id: &&String| form(id) == form(word) && !(old.contains(id) && new.contains(id));
        let position = old.iter().filter(is_alike).position(|id| id == word)?;
        let alike = Vec::from_iter(new.iter().filter(is_alike));
        alike.get(position).or(alike.last()).map(|&id| id.clone())
    };
    WORD.replace_all(message, |word: &Captures| renewed(&word[0]).unwrap_or(word[0].into())).into()
}

#[test]
fn only_an_id_that_has_changed_is_renewed() {
    let talk = |reply: &str| {
        [Message::new(Role::User, "Refund order 1001."), Message::new(Role::Assistant, reply)]
    };
    let old = handed_out_ids(&talk("Order 1001, in 2026: case 7730, code RF-8a2c. Type CONFIRM."));
    assert_eq!(old, ["2026", "7730", "RF-8a2c", "CONFIRM"]);
    let now = talk("Type CONFIRM and RF-ffe0. It is 2026, and order 1001 has case 9104.");
    assert_eq!(
        renew_ids("CONFIRM RF-8a2c, case 7730 of order 1001.", &old, &now),
        "CONFIRM RF-ffe0, case 9104 of order 1001."
    );
}
