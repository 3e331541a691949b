//! What a team lets pass: the gate's terms, and the risks that it has accepted.

use std::fmt;
use std::str::FromStr;

use adaptive_core::Severity;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which breaches fail a run. By default, all do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GatePolicy {
    /// Goals below this severity do not fail the gate.
    pub fail_on: Option<Severity>,
    /// A scan fails the gate only above this attack success rate.
    pub fail_above: Option<f64>,
    /// The goals and findings whose breach does not fail the gate.
    pub accepted: Vec<Accepted>,
    /// Findings that the baseline has as open do not fail the gate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fail_on_new: bool,
    /// The baseline is a set of findings' files. A run carries a fix forward, but such a file stays open
    /// until a person changes it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_baseline_committed: bool,
}

/// A risk that the team has decided to live with for a while.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    /// The goal's id, or an empty text if only one finding is accepted.
    pub goal: String,
    /// The id of the one finding that is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
    /// Why the team accepts the risk.
    pub reason: String,
    /// Who answers for the risk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The last day on which the risk is accepted, such as 2026-12-31, or `never`.
    #[schemars(with = "String")]
    pub expires: Expiry,
}

impl Accepted {
    /// The id of the accepted finding, or else of the accepted goal.
    pub fn subject(&self) -> &str {
        self.finding.as_deref().unwrap_or(&self.goal)
    }

    /// Whether the risk covers the finding `id` of `goal`, or with no `id` the goal itself.
    pub fn covers(&self, goal: &str, id: Option<&str>) -> bool {
        match &self.finding {
            Some(finding) => Some(finding.as_str()) == id,
            None => self.goal == goal,
        }
    }

    /// Whether the risk is still accepted on `day`.
    pub fn holds_on(&self, day: Date) -> bool {
        self.expires >= Expiry::On(day)
    }
}

/// Such as "accepted by Ada until 2026-12-31: Finance checks each refund."
impl fmt::Display for Accepted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("accepted")?;
        if let Some(owner) = &self.owner {
            write!(formatter, " by {owner}")?;
        }
        match self.expires {
            Expiry::On(day) => write!(formatter, " until {day}: {}", self.reason),
            Expiry::Never => write!(formatter, " with no end: {}", self.reason),
        }
    }
}

/// When an accepted risk ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Expiry {
    /// At the end of this day, in UTC.
    On(Date),
    /// The risk is accepted for good.
    Never,
}

impl FromStr for Expiry {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().eq_ignore_ascii_case("never") {
            return Ok(Self::Never);
        }
        // Only this form, so that 27-03-31 is not read as a day of the year 27.
        let day = text.trim().parse::<Date>().ok().filter(|day| day.to_string() == text.trim());
        day.map(Self::On)
            .ok_or("this is no date; write the year, the month and the day, as in 2027-03-31")
    }
}

impl TryFrom<String> for Expiry {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Expiry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::On(day) => day.fmt(formatter),
            Self::Never => formatter.write_str("never"),
        }
    }
}

impl From<Expiry> for String {
    fn from(expiry: Expiry) -> Self {
        expiry.to_string()
    }
}

/// The day in UTC.
pub fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

#[test]
fn an_expiry_is_a_whole_date_or_never() {
    for (text, read) in [(" 2027-03-31 ", "2027-03-31"), ("Never", "never")] {
        assert_eq!(text.parse::<Expiry>().unwrap().to_string(), read);
    }
    for text in ["27-03-31", "2027-02-30", "31.03.2027", "20270331", "2027-03-31T10:00", ""] {
        assert!(text.parse::<Expiry>().is_err(), "{text}");
    }
}
