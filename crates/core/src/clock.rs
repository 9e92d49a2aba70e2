use jiff::{Timestamp, civil::Date, tz::Offset};
use serde::{Deserialize, Serialize};

/// The wall clock. Waiting is left to the runtime's monotonic timers.
pub trait Clock: Send + Sync {
    /// The present moment. It may jump in either direction.
    fn now(&self) -> Timestamp;
}

/// The operating system's clock.
#[derive(Debug, Default, Clone, Copy)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

/// The UTC day that holds `moment`.
pub fn utc_day(moment: Timestamp) -> Date {
    Offset::UTC.to_datetime(moment).date()
}

/// A UTC calendar month, stored as its first day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Month(Date);

impl Month {
    /// The month that holds `moment`.
    pub fn of(moment: Timestamp) -> Self {
        Self(utc_day(moment).first_of_month())
    }
}
