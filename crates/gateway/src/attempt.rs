//! One candidate's turn: vet, scrub, reserve, record, send.

use std::{sync::Arc, time::Duration, time::Instant};

use bytes::Bytes;
use doorman_core::{Answer, AnswerBody, Link, Name, Outbound, Recorded, Scrubbed};
use doorman_tier_router::Candidate;
use doorman_wire::chat::{self, Restoring};

use crate::errand::{Errand, Step};
use crate::fault::{Fault, ledger_down};
use crate::{
    Endpoint, call::Answered, desk::Desk, meter::Meter, parcel::Parcel, relay::Relay, room,
    tab::Tab,
};

pub(crate) async fn make(
    errand: &Errand<'_>,
    step: Step<'_>,
    tab: &mut Tab,
) -> Result<Answered, Fault> {
    let candidate = errand.vet(step)?;
    let (endpoint, passage) = room::way_to(errand, &candidate.deployment.upstream)?;
    room::ready(errand, endpoint, &candidate.deployment.upstream).await?;
    let (cleared, restoring) = clear(errand, endpoint, &candidate, step, tab).await?;

    let first_token_timeout = errand.permit.workflow.first_token_timeout;
    let outcome = match errand.request.stream {
        true => Relay::open(cleared, restoring, errand, tab).await.map(Answered::Stream),
        false => {
            read_answer(cleared, restoring, first_token_timeout, tab).await.map(Answered::Whole)
        }
    };
    match &outcome {
        Ok(_) => passage.report(true, Instant::now),
        Err(fault) if fault.shows_illness(candidate.is_standard()) => {
            passage.report(false, Instant::now)
        }
        Err(_) => {}
    }
    outcome
}

/// A request that is on the record and ready to go.
pub(crate) struct Cleared {
    request: Recorded<Scrubbed<Outbound>>,
    link: Arc<dyn Link>,
    upstream: Name,
    desk: Arc<Desk>,
}

async fn clear(
    errand: &Errand<'_>,
    endpoint: &Endpoint,
    candidate: &Arc<Candidate>,
    step: Step<'_>,
    tab: &mut Tab,
) -> Result<(Cleared, Option<Restoring>), Fault> {
    let desk = errand.desk;
    let mut parcel = Parcel::pack(errand, endpoint, candidate, step.line).await?;
    let lease = desk.memory.lease(parcel.outbound.body().size())?;
    let funds = room::funds(errand, tab.origin(), parcel.ask).await?;
    let paced = room::pace(errand, endpoint, candidate).await?;
    if !desk.ledger.is_writable() {
        return Err(ledger_down().into());
    }
    if tab.attempts == 0 {
        desk.quotas.count_sent(&errand.permit, &*desk.clock);
    }

    let originals = parcel.scrubbing.as_mut().and_then(|done| done.originals.take());
    let meter = Meter::new(errand, candidate, &mut parcel, funds, paced);
    let dispatch = tab.begin(meter, errand.setup.config.clone(), parcel.credential_version);
    let recorded =
        Recorded::in_ledger(&*desk.ledger, dispatch, parcel.outbound.guarded_by(lease)).await;
    let cleared = Cleared {
        request: recorded.map_err(|_| ledger_down())?,
        link: endpoint.link.clone(),
        upstream: candidate.target.selected_provider.clone(),
        desk: tab.desk.clone(),
    };
    Ok((cleared, originals.map(|originals| Restoring::new(errand.request, originals))))
}

/// What came of sending a request.
pub(crate) struct Sent {
    provider_request_id: Option<Box<str>>,
    has_spilled: bool,
    answer: Result<AnswerBody, Fault>,
}

impl Cleared {
    pub(crate) async fn send(self) -> Sent {
        let Answer { status, request_id, retry_after, has_spilled, mut body } =
            match self.link.send(self.request).await {
                Ok(answer) => answer,
                Err(error) => {
                    let answer = Err(Fault::of_exchange(&self.upstream, error));
                    return Sent { provider_request_id: None, has_spilled: false, answer };
                }
            };
        let answer = if status == 200 {
            Ok(body)
        } else {
            // The status is the news; a body that cannot be read takes nothing from it.
            let body = Box::pin(
                self.desk.memory.read(body.as_mut(), Some(self.desk.limits.client_timeout)),
            )
            .await;
            Err(Fault::of_status(&self.upstream, status, retry_after, body.unwrap_or_default()))
        };
        Sent { provider_request_id: request_id, has_spilled, answer }
    }
}

impl Sent {
    /// Notes it on `meter`, and gives the body if the status was 200.
    pub(crate) fn answer(self, meter: &mut Meter) -> Result<AnswerBody, Fault> {
        meter.provider_request_id = self.provider_request_id;
        meter.report.has_spilled = self.has_spilled;
        self.answer.inspect(|_| meter.departure.mark())
    }
}

async fn read_answer(
    cleared: Cleared,
    restoring: Option<Restoring>,
    first_token_timeout: Option<Duration>,
    tab: &mut Tab,
) -> Result<Bytes, Fault> {
    let sent = match first_token_timeout {
        None => cleared.send().await,
        Some(most) => Box::pin(tokio::time::timeout(most, cleared.send()))
            .await
            .map_err(|_| Fault::too_slow(tab.upstream()))?,
    };
    let mut answer = sent.answer(tab.meter())?;
    let body = tab.desk.memory.read(answer.as_mut(), None).await;
    let body = body.map_err(|unread| Fault::of_reading(tab.upstream(), unread))?;
    let reply = chat::Reply::read(&body).map_err(|_| Fault::of_garbled(tab.upstream(), &body))?;
    tab.meter().read(reply.usage, reply.estimated_output, reply.service_tier);
    match restoring.map_or(Ok(None), |mut restoring| restoring.whole(&body)) {
        Ok(None) => Ok(body),
        Ok(Some(restored)) => tab.desk.memory.hold(restored).map_err(Fault::billable),
        Err(_) => Err(Fault::of_garbled(tab.upstream(), &body)),
    }
}
