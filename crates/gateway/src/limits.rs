use std::time::Duration;

use crate::JobSettings;

/// Bounds on what one call, and all calls together, may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The largest request, and the largest unstreamed answer.
    pub body_bytes: usize,
    /// The most that all such bodies may hold at once.
    pub buffered_bytes: usize,
    /// How long a caller may stall while sending a request.
    pub client_timeout: Duration,
    /// How long a stream may be silent before a keep-alive is sent.
    pub keep_alive: Duration,
    /// Those of background work.
    pub jobs: JobSettings,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 128 << 20,
            buffered_bytes: 1 << 30,
            client_timeout: Duration::from_secs(30),
            keep_alive: Duration::from_secs(15),
            jobs: JobSettings::default(),
        }
    }
}
