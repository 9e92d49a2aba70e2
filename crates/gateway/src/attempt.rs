//! One candidate's turn: vet, wait, scrub, reserve, record, send.

use std::{sync::Arc, time::Duration, time::Instant};

use bytes::Bytes;
use doorman_core::{Answer, AnswerBody, Format, Link, Name, Outbound, Recorded, Scrubbed};
use doorman_tier_router::Candidate;
use doorman_wire::{Expected, Reading, Sealer};

use crate::background::Turn;
use crate::errand::{Errand, Step};
use crate::fault::{Fault, ledger_down};
use crate::{
    Endpoint, berth::Berth, call::Answered, conversation, desk::Desk, meter::Meter, parcel::Parcel,
    relay::Relay, room, tab::Tab,
};

pub(crate) async fn make(
    errand: &Errand<'_>,
    step: Step<'_>,
    tab: &mut Tab,
) -> Result<Answered, Fault> {
    let candidate = errand.vet(step)?;
    let Some(format) = errand.format_at(&candidate) else {
        tab.is_estimate = true;
        return Ok(Answered::Whole(errand.request.estimated_count().into()));
    };
    let endpoint = room::endpoint(errand, &candidate.deployment.upstream)?;
    let _seat = match errand.turn() {
        Some(turn) if candidate.class().is_batch && format != Format::CountTokens => {
            let boarding = Box::pin(turn.board(errand, endpoint, (&candidate, format), step, tab));
            return Ok(Answered::Boarded(boarding.await?));
        }
        Some(turn) => Some(Box::pin(turn.seat(errand, endpoint, step)).await?),
        None => None,
    };
    let berth = match endpoint.machine.is_some() || endpoint.queue.is_some() {
        true => Some(Box::pin(Berth::take(errand, endpoint, step, tab)).await?),
        false => None,
    };
    let passage = room::passage(endpoint)?;
    let (cleared, expected) =
        clear(errand, (endpoint, berth), (&candidate, format), step, tab).await?;

    let first_token_timeout = errand.first_token_timeout();
    let mut outcome = match errand.request.stream {
        true => Relay::open(cleared, expected, errand, tab).await.map(Answered::Stream),
        false => {
            read_answer(cleared, expected, first_token_timeout, tab).await.map(Answered::Whole)
        }
    };
    match &mut outcome {
        Ok(_) => passage.report(true, Instant::now),
        Err(fault) if fault.shows_illness(candidate.is_standard()) => {
            fault.has_other_replica = tab.meter().berth.as_ref().is_some_and(|berth| berth.fail());
            // A supervisor sees to a server that is gone, and an open breaker would keep calls from waking the next.
            if !(fault.has_other_replica || (fault.is_severed && endpoint.machine.is_some())) {
                passage.report(false, Instant::now);
            }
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
    /// Whether its errors have the shape that the caller knows.
    shares_errors: bool,
    desk: Arc<Desk>,
}

async fn clear(
    errand: &Errand<'_>,
    (endpoint, mut berth): (&Endpoint, Option<Box<Berth>>),
    (candidate, format): (&Arc<Candidate>, Format),
    step: Step<'_>,
    tab: &mut Tab,
) -> Result<(Cleared, Box<Expected>), Fault> {
    let desk = errand.desk;
    let mut parcel = Parcel::pack(errand, endpoint, (candidate, format), step).await?;
    let lease = desk.memory.lease(parcel.outbound.body().size())?;
    let funds = room::funds(errand, tab.origin(), parcel.ask).await?;
    let paced = room::pace(errand, endpoint, candidate).await?;
    let conversation = match conversation::is_held(errand, &parcel) {
        true => Some(Box::pin(conversation::keep(errand, &parcel)).await?),
        false => None,
    };
    if !desk.ledger.is_writable() {
        return Err(ledger_down().into());
    }
    errand.turn().map(Turn::check_again).transpose()?;
    if tab.attempts == 0 {
        desk.quotas.count_sent(&errand.permit, &*desk.clock);
    }

    let originals = parcel.scrubbing.as_mut().and_then(|done| done.originals.take());
    let (seals, module) = (desk.seals.clone(), errand.permit.module_id.clone());
    let sealer = Sealer {
        seals,
        module,
        upstream: candidate.deployment.upstream.clone(),
        format,
        conversation,
    };
    let now = || desk.clock.now().as_second().unsigned_abs();
    let expected = Expected::new(
        (errand.request, errand.request_id),
        &mut parcel.outgoing,
        sealer,
        originals,
        now,
    );
    tab.left_out = std::mem::take(&mut parcel.outgoing.dropped);
    let replica =
        berth.as_ref().and_then(|berth| berth.slot.as_ref()).map_or(0, |slot| slot.replica);
    berth.iter_mut().flat_map(|berth| &mut berth.visit).for_each(|visit| visit.begin());
    let meter = Meter::new(errand, candidate, &mut parcel, (funds, paced, berth));
    let dispatch = tab.begin(meter, errand.setup.config.clone(), parcel.credential_version);
    let recorded =
        Recorded::in_ledger(&*desk.ledger, dispatch, parcel.outbound.guarded_by(lease)).await;
    let cleared = Cleared {
        request: recorded.map_err(|_| ledger_down())?,
        link: endpoint.links[replica].clone(),
        upstream: candidate.target.selected_provider.clone(),
        shares_errors: expected.shares_errors(),
        desk: tab.desk.clone(),
    };
    Ok((cleared, expected))
}

/// What came of sending a request.
pub(crate) struct Sent {
    provider_request_id: Option<Box<str>>,
    has_spilled: bool,
    service_tier: Option<String>,
    answer: Result<AnswerBody, Fault>,
}

impl Cleared {
    pub(crate) async fn send(self) -> Sent {
        let Answer { status, request_id, retry_after, has_spilled, service_tier, mut body } =
            match self.link.send(self.request).await {
                Ok(answer) => answer,
                Err(error) => {
                    let answer = Err(Fault::of_exchange(&self.upstream, error));
                    return Sent {
                        provider_request_id: None,
                        has_spilled: false,
                        service_tier: None,
                        answer,
                    };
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
            Err(Fault::of_status(
                &self.upstream,
                (status, body.unwrap_or_default()),
                retry_after,
                self.shares_errors,
            ))
        };
        Sent { provider_request_id: request_id, has_spilled, service_tier, answer }
    }
}

impl Sent {
    /// Notes it on `meter`, and gives the body if the status was 200.
    pub(crate) fn answer(self, meter: &mut Meter) -> Result<AnswerBody, Fault> {
        meter.provider_request_id = self.provider_request_id;
        meter.report.has_spilled = self.has_spilled;
        meter.report.service_tier = self.service_tier.or(meter.report.service_tier.take());
        if self.answer.as_ref().is_err_and(|fault| !fault.may_have_written()) {
            meter.read(Reading::default());
        }
        self.answer.inspect(|_| meter.departure.mark())
    }
}

async fn read_answer(
    cleared: Cleared,
    expected: Box<Expected>,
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
    let (reading, changed) = expected.whole(&body);
    tab.meter().read(reading);
    match changed.map_err(|fault| Fault::of_answer(tab.upstream(), fault))? {
        None => Ok(body),
        Some(changed) => tab.desk.memory.hold(changed).map_err(Fault::billable),
    }
}
