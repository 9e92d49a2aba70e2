//! Sees a wave to its end: looks it up, polls it, cancels it, and deletes what it left.

use std::{sync::Arc, time::Duration};

use doorman_core::{Api, BatchQuestion, ProviderId, Refusal};
use doorman_jobs::LONGEST_BACKOFF;
use doorman_wire::batch::{Search, Standing};
use tokio::time::{Instant, timeout};

use super::ingest::Remainder;
use super::provider::{Provider, Trouble};
use super::{Stage, Wave};
use crate::background::{Background, persist};

/// In multiples of the shortest wait between polls.
const LONGEST_BETWEEN_POLLS: u32 = 60;

/// A request that was on its way at a crash may yet make a batch, so it is looked for for this long.
const POLLS_TO_BE_SURE: u32 = 10;

/// Results that fall short are fetched again for this long.
const POLLS_TO_GET_RESULTS: u32 = 30;

/// Cancelled jobs wait no longer than this for a provider that cannot be asked.
const POLLS_TO_CANCEL: u32 = 300;

/// A provider that cannot be asked for so long, or is so late, is given up on.
const LONGEST_TROUBLE: Duration = Duration::from_hours(24);

struct Follower {
    background: Arc<Background>,
    wave: Wave,
    since: Instant,
    troubled_since: Option<Instant>,
    /// When its batch was first seen to have ended.
    ended_at: Option<Instant>,
    is_running: bool,
    has_cancelled: bool,
}

pub(super) async fn to_its_end(background: Arc<Background>, wave: Wave) {
    let id = wave.id;
    let mut follower = Follower {
        background: background.clone(),
        wave,
        since: Instant::now(),
        troubled_since: None,
        ended_at: None,
        is_running: false,
        has_cancelled: false,
    };
    loop {
        let cancellation = background.waves.cancellations.notified();
        let wait = match follower.step().await {
            Ok(wait) => {
                if follower.troubled_since.take().is_some() {
                    _ = background.queue.store().note_wave(id, None).await;
                }
                wait
            }
            Err(trouble) => follower.bear(trouble.fault.refusal).await,
        };
        let Some(wait) = wait else { break };
        _ = timeout(wait, cancellation).await;
    }
    persist(|| background.queue.store().keep_wave(id, None)).await;
    background.waves.open.lock().remove(&id);
}

impl Follower {
    /// Gives the wait before the next step, if there is one.
    async fn step(&mut self) -> Result<Option<Duration>, Trouble> {
        let background = self.background.clone();
        if self.wave.stage == Stage::Packed {
            background.close_the_rest(&self.wave, &Remainder::Unsent).await;
            background.advance(&mut self.wave, Stage::Clearing).await;
        }
        let provider = Provider::now(&background, &self.wave.upstream)?;
        match (self.wave.stage, self.wave.batch.clone()) {
            (Stage::Clearing, _) => self.clear(&provider).await.map(|()| None),
            (_, Some(batch)) => self.poll(&provider, &batch).await,
            (_, None) => self.look_up(&provider).await,
        }
    }

    /// The same, after a step that failed.
    async fn bear(&mut self, why: Refusal) -> Option<Duration> {
        let (background, Wave { id, upstream, batch, .. }) = (&self.background, &self.wave);
        let batch = batch.as_ref().map(|batch| format!(" {}", batch.as_str())).unwrap_or_default();
        let trouble = format!("batch{batch} at `{upstream}` cannot be followed. {}", why.message);
        if self.troubled_since.is_none() {
            tracing::warn!("the {trouble} It is tried again.");
            _ = background.queue.store().note_wave(*id, Some(&format!("Its {trouble}"))).await;
        }
        let (troubled, poll) = (
            self.troubled_since.get_or_insert_with(Instant::now).elapsed(),
            background.settings().poll,
        );
        if troubled > LONGEST_TROUBLE {
            tracing::error!("the {trouble} It is given up, with whatever it left there.");
            self.give_up(format!("Its {trouble}")).await;
            return None;
        }
        // It is still cancelled and cleared, should the provider come back.
        if troubled > poll * POLLS_TO_CANCEL && !background.is_wanted(*id).await {
            self.give_up(format!("Its {trouble}")).await;
        }
        Some(why.retry_after.unwrap_or(troubled.max(poll)).min(LONGEST_BACKOFF))
    }

    async fn look_up(&mut self, provider: &Provider<'_>) -> Result<Option<Duration>, Trouble> {
        let (background, poll) = (provider.background, provider.background.settings().poll);
        let is_sure = self.since.elapsed() >= poll * POLLS_TO_BE_SURE;
        let others = persist(|| background.stored_waves()).await;
        let others: Vec<_> = others.into_iter().filter_map(|wave| wave.batch).collect();
        let doubt = match provider.find_batch(&self.wave, &others).await {
            Ok(Search::Found(batch)) => {
                self.wave.batch = Some(batch);
                background.advance(&mut self.wave, Stage::Submitted).await;
                return Ok(Some(Duration::ZERO));
            }
            Ok(_) if !is_sure => return Ok(Some(poll)),
            Ok(Search::Alike(batch)) => {
                format!("The provider has the batch {}, which may be it.", batch.as_str())
            }
            Ok(_) => {
                background.advance(&mut self.wave, Stage::Packed).await;
                return Ok(Some(Duration::ZERO));
            }
            Err(trouble) if trouble.is_not_there() => {
                "The provider does not list its batches.".into()
            }
            Err(trouble) => return Err(trouble),
        };
        self.give_up(format!("Doorman never learnt whether its batch was taken. {doubt}")).await;
        Ok(None)
    }

    async fn poll(
        &mut self,
        provider: &Provider<'_>,
        batch: &ProviderId,
    ) -> Result<Option<Duration>, Trouble> {
        let (background, poll) = (provider.background, provider.background.settings().poll);
        let (site, now) = (background.site(&self.wave.upstream), background.desk.clock.now());
        let left = Duration::try_from(self.wave.deadline.duration_since(now)).unwrap_or_default();
        if !self.has_cancelled && (left.is_zero() || !background.is_wanted(self.wave.id).await) {
            // It may have ended already, which the poll shows.
            self.has_cancelled = provider.ask(BatchQuestion::Cancel(batch)).await.is_ok();
            if self.has_cancelled {
                self.since = Instant::now();
            }
        }
        // Gemini's answer to a poll has the results in it.
        let early_turn = match provider.api() {
            Api::Gemini => Some(site.ingesting.lock().await),
            _ => None,
        };
        let answer = provider.ask(BatchQuestion::Poll(batch)).await?;
        let standing = provider.read(answer, |body| Standing::read(provider.api(), body)).await?;
        if !self.is_running && !standing.is_being_checked && standing.failure.is_none() {
            self.is_running = true;
            site.runs_a_wave();
        }
        if standing.has_ended {
            let _turn = match early_turn {
                Some(turn) => turn,
                None => site.ingesting.lock().await,
            };
            self.wave.result_files.clone_from(&standing.files);
            let tried_for = self.ended_at.get_or_insert_with(Instant::now).elapsed();
            if !provider
                .take_in(&self.wave, standing, tried_for > poll * POLLS_TO_GET_RESULTS)
                .await?
            {
                return Ok(None);
            }
            background.advance(&mut self.wave, Stage::Clearing).await;
            return Ok(Some(Duration::ZERO));
        }
        let late = now.duration_since(self.wave.deadline).try_into().unwrap_or(Duration::ZERO);
        if late > LONGEST_TROUBLE && self.since.elapsed() > poll * POLLS_TO_CANCEL {
            let (batch, upstream) = (batch.as_str(), &self.wave.upstream);
            tracing::error!("the batch {batch} at `{upstream}` does not end, and is given up");
            self.give_up(format!("Its batch {batch} had not ended a day after its deadline."))
                .await;
            return Ok(None);
        }
        let wait = (self.since.elapsed() / 10).clamp(poll, poll * LONGEST_BETWEEN_POLLS);
        Ok(Some(if left.is_zero() { wait } else { wait.min(left) }))
    }

    async fn clear(&mut self, provider: &Provider<'_>) -> Result<(), Trouble> {
        let wave = &mut self.wave;
        if provider.takes_files() && wave.input_file.is_none() {
            // An upload that is still arriving would not be listed yet.
            tokio::time::sleep(provider.background.settings().poll).await;
            match provider.find_file(wave).await {
                Ok(Search::Found(file)) => wave.input_file = Some(file),
                Err(trouble) if !trouble.is_not_there() => return Err(trouble),
                _ => {}
            }
        }
        let files = wave.input_file.iter().chain(&wave.result_files).map(BatchQuestion::DeleteFile);
        let batch =
            wave.batch.iter().filter(|_| !provider.takes_files()).map(BatchQuestion::Delete);
        for deletion in Vec::from_iter(files.chain(batch)) {
            match provider.ask(deletion).await {
                Ok(answer) => _ = provider.read(answer, |_| Some(())).await,
                Err(trouble) if trouble.is_not_there() => {}
                Err(trouble) => return Err(trouble),
            }
        }
        Ok(())
    }

    /// What it left at the provider stays there, since it may be the only copy of the answers.
    async fn give_up(&self, why: String) {
        self.background.close_the_rest(&self.wave, &Remainder::Uncertain(why)).await;
        self.background.waves.open.lock().remove(&self.wave.id);
    }
}
