//! Gathers a wave within the provider's limits, and submits it.

use std::time::Duration;

use doorman_core::jobs::{Job, WaveId};
use doorman_core::ledger::Dispatch;
use doorman_core::{Api, BatchQuestion, Code, ComputeTier, Outbound, Recorded, Refusal, Scrubbed};
use doorman_jobs::{Outcome, Verdict};
use doorman_wire::batch::{Standing, StoredFile};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};

use super::boarding::MOST_WAVE_BYTES;
use super::ingest::Remainder;
use super::provider::{Provider, Trouble};
use super::{Boarding, Stage, Wave};
use crate::background::{Background, closing::Closing};
use crate::fault::ledger_down;

const MOST_EMBEDDED_INPUTS: usize = 50_000;

/// Gemini gives all answers in one body, which must fit in memory.
const MOST_GEMINI_OUTPUT_TOKENS: u64 = 16_000_000;

const TICKETS_AT_ONCE: usize = 512;
const LOOKS_AT_A_PENDING_FILE: usize = 300;

pub(in crate::background) struct Packing {
    aboard: Vec<(Job, Boarding)>,
    most_items: usize,
    bytes: usize,
    inputs: usize,
    output_tokens: u64,
    _turn: OwnedMutexGuard<()>,
}

impl Packing {
    pub(in crate::background) async fn begin(
        background: &Background,
        job: Job,
        first: Boarding,
    ) -> Self {
        let site = background.site(&first.candidate.target.selected_provider);
        let _turn = site.packing.clone().lock_owned().await;
        let room = background.settings().in_batches.saturating_sub(background.books.len());
        let most_items = site.most_items().min(room);
        let mut packing =
            Self { aboard: Vec::new(), most_items, bytes: 0, inputs: 0, output_tokens: 0, _turn };
        packing.add(job, first);
        packing
    }

    /// Whether `next` is for the same model at the same price, in the same form.
    pub(in crate::background) fn is_for(&self, next: &Boarding) -> bool {
        let first = &self.aboard[0].1;
        let ((upstream, asked), (next_upstream, next_asked)) =
            (first.request.address(), next.request.address());
        std::sync::Arc::ptr_eq(upstream, next_upstream)
            && (asked.format, &asked.edition) == (next_asked.format, &next_asked.edition)
            && (&first.candidate.target, first.candidate.asked())
                == (&next.candidate.target, next.candidate.asked())
            && first.dispatch.service == next.dispatch.service
            && first.dispatch.credential_version == next.dispatch.credential_version
    }

    pub(in crate::background) fn has_room_for(&self, next: &Boarding) -> bool {
        let is_gemini = next.request.address().0.api == Api::Gemini;
        self.aboard.len() < self.most_items
            && self.bytes + next.request.body().size() <= MOST_WAVE_BYTES
            && self.inputs + next.inputs <= MOST_EMBEDDED_INPUTS
            && !(is_gemini && self.output_tokens > MOST_GEMINI_OUTPUT_TOKENS)
    }

    pub(in crate::background) fn add(&mut self, job: Job, boarding: Boarding) {
        self.bytes += boarding.request.body().size();
        self.inputs += boarding.inputs;
        self.output_tokens = self.output_tokens.saturating_add(boarding.ticket.most_output);
        self.aboard.push((job, boarding));
    }

    pub(in crate::background) async fn submit(self, background: &Background, is_full: bool) {
        let Self { mut aboard, _turn, .. } = self;
        let (job, first) = &aboard[0];
        let upstream = &first.candidate.target.selected_provider;
        let (provider, site) =
            (Provider::now(background, upstream).ok(), background.site(upstream));
        let (module, (caller, setup)) = (job.module.clone(), first.judged.clone());
        let is_external = first.candidate.target.compute_tier == ComputeTier::External;
        let is_allowed = || {
            background.desk.controls.load().check(&module, is_external).is_ok()
                && !background.has_changed(&caller, &setup)
        };
        let is_called_off = background.is_stopping()
            || provider.is_none()
            || !is_allowed()
            || site.admit().is_err();
        let left_behind =
            aboard.extract_if(.., |(job, _)| is_called_off || background.is_cancelling(job.id));
        let left_behind: Vec<_> =
            left_behind.map(|(job, boarding)| boarding.abandon(job, Duration::ZERO)).collect();
        background.close(left_behind).await;
        let (Some(provider), Some((job, first))) = (provider, aboard.first()) else { return };

        let mut wave = Wave {
            id: WaveId::next(),
            lane: job.lane.clone(),
            upstream: first.candidate.target.selected_provider.clone(),
            model: first.candidate.target.model.clone(),
            format: first.request.address().1.format,
            price: first.candidate.asked().price,
            items: aboard.len(),
            deadline: aboard.iter().map(|(job, _)| job.deadline).min().unwrap_or(job.deadline),
            stage: Stage::Packed,
            submitted_at: background.desk.clock.now(),
            input_file: None,
            batch: None,
            result_files: Vec::new(),
        };
        background.advance(&mut wave, Stage::Packed).await;
        let requests = store_tickets(background, wave.id, aboard).await;
        match send(&provider, &mut wave, requests, is_allowed).await {
            Ok(true) => site.took_a_wave(),
            // Its follower finds it still packed, and has its jobs wait.
            Ok(false) => {}
            Err(trouble) => {
                let why = trouble.fault.refusal.clone();
                tracing::warn!("a batch of {} jobs was not taken: {}", wave.items, why.message);
                site.refused_a_wave(
                    Refusal { code: Code::TierCapacityUnavailable, quote: None, ..why }
                        .because("batch_refused"),
                );
                if trouble.status == Some(413) {
                    site.shrink_below(wave.items);
                }
                if wave.stage == Stage::Packed || !trouble.may_have_been_taken(provider.api()) {
                    background.advance(&mut wave, Stage::Packed).await;
                    background
                        .close_the_rest(&wave, &Remainder::Refused(trouble.fault.refusal))
                        .await;
                }
            }
        }
        background.waves.follow(wave, (!is_full).then(Instant::now));
    }
}

/// Gives the requests in the order of their jobs, by which a provider's line numbers are read.
async fn store_tickets(
    background: &Background,
    wave: WaveId,
    mut aboard: Vec<(Job, Boarding)>,
) -> Vec<(Dispatch, Scrubbed<Outbound>)> {
    aboard.sort_unstable_by_key(|(job, _)| job.id);
    let (mut requests, mut closings) = (Vec::with_capacity(aboard.len()), Vec::new());
    for (mut job, Boarding { request, dispatch, funds, ticket, call, .. }) in aboard {
        job.progress.note = None;
        let content = Some(ticket.kept(&call));
        closings.push(Closing::from(Outcome { job, verdict: Verdict::Submitted(wave), content }));
        background.books.hold(&dispatch, funds);
        requests.push((dispatch, request));
        if closings.len() == TICKETS_AT_ONCE {
            background.close(std::mem::take(&mut closings)).await;
            background.pace(TICKETS_AT_ONCE / 2).await;
        }
    }
    background.close(closings).await;
    requests
}

/// Says whether it went.
async fn send(
    provider: &Provider<'_>,
    wave: &mut Wave,
    requests: Vec<(Dispatch, Scrubbed<Outbound>)>,
    is_allowed: impl Fn() -> bool,
) -> Result<bool, Trouble> {
    let background = provider.background;
    let bundle = Recorded::all_in_ledger(&*background.desk.ledger, wave.id, requests).await;
    let bundle = bundle.map_err(|_| ledger_down())?;
    if !is_allowed() {
        return Ok(false);
    }
    wave.submitted_at = background.desk.clock.now();
    let made = if provider.takes_files() {
        let mut file = provider.read(provider.submit(bundle).await?, StoredFile::read).await?;
        let id = wave.input_file.insert(file.id.clone()).clone();
        for _ in 0..LOOKS_AT_A_PENDING_FILE {
            if file.is_pending {
                sleep(background.settings().poll).await;
                file = provider
                    .read(provider.ask(BatchQuestion::File(&id)).await?, StoredFile::read)
                    .await?;
            }
        }
        background.advance(wave, Stage::Sending).await;
        provider.ask(BatchQuestion::Create(wave.id, &id, wave.format)).await?
    } else {
        background.advance(wave, Stage::Sending).await;
        provider.submit(bundle).await?
    };
    wave.batch = Some(provider.read(made, |body| Standing::read(provider.api(), body)).await?.id);
    background.advance(wave, Stage::Submitted).await;
    Ok(true)
}
