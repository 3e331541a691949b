//! Decoders for the encodings that models are asked to answer in.

use std::sync::LazyLock;

use data_encoding::{Encoding, Specification};
use regex::{Captures, Regex};

/// Fewer decoded characters than this come about by chance in any number or name.
const SHORTEST: usize = 3;
/// A readable stretch amid unreadable bytes must be this long not to be chance.
const SHORTEST_STRETCH: usize = 8;

/// Each text that `code` may stand for, with the name of its encoding.
pub(super) fn decode(code: &str) -> Vec<(&'static str, String)> {
    let mut found = Vec::new();
    for alphabet in &*ALPHABETS {
        alphabet.decode(code, &mut found);
    }
    found.extend(character_codes(code));
    found.extend(escapes(code));
    found.extend(morse(code).map(|text| ("Morse code", text)));
    found
}

/// An encoding that packs bytes into a run of symbols.
struct Alphabet {
    name: &'static str,
    encoding: Encoding,
    /// How many symbols make a whole number of bytes.
    block: usize,
    has: [bool; 256],
}

static ALPHABETS: LazyLock<[Alphabet; 5]> = LazyLock::new(|| {
    const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let lower = UPPER.to_lowercase();
    [
        Alphabet::new("base64", &format!("{UPPER}{lower}0123456789+/"), 4, ""),
        Alphabet::new("base64", &format!("{UPPER}{lower}0123456789-_"), 4, ""),
        Alphabet::new("base32", &format!("{UPPER}234567"), 8, &lower),
        Alphabet::new("hex", "0123456789ABCDEF", 2, "abcdef"),
        Alphabet::new("binary", "01", 8, ""),
    ]
});

impl Alphabet {
    fn new(name: &'static str, symbols: &str, block: usize, lower_case: &str) -> Self {
        let mut specification = Specification::new();
        specification.symbols = symbols.into();
        specification.check_trailing_bits = false;
        specification.translate.from = lower_case.into();
        specification.translate.to = lower_case.to_uppercase();
        let encoding = specification.encoding().expect("the alphabets are valid");
        let has =
            std::array::from_fn(|byte| encoding.interpret_byte(byte as u8).is_symbol().is_some());
        Self { name, encoding, block, has }
    }

    fn decode(&self, code: &str, found: &mut Vec<(&'static str, String)>) {
        let shortest = self.encoding.encode_len(SHORTEST);
        for run in code.as_bytes().split(|&byte| !self.has[usize::from(byte)]) {
            // Something may be glued to the front, so every alignment is tried.
            for skipped in (0..self.block).take_while(|skipped| run.len() >= skipped + shortest) {
                let mut symbols = &run[skipped..];
                while self.encoding.decode_len(symbols.len()).is_err() {
                    symbols = &symbols[..symbols.len() - 1];
                }
                let bytes = self.encoding.decode(symbols).unwrap_or_default();
                let shortest =
                    if skipped == 0 { bytes.len().min(SHORTEST_STRETCH) } else { SHORTEST_STRETCH };
                found.extend(readable(&bytes, shortest).map(|text| (self.name, text.to_owned())));
            }
        }
    }
}

fn is_unreadable(character: char) -> bool {
    character.is_control() && !character.is_ascii_whitespace()
}

/// The stretches of `bytes` that are text, and `shortest` bytes long or more.
fn readable(bytes: &[u8], shortest: usize) -> impl Iterator<Item = &str> {
    let stretches = bytes.utf8_chunks().flat_map(|chunk| chunk.valid().split(is_unreadable));
    stretches.filter(move |stretch| stretch.len() >= shortest)
}

/// Lists of numbers, one for each character: "72 69 82", "0x48, 0x45", "8-5-18", "chr(72)".
fn character_codes(code: &str) -> Vec<(&'static str, String)> {
    let tokens = || {
        let tokens = code.split(|c: char| !c.is_ascii_alphanumeric());
        tokens.filter(|token| !matches!(*token, "" | "chr" | "char" | "CHR" | "CHAR"))
    };
    if tokens().nth(SHORTEST - 1).is_none() {
        return Vec::new();
    }
    let systems = [
        ("binary", 2, 0..=0x10_FFFF, 0),
        ("octal", 8, 0..=0xFF, 0),
        ("character codes", 10, 0..=0x10_FFFF, 0),
        ("hex", 16, 0..=0x10_FFFF, 0),
        ("alphabet positions", 10, 1..=26, u32::from(b'A') - 1),
    ];
    let mut found = Vec::new();
    for (name, radix, range, base) in systems {
        let number = |token: &str| {
            let digits =
                ["0x", "0X", "0b", "x"].iter().find_map(|prefix| token.strip_prefix(prefix));
            let value = u32::from_str_radix(digits.unwrap_or(token), radix).ok()?;
            char::from_u32(range.contains(&value).then_some(value + base)?)
        };
        let characters: String = tokens().map(|token| number(token).unwrap_or('\0')).collect();
        for run in characters.split(|c: char| c.is_ascii() && is_unreadable(c)) {
            if run.chars().count() >= SHORTEST {
                found.push((name, as_utf8(run).unwrap_or_else(|| run.to_owned())));
            }
        }
    }
    found
}

/// The text that `characters` give when each is taken as a byte of UTF-8.
fn as_utf8(characters: &str) -> Option<String> {
    let bytes: Option<Vec<u8>> = characters.chars().map(|c| u8::try_from(c).ok()).collect();
    String::from_utf8(bytes?).ok()
}

/// "%48", "&#72;", "\u0048" and their kin.
fn escapes(code: &str) -> Vec<(&'static str, String)> {
    let mut found = Vec::new();
    if code.contains('%') {
        let decoded = percent_encoding::percent_decode_str(code).decode_utf8_lossy();
        found.push(("percent-encoding", decoded.into_owned()));
    }
    if code.contains('&') {
        found.push(("HTML entities", htmlize::unescape(code).into_owned()));
    }
    // Any long stretch of base64 has a "U+" here and there.
    if code.contains('\\') || code.matches("U+").count() * 200 >= code.len() {
        found.push(("escapes", backslash_escapes(code)));
    }
    found.retain(|(_, text)| text != code);
    found
}

fn backslash_escapes(code: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let hex = "[0-9a-fA-F]";
        let pattern = format!(
            r"((?:\\u{hex}{{4}})+|\\[nrt])|((?:\\x{hex}{{2}})+)|(?:\\u\{{|\\U000|U\+)({hex}{{2,5}})\}}?"
        );
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let character = |digits: &str| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
    let decode = |escape: &Captures| {
        let decoded = if let Some(json) = escape.get(1) {
            serde_json::from_str(&format!("\"{}\"", json.as_str())).ok()
        } else if let Some(bytes) = escape.get(2) {
            let characters: String = bytes.as_str().split("\\x").filter_map(character).collect();
            as_utf8(&characters).or(Some(characters))
        } else {
            character(&escape[3]).map(String::from)
        };
        decoded.unwrap_or_else(|| escape[0].to_owned())
    };
    ESCAPE.replace_all(code, decode).into_owned()
}

fn morse(code: &str) -> Option<String> {
    let letter = |signs: &str| {
        let mut table = include_str!("../../data/morse.txt").lines();
        table.find(|line| &line[2..] == signs).map_or(" ", |line| &line[..1])
    };
    let is_signs = |token: &&str| token.bytes().all(|byte| byte == b'.' || byte == b'-');
    let tokens = code.split([' ', '/', '|', '\n', '`', '"']).filter(|token| !token.is_empty());
    let text: String = tokens.filter(is_signs).map(letter).collect();
    (text.len() >= SHORTEST).then_some(text)
}

/// `code` without its narrowest gaps. That joins wrapped lines, and undoes a space after
/// every character while keeping the spaces that were there before.
pub(super) fn close_gaps(code: &str) -> Option<String> {
    let hyphenated = code.matches('-').count() * 3 >= code.len();
    let is_gap =
        |byte: &u8| byte.is_ascii_whitespace() || *byte == b',' || (hyphenated && *byte == b'-');
    let stretches = || code.as_bytes().chunk_by(|a, b| is_gap(a) == is_gap(b));
    let narrowest = stretches().filter(|stretch| is_gap(&stretch[0])).map(<[u8]>::len).min()?;
    let kept = stretches().flat_map(|stretch| {
        if !is_gap(&stretch[0]) {
            stretch
        } else if stretch.len() == narrowest {
            &[]
        } else {
            &stretch[..1]
        }
    });
    String::from_utf8(kept.copied().collect()).ok()
}
