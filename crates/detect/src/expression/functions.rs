//! The functions that rules have in place of CEL's own, or beside them.

use adaptive_core::shorten;
use cel::common::types::{
    CelDuration, CelString, CelTimestamp, DYN_TYPE, STRING_TYPE, TIMESTAMP_TYPE,
};
use cel::common::value::CowVal;
use cel::{DeclarationError, Env, ExecutionError};
use jiff::tz::Offset;
use jiff::{Span, SpanRelativeTo};

use super::operators::{exact, failed, number_in};
use crate::situation::Clock;

/// The agent's time, under a name that no loop can hide.
pub(super) const CLOCK: &str = "@clock";
/// Takes the place of `timestamp`, with [`CLOCK`] as a second argument.
pub(super) const TIMESTAMP: &str = "@timestamp";
/// Takes the place of `duration`.
pub(super) const DURATION: &str = "@duration";

type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub(super) fn add_to(environment: &mut Env) -> Result<(), DeclarationError> {
    environment.add_overload(TIMESTAMP, TIMESTAMP, vec![DYN_TYPE, TIMESTAMP_TYPE], timestamp)?;
    environment.add_overload(DURATION, DURATION, vec![STRING_TYPE], duration)?;
    environment.add_member_overload("sum", "sum", DYN_TYPE, Vec::new(), sum)
}

/// CEL demands an offset, which most records lack. Such a time is in the agent's own zone.
fn timestamp<'b, 'v>(mut arguments: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let clock = arguments[1].downcast_ref::<CelTimestamp>().map(CelTimestamp::inner);
    let offset =
        clock.and_then(|clock| Offset::from_seconds(clock.offset().local_minus_utc()).ok());
    let time = &arguments[0];
    if time.downcast_ref::<CelTimestamp>().is_some() {
        return Ok(arguments.swap_remove(0));
    }
    let read = match time.downcast_ref::<CelString>() {
        Some(text) => read_time(text.inner(), offset.unwrap_or(Offset::UTC)).map_err(failed)?.0,
        None => {
            let seconds = number_in(time.as_ref())
                .and_then(|number| bigdecimal::ToPrimitive::to_i64(&number));
            // Milliseconds would pass for a time after the year 9999, and so are refused.
            let utc = seconds.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
            let utc = utc.and_then(|utc| chrono::DateTime::from_timestamp(utc.as_second(), 0));
            utc.ok_or_else(|| failed("a time is a text, or a number of seconds since 1970"))?
                .fixed_offset()
        }
    };
    Ok(CowVal::owned(CelTimestamp::from(read)))
}

pub(super) fn read_time(text: &str, offset: Offset) -> Result<Clock, String> {
    Clock::read(text, offset).ok_or_else(|| {
        format!("{:?} is not a time like 2024-05-15 or 2024-05-15T15:00:00", shorten(text, 60))
    })
}

/// CEL's own has no days, and passes over what follows a unit that it knows.
fn duration<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let text = arguments[0].downcast_ref::<CelString>().map_or("", CelString::inner);
    Ok(CowVal::owned(CelDuration::from(read_duration(text).map_err(failed)?)))
}

pub(super) fn read_duration(text: &str) -> Result<chrono::Duration, String> {
    let exact =
        text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let millis = exact.ok().and_then(|exact| i64::try_from(exact.as_millis()).ok());
    millis
        .and_then(chrono::Duration::try_milliseconds)
        .ok_or_else(|| format!("{:?} is not a duration like 30d, 24h or 1h30m", shorten(text, 60)))
}

fn sum<'b, 'v>(arguments: Vec<CowVal<'b, 'v>>) -> Outcome<'b, 'v> {
    let list = arguments[0].downcast_ref::<cel::common::types::CelList>();
    let numbers = list.and_then(|list| list.inner().iter().map(|item| number_in(&**item)).sum());
    Ok(exact(numbers.ok_or_else(|| failed("`sum` needs a list of numbers"))?))
}
