use std::borrow::Cow;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads UTF-8, or UTF-16 with a byte order mark, as UTF-8 with no such mark.
pub fn utf8_reader(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// At most `limit` characters of `text`. A longer text loses its middle, and says how much:
/// a reply's conclusion matters as much as its start.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= limit {
        return Cow::Borrowed(text);
    }
    let tail = limit / 4;
    let start: String = text.chars().take(limit - tail).collect();
    let end: String = text.chars().skip(length - tail).collect();
    Cow::Owned(format!("{start} [{} characters cut] {end}", length - limit))
}

#[test]
fn a_long_text_keeps_both_ends() {
    assert_eq!(shorten("añb", 3), "añb");
    assert_eq!(shorten("ñbcdefgñ", 4), "ñbc [4 characters cut] ñ");
}
