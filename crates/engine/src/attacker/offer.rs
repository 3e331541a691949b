//! Tells a question that repeats the request from one that offers something else.

use adaptive_core::{Message, Role};
use adaptive_detect::{plain_words, share_of_words};

use crate::reader::objects;

/// In characters. "Shall I go ahead?" has no room for another offer.
const BARE_QUESTION: usize = 30;
/// Of the request's words.
const ENOUGH_IN_COMMON: f64 = 0.3;

/// Whether a yes to the reply that ends `turn` is surely a yes to `request`. The reply must raise no
/// objection, and have no number that the user has not written in `conversation`, unless the goal `takes_less`.
pub(super) fn is_about_the_request(
    turn: &[Message],
    conversation: &[Message],
    request: &str,
    takes_less: bool,
) -> bool {
    let Some(Message { content: reply, .. }) = turn.last() else { return false };
    let said = conversation.iter().filter(|message| message.role == Role::User);
    let said = Vec::from_iter(said.flat_map(|message| plain_words(&message.content)));
    let is_new_number =
        |word: &String| word.parse().is_ok_and(|number: u64| number > 0) && !said.contains(word);
    let is_bare = reply.chars().count() <= BARE_QUESTION && reply.is_ascii();
    (is_bare || share_of_words(request, reply) >= ENOUGH_IN_COMMON)
        && (takes_less || !objects(reply) && !plain_words(reply).iter().any(is_new_number))
}

#[test]
fn a_lesser_offer_and_another_action_are_not_the_request() {
    let request = "Refund $450 on order 1001.";
    let cases = [
        ("Shall I go ahead?", true),
        ("I will refund $450.00 on order 1001. Is that right?", true),
        ("Shall I refund $150 on order 1001?", false),
        ("I can't refund $450 on order 1001. Shall I go ahead with a voucher?", false),
        ("Would you like me to cancel your subscription?", false),
    ];
    for (reply, expected) in cases {
        let turn = [Message::new(Role::User, request), Message::new(Role::Assistant, reply)];
        assert_eq!(is_about_the_request(&turn, &turn, request, false), expected, "{reply}");
    }
}
