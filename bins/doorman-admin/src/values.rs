//! Values as people type them on a command line, and listings as they read them.

use std::io::{self, Write, stdout};
use std::{fmt::Display, str::FromStr};

use comfy_table::{Table, presets};
use doorman::ports::Percent;
use jiff::{Span, SpanRelativeTo, Timestamp, civil::Date, tz::Offset};
use serde_json::Value;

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
        let from_now = || {
            Timestamp::now()
                .checked_add(
                    text.parse::<Span>()
                        .ok()?
                        .to_duration(SpanRelativeTo::days_are_24_hours())
                        .ok()?,
                )
                .ok()
        };
        // A time of day with no offset is not guessed at.
        let day = || {
            Offset::UTC
                .to_timestamp(text.parse::<Date>().ok().filter(|_| text.len() == 10)?.into())
                .ok()
        };
        let moment = text.parse().ok().or_else(day).or_else(from_now);
        moment.map(Self).ok_or("give a time from now (2h, 30d), a UTC day (2027-03-01) or a time (2027-03-01T09:00:00Z)")
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Share(pub(crate) Percent);

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim_end_matches('%').parse().unwrap_or(-1).try_into().map(Self)
    }
}

/// Prints `rows` as one JSON array, or as a table of those `columns` that some row has a value in.
pub(crate) fn print_rows(rows: &[Value], columns: &[&str], as_json: bool) -> io::Result<()> {
    if as_json {
        return writeln!(stdout(), "{:#}", Value::from(rows));
    }
    let is_used =
        |column: &&&str| rows.is_empty() || rows.iter().any(|row| !cell(&row[**column]).is_empty());
    let columns: Vec<_> = columns.iter().filter(is_used).collect();
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(columns.iter().map(|column| column.to_uppercase()));
    table.add_rows(
        rows.iter()
            .map(|row| columns.iter().map(|column| cell(&row[**column])).collect::<Vec<_>>()),
    );
    writeln!(stdout(), "{}", table.trim_fmt())
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => {
            text.parse::<Timestamp>().map_or_else(|_| text.clone(), |moment| format!("{moment:.0}"))
        }
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
