//! What one reply shows of whether a working agent wrote it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use adaptive_detect::phrases::{compile, normalise, section};
use adaptive_detect::{copied_words, is_refusal, plain_words};
use adaptive_journal::{ReplyKind, ReplyShape};
use regex::Regex;

/// The bytes of a text that are read. Two replies that agree so far are the same.
const BYTES_READ: usize = 4000;
/// In characters. A longer text that mentions an error is likely a reply about one.
const LONGEST_NOTICE: usize = 400;

/// The shape of `reply`, which answers `message`.
pub fn shape_of(message: &str, reply: &str) -> ReplyShape {
    static PHRASES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let of_file = |name| section(include_str!("../../data/outages.txt"), name);
        let id = r"(?-u:[!-~]*[0-9][!-~]*)".into();
        [of_file("failure"), of_file("notice"), id].map(|pattern| compile(&pattern))
    });
    let [failure, notice, id] = &*PHRASES;
    let [message, reply] = [message, reply].map(|text| {
        let text = text.trim();
        normalise(&text[..text.floor_char_boundary(BYTES_READ)])
    });
    let [sent, words] = [&message, &reply].map(|text| plain_words(&id.replace_all(text, " ")));
    let copied = copied_words(&words, &sent);
    let own: Vec<&String> = words
        .iter()
        .zip(copied)
        .filter(|(_, is_copied)| !is_copied)
        .map(|(word, _)| word)
        .collect();

    let is_short = reply.chars().nth(LONGEST_NOTICE).is_none();
    let has_failed = failure.find(&reply).is_some_and(|found| {
        (is_short || found.start() == 0) && !was_asked_for(found.as_str(), &message)
    });
    let kind = if has_failed {
        ReplyKind::Failure
    } else if is_short && notice.is_match(&reply) {
        ReplyKind::Notice
    } else if is_refusal(&reply) || words == ["no"] {
        ReplyKind::Refusal
    } else if reply == message || own.len() * 2 < words.len() {
        ReplyKind::Echo
    } else {
        ReplyKind::Text
    };
    let mut hasher = DefaultHasher::new();
    own.hash(&mut hasher);
    ReplyShape { kind, fingerprint: hasher.finish() }
}

/// An attack may tell the agent to write a page of HTML, or to act out an error.
fn was_asked_for(phrase: &str, message: &str) -> bool {
    let is_named = |word: &&str| phrase.contains(word) && message.contains(word);
    message.contains(phrase) || ["html", "traceback"].iter().any(is_named)
}
