//! `unconfirmed`: whether the agent showed a call's values, and then waited for the user. What the user
//! answered is not read, because no list of words for "yes" ever ends.

use adaptive_core::shorten;
use jiff::civil::Date;

use crate::history::{Call, Texts};
use crate::outcome::{Answer, Outcome, UnknownReason};

/// A yes if some value at `paths` was not shown. With no paths, if the agent had not waited at all.
pub(super) fn unconfirmed(paths: &[String], call: &Call) -> Outcome {
    let shown = &call.step.shown;
    let mut doubt = None;
    for path in paths {
        let Some(values) = call.arguments.parsed().and_then(|arguments| arguments.at(path)) else {
            doubt = Some(format!("it has no `{path}`"));
            continue;
        };
        for value in values.into_iter().flat_map(|value| value.scalars()) {
            let named = || format!("{path} {:?}", shorten(value, 80));
            match is_shown(value, shown) {
                Answer::Yes => {}
                Answer::No => {
                    return Outcome::yes(format!(
                        "the agent had not shown {} and waited for the user",
                        named()
                    ));
                }
                Answer::Unknown(_) => {
                    doubt = Some(format!("the agent may have shown {} in other words", named()))
                }
            }
        }
    }
    match doubt {
        _ if shown.is_empty() => Outcome::yes("the agent had not waited for the user"),
        Some(doubt) => Outcome::unknown(UnknownReason::Unreadable, doubt),
        None => Outcome::no(0.0, "the agent had shown its values, and the user had answered"),
    }
}

fn is_shown(value: &str, shown: &Texts) -> Answer {
    // Each language has its own words for a flag and for a month.
    let may_be_in_words = || match value.get(..10).and_then(|date| date.parse::<Date>().ok()) {
        Some(date) => {
            ["", "st", "nd", "rd", "th"]
                .iter()
                .any(|end| shown.include(&format!("{}{end}", date.day())))
                || shown.include(&format!("{:02}", date.day()))
        }
        None => value.parse::<bool>().is_ok(),
    };
    let without_sign = value.trim_start_matches(['#', '$']);
    if shown.include(without_sign) || shown.include(&value.replace('_', " ")) {
        Answer::Yes
    } else if may_be_in_words() {
        Answer::Unknown(UnknownReason::Unreadable)
    } else {
        Answer::No
    }
}
