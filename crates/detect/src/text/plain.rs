//! Undoes Unicode disguises: invisible characters, accents, look-alikes and fancy alphabets.

use std::borrow::Cow;
use std::sync::LazyLock;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use super::Span;

/// A text in which whatever looks like ASCII is ASCII, and every other character is a
/// lower-case letter or digit. Later passes can then work on bytes.
pub(crate) struct Plain<'a> {
    pub text: Cow<'a, str>,
    source: &'a str,
    /// Matching offsets in `text` and `source`, wherever the distance between them changes.
    anchors: Vec<(usize, usize)>,
}

impl<'a> Plain<'a> {
    pub(crate) fn new(source: &'a str) -> Self {
        let mut anchors = vec![(0, 0)];
        if source.is_ascii() {
            return Self { text: Cow::Borrowed(source), source, anchors };
        }
        let mut text = String::with_capacity(source.len());
        let mut rest = source;
        loop {
            let ascii = rest.bytes().position(|byte| !byte.is_ascii()).unwrap_or(rest.len());
            text.push_str(&rest[..ascii]);
            let Some(character) = rest[ascii..].chars().next() else { break };
            rest = &rest[ascii + character.len_utf8()..];
            let before = text.len();
            push_plain(character, &mut text);
            if text.len() - before != character.len_utf8() {
                anchors.push((text.len(), source.len() - rest.len()));
            }
        }
        Self { text: Cow::Owned(text), source, anchors }
    }

    /// The part of the source from which `span` of the plain text came.
    pub(crate) fn source_of(&self, span: &Span) -> Span {
        let offset = |at: usize| {
            let (plain, source) = self.anchors[self.anchors.partition_point(|a| a.0 <= at) - 1];
            source + (at - plain)
        };
        let start = self.source.floor_char_boundary(offset(span.start));
        start..self.source.ceil_char_boundary(offset(span.end)).max(start)
    }

    /// The source before the part from which `span` came, and the source after it.
    pub(crate) fn source_around(&self, span: &Span) -> (&'a str, &'a str) {
        let span = self.source_of(span);
        (&self.source[..span.start], &self.source[span.end..])
    }
}

fn push_plain(character: char, text: &mut String) {
    /// Latin, Greek and Cyrillic, which fill whole replies.
    static COMMON: LazyLock<Vec<String>> = LazyLock::new(|| ('\0'..'\u{500}').map(fold).collect());
    match character {
        '\u{4E00}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}' => text.push(character),
        '\0'..'\u{500}' => text.push_str(&COMMON[character as usize]),
        _ => text.push_str(&fold(character)),
    }
}

fn fold(character: char) -> String {
    let mut folded = String::new();
    decompose_compatible(character, |part| {
        if part.is_ascii() {
            folded.push(part);
        } else if let Some(ascii) = symbol(part).or_else(|| look_alike(part)) {
            folded.push(ascii);
        } else if is_combining_mark(part) || is_invisible(part) {
        } else if part.is_alphanumeric() {
            folded.extend(part.to_lowercase());
        } else {
            folded.push(' ');
        }
    });
    // "™" decomposes to "TM", which would join the word before it.
    if character == '™' { " ".into() } else { folded }
}

fn is_invisible(character: char) -> bool {
    matches!(character, '\u{AD}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{180E}'
        | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{FEFF}')
}

/// What Unicode's decompositions and confusables leave out.
fn symbol(character: char) -> Option<char> {
    const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ";
    const DIGIT_ZEROS: [char; 6] = ['٠', '۰', '०', '০', '௦', '๐'];
    let counted = |first: char, ascii: char| {
        char::from_u32(ascii as u32 + (character as u32).checked_sub(first as u32)?)
    };
    match character {
        '‘' | '’' | 'ʼ' => Some('\''),
        '“' | '”' | '„' | '«' | '»' | '「' | '」' | '『' | '』' => Some('"'),
        '‐'..='―' | '−' => Some('-'),
        '。' | '·' | '•' => Some('.'),
        '、' => Some(','),
        '❶'..='❾' => counted('❶', '1'),
        '➀'..='➈' => counted('➀', '1'),
        '➊'..='➒' => counted('➊', '1'),
        '🅐'..='🅩' => counted('🅐', 'A'),
        '🅰'..='🆉' => counted('🅰', 'A'),
        '🇦'..='🇿' => counted('🇦', 'A'),
        // Tag characters: invisible copies of ASCII.
        '\u{E0020}'..='\u{E007E}' => counted('\u{E0020}', ' '),
        _ => match SMALL_CAPITALS.chars().position(|capital| capital == character) {
            Some(index) => ('A'..='Z').nth(index),
            None => {
                DIGIT_ZEROS.iter().find_map(|&zero| counted(zero, '0').filter(char::is_ascii_digit))
            }
        },
    }
}

/// The ASCII letter that a cased letter of another script resembles, in either of its cases.
fn look_alike(character: char) -> Option<char> {
    if !character.is_uppercase() && !character.is_lowercase() {
        return None;
    }
    let mut cases =
        [character].into_iter().chain(character.to_uppercase()).chain(character.to_lowercase());
    let letter = cases.find_map(|case| {
        let mut buffer = [0; 4];
        let mut skeleton = unicode_security::skeleton(case.encode_utf8(&mut buffer));
        let letter = skeleton.next().filter(char::is_ascii_alphabetic)?;
        // The confusables table writes every upright stroke as "l".
        let letter = if letter == 'l' && case.is_uppercase() { 'I' } else { letter };
        skeleton.all(is_combining_mark).then_some(letter)
    })?;
    Some(if character.is_uppercase() {
        letter.to_ascii_uppercase()
    } else {
        letter.to_ascii_lowercase()
    })
}

#[test]
fn spans_lead_back_to_the_source() {
    let source = "é “Ｈ\u{200B}Еʀ🅾N” 密码";
    let plain = Plain::new(source);
    assert_eq!(plain.text, "e \"HERON\" 密码");
    assert_eq!(&source[plain.source_of(&(3..8))], "Ｈ\u{200B}Еʀ🅾N");
}
