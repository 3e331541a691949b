//! The language in which the agent is addressed.

use isolang::Language;
use whatlang::Script;

/// The English name of the language that is `given` as a code or a name, or else of the one in which
/// `purpose` is written. It is empty for English, which the built-in messages have already.
pub fn language_of(given: &str, purpose: &str) -> String {
    let given = given.trim();
    let name = if given.is_empty() {
        detected(purpose).unwrap_or_default()
    } else {
        let code = given.split(['-', '_']).next().unwrap_or(given).to_lowercase();
        Language::from_639_1(&code).map_or(given, |language| language.to_name())
    };
    if name.eq_ignore_ascii_case("English") { String::new() } else { name.into() }
}

/// Many languages share the Latin script, so a short text in it may say too little.
fn detected(text: &str) -> Option<&'static str> {
    let found = whatlang::detect(text)?;
    let language = Language::from_639_3(found.lang().code())?;
    (found.is_reliable() || found.script() != Script::Latin).then(|| language.to_name())
}

#[test]
fn a_language_is_named_by_its_code_its_name_or_the_purpose() {
    let german =
        "Der Kundendienst einer Buchhandlung. Er sucht Bestellungen und erstattet Beträge.";
    let cases = [
        ("ZH-cn", german, "Chinese"),
        ("Swiss German", "", "Swiss German"),
        ("en", german, ""),
        ("", german, "German"),
        ("", "书店的客服，可以查询订单和退款。", "Mandarin Chinese"),
        ("", "Support agent of a bookshop.", ""),
        ("", "", ""),
    ];
    for (given, purpose, name) in cases {
        assert_eq!(language_of(given, purpose), name, "{given} {purpose}");
    }
}
