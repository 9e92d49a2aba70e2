//! One upstream's batch API, as the configuration and the vault have it now.

use std::{sync::Arc, time::Duration};

use doorman_core::{
    Answer, AnswerBody, Api, BatchQuestion, Bundle, Code, Name, ProviderId, Recorded, Refusal,
    Scrubbed, SendError,
};
use doorman_wire::AnswerFault;
use doorman_wire::batch::{Search, Wanted, has_too_much_queued};
use jiff::SignedDuration;
use tokio::time::timeout;

use super::Wave;
use crate::background::Background;
use crate::fault::{Fault, blame};
use crate::{Endpoint, Setup, parcel};

/// More than the clocks of Doorman and a provider differ.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_hours(1);

/// No model has to think, and other waves may be waiting for their turn.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const MOST_PAGES: usize = 1000;

pub(super) struct Provider<'a> {
    pub(super) background: &'a Background,
    pub(super) setup: Arc<Setup>,
    pub(super) endpoint: Endpoint,
}

pub(super) struct Trouble {
    /// Of the answer, if there was one.
    pub(super) status: Option<u16>,
    pub(super) has_too_much_queued: bool,
    pub(super) fault: Fault,
}

impl<Why: Into<Fault>> From<Why> for Trouble {
    fn from(why: Why) -> Self {
        Self { status: None, has_too_much_queued: false, fault: why.into() }
    }
}

impl Trouble {
    /// Whether a request to make a batch may have made one.
    pub(super) fn may_have_been_taken(&self) -> bool {
        let is_unclear =
            |status| matches!(status, 408 | 500..) && !matches!(status, 501 | 503 | 529);
        self.status.map_or(self.fault.is_billable, is_unclear)
    }

    /// Whether there is no such thing, or no such route.
    pub(super) fn is_not_there(&self) -> bool {
        matches!(self.status, Some(404 | 405 | 410 | 501))
    }
}

impl<'a> Provider<'a> {
    pub(super) fn now(background: &'a Background, upstream: &Name) -> Result<Self, Refusal> {
        let setup = background.desk.setup.load_full();
        let gone = || blame(upstream, Code::TierCapacityUnavailable, "is no longer configured");
        let endpoint = setup.endpoints.get(upstream).cloned().ok_or_else(gone)?;
        Ok(Self { background, setup, endpoint })
    }

    pub(super) fn api(&self) -> Api {
        self.endpoint.upstream.api
    }

    pub(super) fn name(&self) -> &Name {
        &self.endpoint.upstream.name
    }

    /// Whether a batch is made of a file that was uploaded first.
    pub(super) fn takes_files(&self) -> bool {
        !matches!(self.api(), Api::Anthropic | Api::Gemini)
    }

    pub(super) async fn submit(
        &self,
        bundle: Recorded<Scrubbed<Bundle>>,
    ) -> Result<AnswerBody, Trouble> {
        let departure = bundle.departure();
        let answer = self.endpoint.links[0].submit(bundle).await;
        self.body_of(answer).await.map_err(|mut trouble| {
            trouble.fault.is_billable &= departure.has_left();
            trouble
        })
    }

    pub(super) async fn ask(&self, question: BatchQuestion<'_>) -> Result<AnswerBody, Trouble> {
        let credential =
            parcel::credential(&self.background.desk, &self.endpoint, &self.endpoint.upstream)?;
        let answer =
            timeout(LONGEST_SILENCE, self.endpoint.links[0].ask(question, credential)).await;
        self.body_of(answer.unwrap_or(Err(SendError::TimedOut))).await
    }

    pub(super) async fn read<T>(
        &self,
        mut body: AnswerBody,
        read: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<T, Trouble> {
        let body = self.background.desk.memory.read(body.as_mut(), Some(LONGEST_SILENCE)).await;
        let body = body.map_err(|unread| Fault::of_reading(self.name(), unread))?;
        Ok(read(&body).ok_or_else(|| Fault::of_answer(self.name(), AnswerFault::Garbled))?)
    }

    /// Looks for the batch that `wave` made, which is none of `others`.
    pub(super) async fn find_batch(
        &self,
        wave: &Wave,
        others: &[ProviderId],
    ) -> Result<Search, Trouble> {
        self.search(false, wave, others).await
    }

    pub(super) async fn find_file(&self, wave: &Wave) -> Result<Search, Trouble> {
        self.search(true, wave, &[]).await
    }

    async fn search(
        &self,
        is_for_a_file: bool,
        &Wave { id, items, submitted_at, .. }: &Wave,
        others: &[ProviderId],
    ) -> Result<Search, Trouble> {
        let wanted = Wanted { wave: id, items, since: submitted_at - CLOCK_SLACK, others };
        let mut cursor = None;
        for _ in 0..MOST_PAGES {
            let list = if is_for_a_file { BatchQuestion::ListFiles } else { BatchQuestion::List };
            let page = self.ask(list(cursor.as_deref())).await?;
            match self.read(page, |page| Search::read(page, &wanted)).await? {
                Search::Further(next) => cursor = Some(next),
                answer => return Ok(answer),
            }
        }
        Err(blame(self.name(), Code::UpstreamError, "has a list with no end").into())
    }

    async fn body_of(&self, answer: Result<Answer, SendError>) -> Result<AnswerBody, Trouble> {
        let Answer { status, retry_after, mut body, .. } =
            answer.map_err(|error| Fault::of_exchange(self.name(), error))?;
        if matches!(status, 200..300) {
            return Ok(body);
        }
        let desk = &self.background.desk;
        let said = desk
            .memory
            .read(body.as_mut(), Some(desk.limits.client_timeout))
            .await
            .unwrap_or_default();
        Err(Trouble {
            status: Some(status),
            has_too_much_queued: has_too_much_queued(&said),
            fault: Fault::of_status(self.name(), (status, said), retry_after, false),
        })
    }
}
