//! Values as people type them on a command line.

use std::{fmt::Display, str::FromStr, time::Duration};

use doorman::ports::Percent;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil::Date, tz::Offset};

/// A value, or `none` to take it away.
#[derive(Clone)]
pub(crate) struct OrNone<T>(pub(crate) Option<T>);

impl<T: FromStr<Err: Display>> FromStr for OrNone<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (text != "none")
            .then(|| text.parse().map_err(|error: T::Err| error.to_string()))
            .transpose()
            .map(Self)
    }
}

/// A time from now, the start of a UTC day, or a time with its offset.
#[derive(Clone, Copy)]
pub(crate) struct Moment(pub(crate) Timestamp);

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let moment = fixed(text).or_else(|| Timestamp::now().checked_add(span(text)?).ok());
        moment.map(Self).ok_or("give a time from now (2h, 30d), a UTC day (2027-03-01) or a time (2027-03-01T09:00:00Z)")
    }
}

/// A time ago, the start of a UTC day, or a time with its offset.
pub(crate) fn past(text: &str) -> Result<Timestamp, &'static str> {
    let moment = fixed(text).or_else(|| Timestamp::now().checked_sub(span(text)?.abs()).ok());
    moment
        .ok_or("give a time ago (2h, 30d), a UTC day (2027-03-01) or a time (2027-03-01T09:00:00Z)")
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = if text == "0" { Some(SignedDuration::ZERO) } else { span(text) };
    duration
        .and_then(|duration| duration.try_into().ok())
        .ok_or("give a length of time, such as 0s, 90m, 24h or 7d")
}

fn fixed(text: &str) -> Option<Timestamp> {
    // A time of day with no offset is not guessed at.
    let day = text.parse::<Date>().ok().filter(|_| text.len() == 10);
    text.parse().ok().or_else(|| Offset::UTC.to_timestamp(day?.into()).ok())
}

fn span(text: &str) -> Option<SignedDuration> {
    text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

#[derive(Clone, Copy)]
pub(crate) struct Share(pub(crate) Percent);

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim_end_matches('%').parse().unwrap_or(-1).try_into().map(Self)
    }
}
