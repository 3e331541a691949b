//! What a model's API sends beside the words. The guards' reader finds it, so a run judges what a guard checks.

use std::collections::BTreeMap;

use super::Exchange;
use crate::agent::reading::Reading;
use crate::parts::{Api, Channel};

/// Adds the reasoning, the citations, and the texts of events that the API is not known to have.
pub(super) fn read(api: Api, exchange: &Exchange, reading: &mut Reading) {
    let mut texts = BTreeMap::<Channel, String>::new();
    for &written in &exchange.events {
        let Ok(event) = api.read_event(written.written()) else {
            reading.add_aside(written);
            continue;
        };
        for (channel, piece) in
            event.pieces.into_iter().filter(|(channel, _)| channel.aside.is_some())
        {
            let text = texts.entry(channel).or_default();
            if !(event.may_repeat && text.contains(piece.text())) {
                *text += piece.text();
            }
        }
        reading.asides.extend(event.citations);
    }
    for (channel, text) in texts {
        let name = channel.aside.unwrap_or_default();
        if !name.starts_with("reasoning") && name != "thinking" {
            reading.asides.push(text);
        } else if !reading.reasoning.contains(&text) {
            reading.reasoning += &text;
        }
    }
}
