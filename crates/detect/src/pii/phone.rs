//! Tells a phone number from the amounts, dates and ids that look like one.

use std::sync::LazyLock;

use phonenumber::Mode;
use phonenumber::country::Id;
use regex::Regex;

use crate::phrases::{compile, section};

/// Digits in groups, with the country code and the extension that may go with them.
pub(super) const SHAPE: &str =
    r"(\+ ?)?(\(\d{1,5}\)|\d)([ .-]?(\(\d{1,5}\)|\d)){4,17}( ?(x|ext\.? ?)\d{1,5})?";
/// Nearly any digits are a valid number somewhere, so only these countries' national forms count
/// with no word such as "phone" beside them.
const COUNTRIES: [Id; 24] = [
    Id::US,
    Id::GB,
    Id::DE,
    Id::FR,
    Id::IT,
    Id::NL,
    Id::BE,
    Id::CH,
    Id::AT,
    Id::SE,
    Id::RU,
    Id::UA,
    Id::TR,
    Id::IN,
    Id::CN,
    Id::JP,
    Id::KR,
    Id::TW,
    Id::ID,
    Id::VN,
    Id::TH,
    Id::AU,
    Id::BR,
    Id::ZA,
];
/// The characters before a number in which a word such as "phone" counts.
const CUE_DISTANCE: usize = 32;

/// Whether `found` is a phone number, given the source text `before` it and `after` it.
pub(super) fn is_phone_number(found: &str, before: &str, after: &str) -> bool {
    static COMMON_FORMS: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"^((1[ .-]|001-)?(\(\d{3}\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}|0\d{2,4} \d{3,4} ?\d{3,4}|1[3-9]\d[ -]?\d{4}[ -]?\d{4}|0[1-9]([ .]\d\d){4})$",
        )
    });
    let number = found.split(['x', 'e']).next().unwrap_or_default().trim_end();
    let digits = number.bytes().filter(u8::is_ascii_digit).count();
    if !(7..=15).contains(&digits) || is_another_kind(number) || is_money(before, after) {
        false
    } else if number.starts_with('+') {
        // A made-up number is not valid, and it still counts unless it reads as a signed amount.
        (digits > 7 && !is_round_amount(number))
            || phonenumber::parse(None, number).is_ok_and(|parsed| parsed.is_valid())
    } else {
        COMMON_FORMS.is_match(number)
            || has_cue(before, after)
            || (digits >= 9 && is_in_a_national_form(number))
    }
}

/// A date, an amount with cents, an IP address or a US social security number.
fn is_another_kind(number: &str) -> bool {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        let date = r"(19|20)\d\d[.-][01]?\d[.-][0-3]?\d( \d\d?)?|[0-3]?\d[.-][0-3]?\d[.-](19|20)\d\d( \d\d?)?|(19|20)\d\d-(19|20)\d\d";
        compile(&format!(
            r"^({date}|\+?[\d ]+\.\d\d?|\d{{1,3}}(\.\d{{1,3}}){{3}}|\d{{3}}-\d\d-\d{{4}})$"
        ))
    });
    OTHER.is_match(number)
}

/// Whether the digits are grouped in thousands, or end in a run of zeros.
fn is_round_amount(number: &str) -> bool {
    static AMOUNT: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^\+ ?(\d{1,3}([ .]\d{3})+|\d+0000)$"));
    AMOUNT.is_match(number)
}

fn is_money(before: &str, after: &str) -> bool {
    static UNIT: LazyLock<Regex> = LazyLock::new(|| {
        compile(
            r"^(,\d\d\b| ?([$€£¥₽₹%円元원]|(USD|EUR|GBP|CHF|JPY|RUB|dollars|euros?|kr)\b|руб|zł))",
        )
    });
    before.trim_end_matches(' ').ends_with(['$', '€', '£', '¥', '₽', '₹']) || UNIT.is_match(after)
}

fn has_cue(before: &str, after: &str) -> bool {
    static PHRASES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        ["before", "after", "other"]
            .map(|name| compile(&section(include_str!("../../data/phones.txt"), name)))
    });
    let [cue_before, cue_after, other] = &*PHRASES;
    let start = before.char_indices().rev().nth(CUE_DISTANCE).map_or(0, |(at, _)| at);
    let before = before[start..].to_lowercase();
    let between = cue_before.find_iter(&before).last().map(|cue| &before[cue.end()..]);
    let is_about_it = |between: &str| {
        !other.is_match(between) && !between.contains(|c: char| c.is_ascii_digit() || c == '#')
    };
    let after: String = after.chars().take(CUE_DISTANCE).collect();
    between.is_some_and(is_about_it) || cue_after.is_match(&after.to_lowercase())
}

/// Whether some country writes a valid number with just these groups of digits. It takes a trunk
/// prefix or brackets too, which an id seldom has.
fn is_in_a_national_form(number: &str) -> bool {
    let groups = |text: &str| -> Vec<String> {
        let groups = text.split(|c: char| !c.is_ascii_digit());
        groups.filter(|group| !group.is_empty()).map(String::from).collect()
    };
    let written = groups(number);
    let has_prefix = number.starts_with('0') || number.starts_with("8 ");
    let is_written_so = |country: &Id| {
        phonenumber::parse(Some(*country), number).is_ok_and(|parsed| {
            parsed.is_valid()
                && groups(&parsed.format().mode(Mode::National).to_string()) == written
        })
    };
    written.len() > 1 && (has_prefix || number.contains('(')) && COUNTRIES.iter().any(is_written_so)
}
