//! What an `if` can read beside the conversation: the time, the user and the agent's state.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use adaptive_core::Message;
use chrono::{DateTime, FixedOffset};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{Timestamp, civil};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::data::Data;

/// When a conversation takes place, and with whom. A clone shares the data.
#[derive(Clone, Default)]
pub struct Situation {
    /// The agent's time. With none, the real time is read at each call.
    pub now: Option<Clock>,
    pub(crate) user: Option<Arc<Data>>,
    pub(crate) state: Option<Arc<Data>>,
    /// The words and the number of calls of the message whose calls are pushed one by one.
    pub(crate) step: Option<(Arc<str>, usize)>,
}

impl Situation {
    /// Gives the attributes of the user who speaks, such as an `id`.
    pub fn set_user(&mut self, attributes: &Map<String, Value>) {
        self.user = Some(Arc::new(Data::json(&Value::from(attributes.clone()).to_string())));
    }

    /// Gives the state that the agent reports with the reply that is read next.
    pub fn set_state(&mut self, state: Option<&RawValue>) {
        self.state = state.map(|state| Arc::new(Data::json(state.get())));
    }

    /// Gives the agent's whole `message`, for a caller that has each of its calls judged by itself.
    pub fn set_step(&mut self, message: &Message) {
        self.step = Some((message.content.trim().into(), message.tool_calls.len()));
    }

    /// Whether one is a clone of the other.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let address = |data: &Option<Arc<Data>>| data.as_ref().map(Arc::as_ptr);
        self.now == other.now
            && self.step == other.step
            && address(&self.user) == address(&other.user)
            && address(&self.state) == address(&other.state)
    }
}

/// A time with its offset from UTC, as in `2024-05-15T15:00:00-05:00`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline, description = "")]
pub struct Clock(pub(crate) DateTime<FixedOffset>);

impl Clock {
    pub(crate) fn real() -> Self {
        Self::new(Timestamp::now(), Offset::UTC).expect("the real time is in range")
    }

    /// Reads a date, or a date and a time. Records often name no offset, and then `offset` is meant.
    pub(crate) fn read(text: &str, offset: Offset) -> Option<Self> {
        let pieces = Pieces::parse(text.trim()).ok()?;
        let offset = pieces.to_numeric_offset().unwrap_or(offset);
        let local = pieces.date().to_datetime(pieces.time().unwrap_or(civil::Time::midnight()));
        Self::new(offset.to_timestamp(local).ok()?, offset)
    }

    fn new(time: Timestamp, offset: Offset) -> Option<Self> {
        let utc = DateTime::from_timestamp_micros(time.as_microsecond())?;
        Some(Self(utc.with_timezone(&FixedOffset::east_opt(offset.seconds())?)))
    }
}

impl FromStr for Clock {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::read(text, Offset::UTC).ok_or_else(|| {
            let text = adaptive_core::shorten(text, 60);
            format!("`{text}` is not a time; write one like 2024-05-15T15:00:00Z")
        })
    }
}

impl TryFrom<String> for Clock {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.to_rfc3339_opts(chrono::SecondsFormat::Secs, true))
    }
}

impl Serialize for Clock {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
