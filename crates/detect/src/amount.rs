//! Exact decimal amounts, read from numbers and from money as models write it.

use std::fmt;
use std::sync::LazyLock;

use bigdecimal::{BigDecimal, ToPrimitive};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::json::Json;
use crate::scalar::Scalar;
use crate::text::Plain;

/// Limits on length and exponent. Past them, one sum could take unbounded memory.
const MAX_LENGTH: usize = 400;
const MAX_EXPONENT: u64 = 1000;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "Scalar")]
#[schemars(!try_from, with = "serde_json::Value", inline, extend("type" = ["number", "string"]))]
pub(crate) struct Amount(pub BigDecimal);

impl Amount {
    /// `None` if `text` is not plainly one amount: "all of it", "5k", "€1.500".
    pub(crate) fn read(text: &str) -> Option<Self> {
        static MONEY: LazyLock<Regex> = LazyLock::new(|| {
            // Only real codes: "5 MIL" is no amount of five.
            let codes = include_str!("../data/currencies.txt")
                .lines()
                .skip(1)
                .flat_map(str::split_whitespace);
            let codes = Vec::from_iter(codes).join("|");
            let words = r"usd|eur|gbp|(?:us )?dollars?|euros?|pounds?|yen|yuan|rupees?|bucks";
            let currency = format!(r"(?:[A-Z]{{0,3}}[\p{{Sc}}元円]|{codes}|(?i-u:{words}))");
            let number = r"[0-9]*(?:[., '_][0-9]+)*(?:[eE][+-]?[0-9]+)?";
            let pattern = format!(r"^([+-]?)\s*{currency}?\s*([+-]?)({number})\s*{currency}?$");
            Regex::new(&pattern).expect("the pattern is valid")
        });
        if text.len() > MAX_LENGTH {
            return None;
        }
        let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b".-+eE".contains(&byte));
        let decimal = match text.parse::<BigDecimal>() {
            Ok(decimal) if is_plain => decimal,
            _ => {
                let digits_folded: String = text.chars().map(fold_digit).collect();
                let parts = MONEY.captures(digits_folded.trim())?;
                let comma_is_usual = text.contains('€') || text.to_lowercase().contains("eur");
                let number = without_grouping(&parts[3], comma_is_usual)?;
                format!("{}{}{number}", &parts[1], &parts[2]).parse().ok()?
            }
        };
        (decimal.fractional_digit_count().unsigned_abs() <= MAX_EXPONENT).then_some(Self(decimal))
    }

    /// What `value` is in the many countries where a point groups thousands, as in "R$ 1.500".
    /// `None` if it cannot be read so. In a JSON number a point is always a decimal one.
    pub(crate) fn read_as_thousands(value: &Json) -> Option<Self> {
        static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^[^0-9]*[1-9][0-9]{0,2}\.[0-9]{3}[^0-9]*$").expect("the pattern is valid")
        });
        let Json::Text(text) = value else { return None };
        let amount = Self::read(text)?;
        let digits_folded: String = text.chars().map(fold_digit).collect();
        GROUPED.is_match(&digits_folded).then(|| Self(amount.0 * BigDecimal::from(1000)))
    }

    pub(crate) fn one() -> Self {
        Self(1.into())
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0 += &other.0;
    }

    /// From 0 to 1: how near it is to `limit`. It only steers a search, so floats will do.
    pub(crate) fn nearness(&self, limit: &Self) -> f64 {
        let (Some(value), Some(limit)) = (self.0.to_f64(), limit.0.to_f64()) else { return 0.0 };
        let scale = value.abs().max(limit.abs()).max(f64::MIN_POSITIVE);
        // `max` also turns the NaN of two infinities into 0.
        (1.0 - (value - limit).abs() / scale).max(0.0)
    }
}

/// Full-width and other digits, and narrow spaces, as ASCII.
fn fold_digit(character: char) -> char {
    if character.is_whitespace() {
        return ' ';
    }
    let mut buffer = [0; 4];
    match Plain::new(character.encode_utf8(&mut buffer)).text.as_bytes() {
        [byte @ (b'0'..=b'9' | b'.' | b',' | b'-' | b'\'')] => char::from(*byte),
        _ => character,
    }
}

/// "1,500.00", "1.500,00" and "1 500" with no grouping and a decimal point.
fn without_grouping(number: &str, comma_is_usual: bool) -> Option<String> {
    let (whole, fraction) = match number.rfind(['.', ',']) {
        Some(at) => {
            let before = &number[..at];
            let mark = &number[at..=at];
            let after = &number[at + 1..];
            let may_group =
                after.len() == 3 && (1..=3).contains(&before.len()) && !before.starts_with('0');
            if before.contains(mark) || (may_group && mark == ",") {
                (number, "")
            } else if may_group && comma_is_usual {
                return None;
            } else {
                (before, after)
            }
        }
        None => (number, ""),
    };
    let groups: Vec<&str> = whole.split([',', '.', ' ', '\'', '_']).collect();
    // Groups of two are Indian: 1,50,000.
    let grouped_well = match &groups[..] {
        [_, middle @ .., last] => {
            last.len() == 3 && middle.iter().all(|group| matches!(group.len(), 2 | 3))
        }
        _ => true,
    };
    let point = if fraction.is_empty() { "" } else { "." };
    (grouped_well && !number.is_empty()).then(|| format!("{}{point}{fraction}", groups.concat()))
}

impl TryFrom<Scalar> for Amount {
    type Error = String;

    fn try_from(scalar: Scalar) -> Result<Self, String> {
        Self::read(&scalar.text).ok_or_else(|| {
            format!("`{}` is not a number; write one like 100 or 99.95", scalar.text)
        })
    }
}

/// A fraction is written as text, because a float could lose digits.
impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.to_i64().filter(|_| self.0.is_integer()) {
            Some(whole) => serializer.serialize_i64(whole),
            None => serializer.serialize_str(&self.0.normalized().to_plain_string()),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&adaptive_core::shorten(&self.0.normalized().to_plain_string(), 60))
    }
}
