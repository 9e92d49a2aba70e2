use jiff::Timestamp;

use super::{BatchId, JobId, WaveId};
use crate::{ModuleId, RequestId, Usd};

/// An enum whose variants are stored and shown as words.
macro_rules! worded {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $name {
            $($(#[$about])* $variant,)*
        }

        impl $name {
            /// Each of them.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its word.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            /// The one that has this word.
            pub fn named(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|one| one.as_str() == word)
            }
        }
    };
}
pub(super) use worded;

worded! {
    /// Where a job is in its life.
    JobState {
        /// It waits for a worker.
        Queued "queued",
        /// A worker has its lease.
        Running "running",
        /// It is in a provider's batch.
        Submitted "submitted",
        /// It has its result.
        Completed "completed",
        /// It was refused, and would be again.
        Failed "failed",
        /// It failed too often, and was set aside.
        Poisoned "poisoned",
        /// It may have been done and paid for, so only a person has it done again.
        Uncertain "uncertain",
        /// It was called off.
        Cancelled "cancelled",
        /// Its deadline passed.
        Expired "expired",
    }
}

impl JobState {
    /// Whether nothing more happens to it unasked.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running | Self::Submitted)
    }
}

worded! {
    /// A job's content, which is kept sealed and apart from its row.
    Part {
        /// What is to be done. It goes when the job is completed.
        Request "request",
        /// What is needed to take in a provider's answer. It goes when the job leaves its wave.
        Ticket "ticket",
        /// What came of it.
        Result "result",
    }
}

/// One piece of work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    /// Its id.
    pub id: JobId,
    /// Whose it is.
    pub module: ModuleId,
    /// Jobs of one lane go in order, and wait together. It begins with the kind of work.
    pub lane: String,
    /// The batch that it is an item of.
    pub batch_id: Option<BatchId>,
    /// Its name in that batch, sealed.
    pub label: Vec<u8>,
    /// A JSON object that describes it, and holds no content.
    pub about: String,
    /// When it was accepted.
    pub created_at: Timestamp,
    /// When it has waited long enough.
    pub deadline: Timestamp,
    /// Set until its end has been announced: the earliest time for that.
    pub announce_at: Option<Timestamp>,
    /// Whether it has been asked to stop.
    pub is_cancelling: bool,
    /// How far it has come.
    pub progress: Progress,
}

/// What a worker changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Progress {
    /// Where it is in its life.
    pub state: JobState,
    /// How many of its failures count toward poison.
    pub failures: u32,
    /// The earliest time for its next run.
    pub due_at: Timestamp,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// The wave that it is in.
    pub wave_id: Option<WaveId>,
    /// What its next or present run is called in the ledger.
    pub request_id: RequestId,
    /// What its runs have cost.
    pub cost_usd: Usd,
    /// Why it waits or failed, in Doorman's own words.
    pub note: Option<String>,
    /// The JSON of its last run's `call` entry, which is kept here before it is appended.
    pub record: Option<String>,
}

impl Job {
    /// A job that is due at once.
    pub fn new(id: JobId, module: ModuleId, lane: String, now: Timestamp) -> Self {
        Self {
            id,
            module,
            lane,
            batch_id: None,
            label: Vec::new(),
            about: "{}".into(),
            created_at: now,
            deadline: Timestamp::MAX,
            announce_at: None,
            is_cancelling: false,
            progress: Progress {
                state: JobState::Queued,
                failures: 0,
                due_at: Timestamp::UNIX_EPOCH,
                ended_at: None,
                wave_id: None,
                request_id: id.into(),
                cost_usd: Usd::ZERO,
                note: None,
                record: None,
            },
        }
    }
}
