//! What came of a job's run, and what that makes of the job.

use std::time::Duration;

use doorman_core::jobs::{Job, JobState, Part, Progress, Update, WaveId};
use jiff::Timestamp;

use crate::queue::after;

/// No job waits longer than this between tries, whatever it is told.
pub const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

const FIRST_BACKOFF: Duration = Duration::from_millis(500);

/// What a worker says of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It ends in this state.
    End(JobState),
    /// It failed, and is tried again unless it has now failed `most` times, which makes it poison.
    Retry {
        /// That number.
        most: u32,
        /// How long the upstream asks it to wait.
        hint: Option<Duration>,
    },
    /// There was no room, which is not its fault. With no hint, an older job waits longer.
    Wait(Option<Duration>),
    /// It goes to a provider, with others.
    Submitted(WaveId),
}

/// A job, and what came of it.
#[derive(Debug)]
pub struct Outcome {
    /// The job, with the note, record and cost that its worker gave it.
    pub job: Job,
    /// What becomes of it.
    pub verdict: Verdict,
    /// Its result should it end, or its ticket if it is submitted.
    pub content: Option<Vec<u8>>,
}

impl Outcome {
    /// For a job that was leased and not begun.
    pub fn untouched(job: Job) -> Self {
        Self { job, verdict: Verdict::Wait(Some(Duration::ZERO)), content: None }
    }

    pub(crate) fn update(
        &self,
        now: Timestamp,
        seal: impl FnOnce(Part, &[u8]) -> Vec<u8>,
    ) -> Update {
        let Self { job, verdict, content } = self;
        let mut progress = Progress { wave_id: None, ..job.progress.clone() };
        let (state, wait) = match *verdict {
            Verdict::End(state) => (state, Duration::ZERO),
            Verdict::Retry { most, hint } => {
                let backoff = FIRST_BACKOFF * (1 << progress.failures.min(8));
                progress.failures += 1;
                let is_poison = progress.failures >= most;
                (
                    if is_poison { JobState::Poisoned } else { JobState::Queued },
                    hint.unwrap_or(backoff),
                )
            }
            Verdict::Wait(hint) => {
                let age = now.duration_since(job.created_at).try_into().unwrap_or(Duration::ZERO);
                (JobState::Queued, hint.unwrap_or(FIRST_BACKOFF.max(age / 4)))
            }
            Verdict::Submitted(wave) => {
                progress.wave_id = Some(wave);
                (JobState::Submitted, Duration::ZERO)
            }
        };
        let due_at = match after(now, wait.min(LONGEST_BACKOFF)) {
            // Due even if the clock is set back.
            _ if wait.is_zero() => Timestamp::UNIX_EPOCH,
            due_at if now < job.deadline => due_at.min(job.deadline),
            due_at => due_at,
        };
        let part = match state {
            JobState::Submitted => Some(Part::Ticket),
            state => state.has_ended().then_some(Part::Result),
        };
        Update {
            id: job.id,
            progress: Progress {
                state,
                due_at,
                ended_at: state.has_ended().then_some(now),
                ..progress
            },
            part: part.zip(content.as_deref()).map(|(part, clear)| (part, seal(part, clear))),
        }
    }
}
