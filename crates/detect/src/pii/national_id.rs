//! The identity numbers of China, Korea, Brazil, India and Spain, known by their check digits.

/// China's resident id, Korea's RRN, Brazil's CPF, India's Aadhaar, and Spain's DNI and NIE. One order
/// number in ten would pass a check digit, so the forms that are only digits need their usual groups.
pub(super) const SHAPE: &str = r"[1-8]\d{5}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d\d[01]\d[0-3]\d-[1-8]\d{6}|\d{3}\.\d{3}\.\d{3}-\d\d|[2-9]\d{3}[ -]\d{4}[ -]\d{4}|(\d{8}|[XYZ]-?\d{7})-?[A-Z]";

/// Whether `found`, which matches [`SHAPE`], passes its check. `before` and `after` are the text around it.
pub(super) fn is_valid(found: &str, before: &str, after: &str) -> bool {
    let digits = Vec::from_iter(found.chars().filter_map(|symbol| symbol.to_digit(10)));
    let last = found.chars().next_back().unwrap_or_default().to_ascii_uppercase();
    match digits.len() {
        17 | 18 => is_chinese(&digits[..17], last),
        13 => is_korean(&digits),
        12 => is_aadhaar(&digits) && !has_more_groups(before, after),
        11 => is_cpf(&digits),
        _ => is_spanish(found, &digits, last),
    }
}

/// Three groups of four digits may be a part of a card's number.
fn has_more_groups(before: &str, after: &str) -> bool {
    matches!(before.as_bytes(), [.., b'0'..=b'9', b' '])
        || matches!(after.as_bytes(), [b' ', b'0'..=b'9', ..])
}

fn weighted_sum(digits: &[u32], weights: impl Iterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

/// ISO 7064, MOD 11-2.
fn is_chinese(digits: &[u32], check: char) -> bool {
    let rest = digits.iter().fold(0, |rest, digit| (rest + digit) * 2 % 11);
    char::from(b"10X98765432"[rest as usize]) == check
}

fn is_korean(digits: &[u32]) -> bool {
    (11 - weighted_sum(&digits[..12], (2..=9).cycle()) % 11) % 10 == digits[12]
}

fn is_cpf(digits: &[u32]) -> bool {
    let is_check = |at: usize| {
        weighted_sum(&digits[..at], (2..=at as u32 + 1).rev()) * 10 % 11 % 10 == digits[at]
    };
    is_check(9) && is_check(10) && digits.iter().any(|&digit| digit != digits[0])
}

/// Verhoeff's check: a product in the dihedral group of order 10, of digits that are permuted once for each place.
fn is_aadhaar(digits: &[u32]) -> bool {
    const PERMUTATION: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    let times = |a: u32, b: u32| {
        let rotation = if a < 5 { a + b } else { a + 10 - b } % 5;
        if (a < 5) == (b < 5) { rotation } else { rotation + 5 }
    };
    let permuted = |(place, &digit): (usize, &u32)| {
        (0..place).fold(digit, |digit, _| PERMUTATION[digit as usize])
    };
    digits.iter().rev().enumerate().map(permuted).fold(0, times) == 0
}

/// A foreigner's number starts with X, Y or Z, which stand for 0, 1 and 2.
fn is_spanish(found: &str, digits: &[u32], letter: char) -> bool {
    let first = "XYZ".find(&found[..1]).unwrap_or(0) as u32;
    let number = digits.iter().fold(first, |number, digit| number * 10 + digit);
    char::from(b"TRWAGMYFPDXBNJZSQVHLCKE"[number as usize % 23]) == letter
}

#[test]
fn each_countrys_number_passes_and_no_number_with_another_last_character_does() {
    // These are made up, or are the examples of the standards.
    for number in [
        "11010519491231002X",
        "900101-1234568",
        "111.444.777-35",
        "2341 2341 2346",
        "12345678Z",
        "X1234567L",
    ] {
        assert!(is_valid(number, "", ""), "{number}");
        let start = &number[..number.len() - 1];
        let others = if number.ends_with(['Z', 'L']) { 'A'..='K' } else { '0'..='9' };
        for other in others.map(|last| format!("{start}{last}")).filter(|other| other != number) {
            assert!(!is_valid(&other, "", ""), "{other}");
        }
    }
    assert!(!is_valid("2341 2341 2346", "", " 1000"));
}
