//! Gathers a wave within the provider's limits.

use std::{sync::Arc, time::Duration};

use doorman_core::{Api, jobs::Job};
use tokio::{sync::OwnedMutexGuard, time::Instant};

use super::Boarding;
use super::boarding::MOST_WAVE_BYTES;
use crate::background::Background;

const MOST_EMBEDDED_INPUTS: usize = 50_000;

/// Other lanes wait for their turn meanwhile.
const LONGEST_PACKING: Duration = Duration::from_mins(2);

/// Gemini gives all answers in one body, which must fit in memory.
const MOST_GEMINI_OUTPUT_TOKENS: u64 = 16_000_000;

pub(in crate::background) struct Packing {
    pub(super) aboard: Vec<(Job, Boarding)>,
    pub(super) turn: OwnedMutexGuard<()>,
    most_items: usize,
    bytes: usize,
    inputs: usize,
    output_tokens: u64,
    /// What its first job had left of its time.
    time_left: Duration,
    began: Instant,
}

fn time_left(background: &Background, job: &Job) -> Duration {
    job.deadline.duration_since(background.desk.clock.now()).try_into().unwrap_or_default()
}

impl Packing {
    /// Waits for its turn at the upstream, and gives nothing if by then there is no room for a wave.
    pub(in crate::background) async fn begin(
        background: &Background,
        job: &Job,
        first: &Boarding,
    ) -> Option<Self> {
        let upstream = &first.candidate.target.selected_provider;
        let site = background.site(upstream);
        let turn = site.packing.clone().lock_owned().await;
        site.admit().and_then(|()| background.room_for_a_wave(&job.lane, upstream)).ok()?;
        let room = background.settings().in_batches.saturating_sub(background.books.len());
        Some(Self {
            aboard: Vec::new(),
            turn,
            most_items: site.most_items(&job.lane).min(room),
            bytes: 0,
            inputs: 0,
            output_tokens: 0,
            time_left: time_left(background, job),
            began: Instant::now(),
        })
    }

    /// Whether `next` is for the same model at the same price, in the same form.
    pub(in crate::background) fn is_for(&self, next: &Boarding) -> bool {
        self.aboard.first().is_none_or(|(_, first)| {
            let ((upstream, asked), (next_upstream, next_asked)) =
                (first.request.address(), next.request.address());
            let terms =
                |one: &Boarding| (one.candidate.asked().price, one.dispatch.credential_version);
            Arc::ptr_eq(upstream, next_upstream)
                && (asked.format, &asked.edition) == (next_asked.format, &next_asked.edition)
                && (&first.dispatch.target, &first.dispatch.service)
                    == (&next.dispatch.target, &next.dispatch.service)
                && terms(first) == terms(next)
        })
    }

    /// A wave is cancelled at its first deadline, so its jobs must have about as long left.
    pub(in crate::background) fn has_room_for(
        &self,
        background: &Background,
        job: &Job,
        next: &Boarding,
    ) -> bool {
        let left = time_left(background, job);
        self.aboard.is_empty()
            || (self.bytes + next.request.body().size() <= MOST_WAVE_BYTES
                && self.inputs + next.inputs <= MOST_EMBEDDED_INPUTS
                && left.max(self.time_left)
                    <= 2 * left.min(self.time_left) + background.settings().gather)
    }

    pub(in crate::background) fn has_waited_enough(&self) -> bool {
        self.began.elapsed() > LONGEST_PACKING
    }

    /// Says whether that has filled it.
    pub(in crate::background) fn add(&mut self, job: Job, boarding: Boarding) -> bool {
        self.bytes += boarding.request.body().size();
        self.inputs += boarding.inputs;
        if boarding.request.address().0.api == Api::Gemini {
            self.output_tokens = self.output_tokens.saturating_add(boarding.ticket.most_output);
        }
        self.aboard.push((job, boarding));
        self.aboard.len() >= self.most_items || self.output_tokens >= MOST_GEMINI_OUTPUT_TOKENS
    }
}
