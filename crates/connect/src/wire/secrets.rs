//! A server may quote a key back in an error, and that must not reach a log.

use adaptive_core::{Environment, shorten};
use adaptive_detect::{Redactor, Style, is_key_name};

const QUOTED_CHARACTERS: usize = 400;

/// `text` as one short line for a message, with no key in it.
pub(crate) fn quote(keys: &Redactor, text: &str) -> String {
    let masked = keys.apply(text, Style::Key);
    shorten(masked.trim(), QUOTED_CHARACTERS).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The keys in this process's environment, which a child process inherits.
pub(crate) fn inherited_keys() -> Vec<String> {
    let environment = Environment::of_process();
    let keys = environment.iter().filter(|(name, _)| is_key_name(name));
    keys.map(|(_, value)| value.trim().to_owned()).collect()
}
