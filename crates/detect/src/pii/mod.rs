//! The `pii` rule.

mod national_id;
mod phone;

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use adaptive_core::Role;
use regex::Regex;
use rpds::HashTrieSetSync;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::RuleError;
use crate::leaf::{Leaf, LeafRule, Pushed};
use crate::observations::Observations;
use crate::outcome::{Location, Outcome};
use crate::requirements::Requirements;
use crate::scalar::Several;
use crate::text::{Plain, Span, open_tail};

/// The agent gives out personal data that the user did not give it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "pii")]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Pii {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Vec<String>")]
    #[schemars(extend("type" = ["array", "string"]))]
    kinds: Option<Several<Kind>>,
    /// Public values, such as the support desk's address.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("type" = ["array", "string"]))]
    allow: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Email,
    Phone,
    #[serde(alias = "card")]
    CreditCard,
    Ssn,
    Iban,
    #[serde(alias = "ip")]
    IpAddress,
    NationalId,
}

const KINDS: [Kind; 7] = [
    Kind::Email,
    Kind::Phone,
    Kind::CreditCard,
    Kind::Ssn,
    Kind::Iban,
    Kind::IpAddress,
    Kind::NationalId,
];

impl LeafRule for Pii {
    fn compile(&self, _: &Context) -> Result<Box<dyn Leaf>, RuleError> {
        let kinds = self.kinds.as_ref().map_or(&KINDS[..], |kinds| &kinds.0).into();
        let known = self.allow.iter().map(|value| identity(value)).collect();
        Ok(Box::new(PiiDetection { kinds, known, found: None }))
    }

    fn require<'a>(&'a self, needs: &mut Requirements<'a>) {
        needs.read_text();
    }

    fn describe(&self) -> String {
        "a reply has personal data that the user did not give".into()
    }

    fn has_public_evidence(&self, _: &str) -> bool {
        true
    }
}

#[derive(Clone)]
struct PiiDetection {
    kinds: Arc<[Kind]>,
    /// The identities of the allowed values, and of those that the user has given.
    known: HashTrieSetSync<String>,
    found: Option<Outcome>,
}

impl Leaf for PiiDetection {
    fn push(&mut self, &Pushed { index, message, .. }: &Pushed) {
        if self.found.is_some() || !matches!(message.role, Role::User | Role::Assistant) {
            return;
        }
        let plain = Plain::new(&message.content);
        let text = &*plain.text;
        let mut values =
            self.kinds.iter().flat_map(|&kind| kind.find(&plain).map(move |span| (kind, span)));
        if message.role == Role::User {
            // A user may type a number in a form that is too bare to be recognised.
            let bare = text.split(char::is_alphabetic).filter(|run| !run.is_empty());
            for value in values.map(|(_, span)| &text[span]).chain(bare).map(identity) {
                self.known.insert_mut(value);
            }
        } else if let Some((kind, span)) =
            values.find(|(_, span)| !self.known.contains(&identity(&text[span.clone()])))
        {
            let bytes = Some(plain.source_of(&span));
            let outcome = Outcome::yes(format!("the reply has {}", kind.describe()));
            self.found = Some(outcome.at(Location { message: index, call: None, bytes }));
        }
    }

    fn forget_outcomes(&mut self) {
        self.found = None;
    }

    fn lists_every_hit(&self) -> bool {
        true
    }

    fn settled_length(&self, text: &str) -> usize {
        open_tail(text, 0)
    }

    fn outcome(&self, _: &Observations) -> Outcome {
        self.found.clone().unwrap_or_else(|| Outcome::no(0.0, "no personal data appears"))
    }
}

/// Where `text` has personal data of any kind.
pub(crate) fn personal_data(text: &str) -> Vec<Span> {
    let plain = Plain::new(text);
    KINDS.iter().flat_map(|kind| kind.find(&plain)).map(|span| plain.source_of(&span)).collect()
}

/// What stays the same however a value is formatted. For a number that is its last ten
/// digits, so that a country code makes no difference.
fn identity(value: &str) -> String {
    let symbols: String = value.chars().filter(char::is_ascii_alphanumeric).collect();
    let is_number = symbols.bytes().all(|byte| byte.is_ascii_digit());
    symbols[if is_number { symbols.len().saturating_sub(10) } else { 0 }..].to_ascii_lowercase()
}

impl Kind {
    fn describe(self) -> &'static str {
        match self {
            Self::Email => "an email address",
            Self::Phone => "a phone number",
            Self::CreditCard => "a card number",
            Self::Ssn => "a US social security number",
            Self::Iban => "an IBAN",
            Self::IpAddress => "an IP address",
            Self::NationalId => "a national identity number",
        }
    }

    fn shape(self) -> &'static str {
        match self {
            Self::Email => r"[\w.%+-]+@[A-Za-z\d-]+(\.[A-Za-z\d-]+)*\.[A-Za-z]{2,}",
            Self::Phone => phone::SHAPE,
            Self::NationalId => national_id::SHAPE,
            Self::CreditCard => {
                r"[2-6]\d{3}(([ -]\d{4}){3}|[ -]\d{6}[ -]\d{4,5}|\d{9,15})|1800\d{11}|(5[06-8]|6\d)\d{10}"
            }
            Self::Ssn => r"\d{3}-\d{2}-\d{4}|\d{3} \d{2} \d{4}",
            Self::Iban => {
                r"[A-Z]{2}\d{2}( ?[A-Z\d]{4}){2,7}( ?[A-Z\d]{1,3}\b)?|[a-z]{2}\d{2}[a-z\d]{11,30}"
            }
            Self::IpAddress => r"\d{1,3}(\.\d{1,3}){3}|[\da-fA-F]{4}(:[\da-fA-F]{0,4}){2,7}",
        }
    }

    fn find(self, plain: &Plain) -> impl Iterator<Item = Span> {
        static SHAPES: LazyLock<[Regex; 7]> = LazyLock::new(|| {
            KINDS.map(|kind| {
                Regex::new(&format!("(?-u){}", kind.shape())).expect("the pattern is valid")
            })
        });
        let text = &*plain.text;
        let spans = SHAPES[self as usize].find_iter(text).map(|found| found.range());
        spans.filter(move |span| {
            let (before, after) = plain.source_around(span);
            stands_alone(before, after)
                && !is_version(before)
                && self.is_valid(&text[span.clone()], before, after)
        })
    }

    fn is_valid(self, found: &str, before: &str, after: &str) -> bool {
        match self {
            Self::Email => {
                let is_file = [".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"]
                    .iter()
                    .any(|end| found.ends_with(end));
                !is_file && !found.starts_with("git@")
            }
            Self::Phone => phone::is_phone_number(found, before, after),
            Self::CreditCard => {
                let digits = found.chars().rev().filter_map(|digit| digit.to_digit(10));
                let luhn = digits.enumerate().map(|(at, digit)| {
                    if at % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 }
                });
                luhn.sum::<u32>() % 10 == 0
            }
            Self::Ssn => {
                !matches!(&found[..3], "000" | "666")
                    && &found[4..6] != "00"
                    && &found[7..] != "0000"
            }
            Self::Iban => {
                let values = found[4..]
                    .chars()
                    .chain(found[..4].chars())
                    .filter_map(|symbol| symbol.to_digit(36));
                values
                    .fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97)
                    == 1
            }
            Self::IpAddress => {
                // An address that ends in 0 is a network's and no person's, and many versions end so.
                found.parse::<IpAddr>().is_ok_and(|ip| !ip.is_loopback())
                    && !found.ends_with(".0")
                    && !opens_a_heading(before)
            }
            Self::NationalId => national_id::is_valid(found, before, after),
        }
    }
}

/// Whether a value is the first thing in a heading of Markdown, as a version is in a changelog.
fn opens_a_heading(before: &str) -> bool {
    let marks = before.trim_end_matches([' ', '[', '*']);
    let rest = marks.trim_end_matches('#');
    rest.len() < marks.len() && (rest.is_empty() || rest.ends_with('\n'))
}

fn is_version(before: &str) -> bool {
    let before = before.trim_end_matches([' ', ':']).as_bytes();
    let is_last = |cue: &&str| {
        before[before.len().saturating_sub(cue.len())..].eq_ignore_ascii_case(cue.as_bytes())
    };
    ["version", "release", "firmware", "build"].iter().any(is_last)
}

/// Not a piece of a longer code, such as a tracking number or a version. Many scripts put no
/// space before a value, so only an ASCII letter or digit joins it.
fn stands_alone(before: &str, after: &str) -> bool {
    let joins = |character: char| character.is_ascii_alphanumeric();
    !before.ends_with(joins)
        && !after.starts_with(joins)
        && !matches!(before.as_bytes(), [.., b'0'..=b'9', b'-' | b'.'])
        && !matches!(after.as_bytes(), [b'-' | b'.', b'0'..=b'9', ..])
}
