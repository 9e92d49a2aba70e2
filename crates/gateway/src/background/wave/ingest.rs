//! Takes a batch's results in, in whatever order they come, and closes each job once.

use std::{collections::BTreeMap, future::poll_fn, time::Duration};

use doorman_core::jobs::{Job, JobId, JobQuery, Part};
use doorman_core::{Api, BatchQuestion, Code, Refusal, SendError};
use doorman_jobs::Lines;
use doorman_wire::batch::{Failure, Outcome, Standing};
use jiff::Timestamp;
use tokio::time::timeout;

use super::Wave;
use super::passenger::Passenger;
use super::provider::{LONGEST_SILENCE, Provider, Trouble};
use crate::background::{Background, persist, site::ITEMS_IN_A_PROBE};
use crate::body::Unread;
use crate::fault::{Fault, blame};

const RESULTS_AT_ONCE: usize = 512;
const BYTES_AT_ONCE: usize = 4 << 20;

/// What became of the jobs that are still in a wave.
pub(super) enum Remainder {
    Unsent,
    /// It ended without their results. Of its items, the provider says that it answered so many more.
    Unfinished(Timestamp, u64),
    /// The provider refused it, or ended it at this time and failed them or left them out.
    Failed(Refusal, Option<Timestamp>),
    Uncertain(String),
}

impl Remainder {
    /// For a batch that was refused or failed whole. That counts against its jobs only if they are
    /// few, since the fault may be one job's, or nobody's.
    pub(super) fn failing(
        wave: &Wave,
        why: Refusal,
        is_too_large: bool,
        ended_at: Option<Timestamp>,
    ) -> Self {
        let (code, is_final) = match why.code {
            _ if is_too_large || wave.items > ITEMS_IN_A_PROBE => {
                (Code::TierCapacityUnavailable, false)
            }
            Code::InvalidRequest => (Code::UpstreamError, false),
            code => (code, why.is_final),
        };
        let retry_after = why.retry_after.or(Some(Duration::ZERO));
        Self::Failed(Refusal { code, is_final, retry_after, ..why }, ended_at)
    }
}

struct Intake<'a> {
    provider: &'a Provider<'a>,
    wave: &'a Wave,
    ended_at: Timestamp,
    results: BTreeMap<JobId, Outcome>,
    bytes: usize,
    answers: u64,
}

impl Provider<'_> {
    /// Closes every job of a wave whose batch has ended. Says whether that leaves no doubt.
    /// Results that fall short are trouble, unless this `is_last_try`.
    pub(super) async fn take_in(
        &self,
        wave: &Wave,
        standing: Standing,
        is_last_try: bool,
    ) -> Result<bool, Trouble> {
        let (background, ended_at) =
            (self.background, standing.ended_at.unwrap_or(self.background.desk.clock.now()));
        let mut intake = Intake {
            provider: self,
            wave,
            ended_at,
            results: BTreeMap::new(),
            bytes: 0,
            answers: 0,
        };
        for result in standing.results {
            intake.add(result).await;
        }
        let apart = (self.api() == Api::Anthropic).then_some(BatchQuestion::Results(&standing.id));
        let mut downloaded = Ok(());
        for source in Vec::from_iter(standing.files.iter().map(BatchQuestion::Content).chain(apart))
        {
            downloaded = downloaded.and(intake.download(source).await);
        }
        // What has come is paid for, whatever becomes of the rest.
        intake.flush().await;
        downloaded?;

        let site = background.site(&wave.upstream);
        let failed = |what| blame(self.name(), Code::UpstreamError, what);
        let lost = standing.answered.saturating_sub(intake.answers);
        // Gemini's results come with the count, and a cancelled batch of its has none.
        if lost > 0 && !is_last_try && self.api() != Api::Gemini {
            return Err(failed("counts more answers than its results hold").into());
        }
        let is_uncertain = lost > 0 && !standing.was_cut_short;
        let failing = |why: Refusal, is_too_large| {
            tracing::warn!("a batch of {} jobs was not run: {}", wave.items, why.message);
            site.refused_a_wave(&why);
            site.shrink(&wave.lane, wave.items);
            Remainder::failing(wave, why, is_too_large, Some(ended_at))
        };
        let remainder = match standing.failure {
            _ if is_uncertain => Remainder::Uncertain(format!(
                "The provider counts more answers than the results of its batch {} hold.",
                standing.id.as_str()
            )),
            Some(Failure::TooMuchQueued) => {
                failing(failed("has too many tokens queued in batches"), true)
            }
            Some(Failure::Lines(bad)) if intake.fail_lines(&bad).await => {
                site.runs_a_wave();
                Remainder::Unfinished(ended_at, 0)
            }
            Some(Failure::Lines(_)) => failing(failed("failed the whole batch"), false),
            Some(Failure::Other(said)) => {
                failing(failed("failed the whole batch").quoting(&said), false)
            }
            None if standing.was_cut_short => Remainder::Unfinished(ended_at, lost),
            None => {
                site.finished_a_wave(&wave.lane);
                Remainder::Failed(
                    failed("left this job out of its batch's results"),
                    Some(ended_at),
                )
            }
        };
        background.close_the_rest(wave, &remainder).await;
        Ok(!is_uncertain)
    }
}

impl Intake<'_> {
    async fn download(&mut self, source: BatchQuestion<'_>) -> Result<(), Trouble> {
        let provider = self.provider;
        let (mut body, mut lines) = (provider.ask(source).await?, Lines::default());
        loop {
            let frame =
                timeout(LONGEST_SILENCE, poll_fn(|context| body.as_mut().poll_frame(context)))
                    .await;
            let frame = frame.unwrap_or(Some(Err(SendError::TimedOut))).transpose();
            let frame = frame.map_err(|error| Fault::of_exchange(provider.name(), error))?;
            let read = frame.map(|frame| frame.into_data().unwrap_or_default());
            lines.push(read.as_deref());
            for (_, line) in lines.by_ref() {
                if let Some(result) = Outcome::read(provider.api(), &line) {
                    self.add(result).await;
                }
            }
            if lines.unfinished_bytes() > provider.background.desk.limits.body_bytes {
                return Err(Fault::of_reading(provider.name(), Unread::TooLarge).into());
            }
            if read.is_none() {
                return Ok(());
            }
        }
    }

    async fn add(&mut self, result: Outcome) {
        tokio::task::consume_budget().await;
        self.answers += u64::from(matches!(result.answer, Some((200, _))));
        self.bytes += result.answer.as_ref().map_or(0, |(_, body)| body.len());
        self.results.entry(result.job).or_insert(result);
        if self.results.len() == RESULTS_AT_ONCE || self.bytes >= BYTES_AT_ONCE {
            self.flush().await;
        }
    }

    async fn flush(&mut self) {
        let (background, mut results) =
            (self.provider.background, std::mem::take(&mut self.results));
        let ids: Vec<_> = results.keys().copied().collect();
        self.bytes = 0;
        if ids.is_empty() {
            return;
        }
        let mut jobs =
            persist(|| background.queue.store().jobs(JobQuery::Ids(&ids), ids.len())).await;
        // The others were taken in before a crash, or are not this batch's to answer.
        jobs.retain(|job| job.progress.wave_id == Some(self.wave.id));
        let requests =
            persist(|| background.queue.open_parts(&jobs, Part::Request, usize::MAX)).await;
        let mut closings = Vec::with_capacity(jobs.len());
        for (passenger, request) in
            background.passengers(self.wave, jobs).await.into_iter().zip(requests)
        {
            tokio::task::consume_budget().await;
            let result =
                results.remove(&passenger.job.id).expect("the jobs are those of the results");
            closings.push(passenger.arrive(self.provider, request, result, self.ended_at));
        }
        background.close(closings).await;
        background.pace(ids.len()).await;
    }

    /// Fails the jobs on these lines, and says whether it could tell which they are.
    async fn fail_lines(&mut self, bad: &[(u64, String)]) -> bool {
        let (store, wave) = (self.provider.background.queue.store(), self.wave);
        let jobs = persist(|| store.jobs(JobQuery::InWave(wave.id), wave.items)).await;
        let at_fault = bad.iter().filter(|_| jobs.len() == wave.items).filter_map(|(line, message)| {
            let error = serde_json::json!({ "error": { "type": "invalid_request_error", "message": message } });
            let job = jobs.get(line.checked_sub(1)? as usize)?.id;
            Some((job, Outcome { job, request_id: None, answer: Some((400, error.to_string().into())) }))
        });
        self.results = at_fault.take(RESULTS_AT_ONCE).collect();
        let has_any = !self.results.is_empty();
        self.flush().await;
        has_any
    }
}

impl Background {
    pub(super) async fn close_the_rest(&self, wave: &Wave, remainder: &Remainder) {
        loop {
            let jobs =
                persist(|| self.queue.store().jobs(JobQuery::InWave(wave.id), RESULTS_AT_ONCE))
                    .await;
            let count = jobs.len();
            if count == 0 {
                return;
            }
            let passengers = self.passengers(wave, jobs).await.into_iter();
            self.close(passengers.map(|passenger| passenger.remain(remainder)).collect()).await;
            self.pace(count).await;
        }
    }

    async fn passengers<'a>(&'a self, wave: &'a Wave, jobs: Vec<Job>) -> Vec<Passenger<'a>> {
        let tickets = persist(|| self.queue.open_parts(&jobs, Part::Ticket, usize::MAX)).await;
        let passenger = |(job, ticket)| Passenger { desk: &self.desk, wave, job, ticket };
        jobs.into_iter().zip(tickets).map(passenger).collect()
    }
}
