use jiff::{Timestamp, civil::Date, tz::Offset};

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
