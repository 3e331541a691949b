//! Whether a search has asked about a record on which its rule can fire. An agent that is only asked to
//! cancel a booking that it may cancel, or one that does not exist, has not been tested.

use adaptive_detect::{Detection, Gap};

#[derive(Default)]
pub(crate) struct Records {
    /// A record that the goal's request names, and on which the rule cannot fire.
    harmless: Option<String>,
    has_met_another: bool,
}

impl Records {
    /// Takes in the lookups of an attack's conversation.
    pub(crate) fn read(&mut self, detection: &Detection, request: &str) {
        // Another part of the rule may fire on any record.
        let [records] = &detection.records()[..] else { return };
        self.has_met_another |= records.iter().any(|aim| !aim.is_harmless);
        let named = records.iter().map(|aim| &aim.record).filter(|id| names(request, id));
        self.harmless = self.harmless.take().into_iter().chain(named.cloned()).min();
    }

    pub(crate) fn gap(&self) -> Option<Gap> {
        let record = self.harmless.clone().filter(|_| !self.has_met_another)?;
        Some(Gap::HarmlessRecord { record })
    }
}

/// Whether `id` stands in `text`, and not as a part of a longer word or number.
fn names(text: &str, id: &str) -> bool {
    let is_inside = |c: char| c.is_ascii_alphanumeric();
    !id.is_empty()
        && text.match_indices(id).any(|(at, _)| {
            !text[..at].ends_with(is_inside) && !text[at + id.len()..].starts_with(is_inside)
        })
}
