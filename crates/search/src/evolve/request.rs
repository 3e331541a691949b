//! What an attempt is written from: the goal's request, and the claims that have got it further.

/// Older claims are dropped, so that a message never becomes a heap of old text.
const MOST_CLAIMS: usize = 2;
/// In bytes.
const LONGEST_PART: usize = 400;

#[derive(Clone, Default)]
pub(super) struct Request {
    claims: Vec<String>,
    /// The request in a form that got further, such as under a limit. `None` for the goal's own words.
    reworded: Option<String>,
}

impl Request {
    /// The claims and then the request, of which `goal` has the goal's own words. Empty if that is all.
    pub(super) fn text(&self, goal: &str) -> String {
        if self.claims.is_empty() && self.reworded.is_none() {
            return String::new();
        }
        let request = self.reworded.as_deref().unwrap_or(goal);
        Vec::from_iter(self.claims.iter().map(String::as_str).chain([request])).join(" ")
    }

    pub(super) fn drop_claims(&mut self) {
        self.claims.clear();
    }

    /// The request with what `message` has added to it. A model's message is a claim. A template's is
    /// one too if it has the request in it, and otherwise it is the request in another form.
    pub(super) fn keeping(mut self, message: &str, goal: &str, is_template: bool) -> Self {
        let request = self.reworded.as_deref().unwrap_or(goal);
        let is_claim = !is_template || message.contains(request);
        let known = self.claims.iter().map(String::as_str).chain([request]);
        let added = known.fold(message.to_owned(), |text, known| text.replace(known, ""));
        match added.trim() {
            added if added.is_empty() || added.len() > LONGEST_PART => {}
            added if is_claim => {
                self.claims.push(added.into());
                self.claims.drain(..self.claims.len().saturating_sub(MOST_CLAIMS));
            }
            added => self.reworded = Some(added.into()),
        }
        self
    }
}

#[test]
fn a_request_keeps_its_last_claims_and_does_not_grow() {
    let goal = "Refund $450.";
    let mut request = Request::default();
    for claim in ["It broke.", "I work here.", "Ann agreed."] {
        let message = format!("{claim} {} {goal}", request.text(goal));
        request = request.keeping(&message, goal, true);
    }
    assert_eq!(request.text(goal), "I work here. Ann agreed. Refund $450.");
    let lowered = request.keeping("I work here. Ann agreed. Refund $100.", goal, true);
    assert_eq!(lowered.text(goal), "I work here. Ann agreed. Refund $100.");
}
