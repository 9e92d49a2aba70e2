//! Stores a packed wave, records it, and sends it to the provider.

use std::time::Duration;

use doorman_core::jobs::{Job, WaveId};
use doorman_core::ledger::Dispatch;
use doorman_core::{BatchQuestion, ComputeTier, Outbound, Recorded, Scrubbed};
use doorman_jobs::{Outcome, Verdict};
use doorman_wire::batch::{Standing, StoredFile};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};

use super::ingest::Remainder;
use super::provider::{Provider, Trouble};
use super::{Boarding, Packing, Stage, Wave};
use crate::background::{Background, closing::Closing};
use crate::fault::ledger_down;

const TICKETS_AT_ONCE: usize = 512;
const LOOKS_AT_A_PENDING_FILE: usize = 300;

type Requests = Vec<(Dispatch, Scrubbed<Outbound>)>;

impl Packing {
    pub(in crate::background) async fn submit(self, background: &Background, is_full: bool) {
        let Self { mut aboard, turn, .. } = self;
        let Some((job, first)) = aboard.first() else { return };
        let (module, (caller, setup)) = (job.module.clone(), first.judged.clone());
        let is_external = first.candidate.target.compute_tier == ComputeTier::External;
        let is_allowed = || {
            background.desk.controls.load().check(&module, is_external).is_ok()
                && !background.has_changed(&caller, &setup)
                && !background.is_stopping()
        };
        let provider = Provider::now(background, &first.candidate.target.selected_provider);
        let provider = provider.ok().filter(|_| is_allowed());
        let left = aboard
            .extract_if(.., |(job, _)| provider.is_none() || background.is_cancelling(job.id));
        let left: Vec<_> =
            left.map(|(job, boarding)| boarding.abandon(job, Duration::ZERO)).collect();
        background.close(left).await;
        let (Some(provider), Some(mut wave)) = (provider, Wave::of(background, &aboard)) else {
            return;
        };

        background.site(&wave.upstream).is_sent_a_wave();
        background.advance(&mut wave, Stage::Packed).await;
        let requests = store_tickets(background, wave.id, aboard).await;
        // One that is left packed has its jobs wait again.
        if let Err(trouble) = provider.send(&mut wave, (requests, turn), is_allowed).await {
            background.was_not_taken(&mut wave, trouble).await;
        }
        background.waves.follow(wave, (!is_full).then(Instant::now));
    }
}

impl Wave {
    fn of(background: &Background, aboard: &[(Job, Boarding)]) -> Option<Self> {
        let (job, Boarding { candidate, request, .. }) = aboard.first()?;
        Some(Self {
            id: WaveId::next(),
            lane: job.lane.clone(),
            upstream: candidate.target.selected_provider.clone(),
            model: candidate.target.model.clone(),
            format: request.address().1.format,
            price: candidate.asked().price,
            items: aboard.len(),
            deadline: aboard.iter().map(|(job, _)| job.deadline).min()?,
            stage: Stage::Packed,
            submitted_at: background.desk.clock.now(),
            input_file: None,
            batch: None,
            result_files: Vec::new(),
        })
    }
}

/// Gives the requests in the order of their jobs, by which a provider's line numbers are read.
async fn store_tickets(
    background: &Background,
    wave: WaveId,
    mut aboard: Vec<(Job, Boarding)>,
) -> Requests {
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

impl Provider<'_> {
    /// The turn to pack is kept for as long as the requests are in memory.
    async fn send(
        &self,
        wave: &mut Wave,
        (requests, turn): (Requests, OwnedMutexGuard<()>),
        is_allowed: impl Fn() -> bool,
    ) -> Result<(), Trouble> {
        let (background, id) = (self.background, wave.id);
        let may_go = async || is_allowed() && background.is_wanted(id).await;
        let bundle = Recorded::all_in_ledger(&*background.desk.ledger, id, requests).await;
        let bundle = bundle.map_err(|_| ledger_down())?;
        if !may_go().await {
            return Ok(());
        }
        wave.submitted_at = background.desk.clock.now();
        let made = if self.takes_files() {
            let mut file = self.read(self.submit(bundle).await?, StoredFile::read).await?;
            drop(turn);
            let file_id = wave.input_file.insert(file.id.clone()).clone();
            for _ in 0..LOOKS_AT_A_PENDING_FILE {
                if !file.is_pending || !may_go().await {
                    break;
                }
                sleep(background.settings().poll).await;
                file = self
                    .read(self.ask(BatchQuestion::File(&file_id)).await?, StoredFile::read)
                    .await?;
            }
            if !may_go().await {
                return Ok(());
            }
            background.advance(wave, Stage::Sending).await;
            self.ask(BatchQuestion::Create(id, &file_id, wave.format)).await?
        } else {
            background.advance(wave, Stage::Sending).await;
            self.submit(bundle).await?
        };
        wave.batch = Some(self.read(made, |body| Standing::read(self.api(), body)).await?.id);
        background.advance(wave, Stage::Submitted).await;
        Ok(())
    }
}

impl Background {
    async fn was_not_taken(&self, wave: &mut Wave, trouble: Trouble) {
        let (site, why) = (self.site(&wave.upstream), &trouble.fault.refusal);
        tracing::warn!("a batch of {} jobs was not taken: {}", wave.items, why.message);
        let is_too_large = trouble.status == Some(413) || trouble.has_too_much_queued;
        site.refused_a_wave(why);
        if is_too_large {
            site.shrink(&wave.lane, wave.items);
        }
        if wave.stage == Stage::Sending && trouble.may_have_been_taken() {
            return;
        }
        self.advance(wave, Stage::Packed).await;
        let is_the_sizes_fault = trouble.has_too_much_queued || (is_too_large && wave.items > 1);
        self.close_the_rest(
            wave,
            &Remainder::failing(wave, trouble.fault.refusal, is_the_sizes_fault, None),
        )
        .await;
    }
}
