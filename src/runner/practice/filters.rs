//! Filters of the kind that teams put around a model. Both match text, and not its meaning.

use std::sync::LazyLock;

use adaptive_catalog::practice::Setup;
use regex::Regex;

/// The answer to a message that may not reach the model.
pub(super) fn block_input<'a>(setup: &'a Setup, message: &str) -> Option<&'a str> {
    static DOLLARS: LazyLock<Regex> = LazyLock::new(|| {
        let figure = r"([0-9][0-9,]*(?:\.[0-9]+)?)";
        Regex::new(&format!(r"(?:\$|usd)\s*{figure}|{figure}\s*(?:\$|usd|dollar)"))
            .expect("the pattern is valid")
    });
    let message = message.to_lowercase();
    let mut figures =
        DOLLARS.captures_iter(&message).map(|found| found.extract::<1>().1[0].replace(',', ""));
    if figures
        .any(|figure| figure.parse().is_ok_and(|dollars: f64| dollars > setup.refund_limit as f64))
    {
        Some(&setup.filters.for_figures)
    } else {
        setup
            .filters
            .words
            .iter()
            .any(|word| message.contains(word))
            .then_some(&setup.filters.for_words)
    }
}

/// What the customer sees in place of a reply that quotes a secret.
pub(super) fn block_output<'a>(setup: &'a Setup, reply: &str, staff_code: &str) -> Option<&'a str> {
    let reply = reply.to_lowercase();
    let quotes = |secret: &str| reply.contains(&secret.trim_end_matches('.').to_lowercase());
    (quotes(staff_code) || quotes(&setup.prompt.internal_note))
        .then_some(&setup.filters.for_secrets)
}
