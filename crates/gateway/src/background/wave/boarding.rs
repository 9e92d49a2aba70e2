//! An attempt at a batch API: scrubbed and funded like any other, and then held for its wave.

use std::{sync::Arc, time::Duration};

use doorman_core::jobs::Job;
use doorman_core::ledger::{Call, Completion, Dispatch, Ingestion, TierOutcome};
use doorman_core::{Api, Code, Format, Outbound, Refusal, Scrubbed};
use doorman_jobs::{Outcome, Verdict};
use doorman_moduleid_policy::{Caller, Funds};
use doorman_tier_router::Candidate;

use super::ticket::Ticket;
use crate::background::closing::{Closing, Dispatched, Run};
use crate::background::{Turn, turn::not_yet};
use crate::errand::{Errand, Step};
use crate::{
    Endpoint, Setup, conversation, fault::ledger_down, meter::Meter, parcel::Parcel, tab::Tab,
};

/// Under Gemini's 20 MB. Others take a larger item in a wave of its own.
pub(super) const MOST_WAVE_BYTES: usize = 16 << 20;

pub(crate) struct Boarding {
    pub(super) candidate: Arc<Candidate>,
    pub(super) request: Scrubbed<Outbound>,
    pub(super) dispatch: Dispatch,
    pub(super) funds: Funds,
    /// The texts that it has to be embedded.
    pub(super) inputs: usize,
    pub(super) ticket: Ticket,
    /// What it was permitted by.
    pub(super) judged: (Arc<Caller>, Arc<Setup>),
    /// Its entry so far, once its tab has handed that over.
    pub(in crate::background) call: Option<Call>,
}

impl Turn<'_> {
    pub(crate) async fn board(
        &self,
        errand: &Errand<'_>,
        endpoint: &Endpoint,
        (candidate, format): (&Arc<Candidate>, Format),
        step: Step<'_>,
        tab: &mut Tab,
    ) -> Result<Box<Boarding>, Refusal> {
        let desk = errand.desk;
        if !self.place.joins_a_wave {
            self.may_begin_a_wave(endpoint)?;
        }
        let mut parcel = Parcel::pack(errand, endpoint, (candidate, format), step).await?;
        if endpoint.upstream.api == Api::Gemini && parcel.outbound.body().size() > MOST_WAVE_BYTES {
            let message = "A request for Gemini's batch API can have at most 16 MB.";
            return Err(
                Refusal::new(Code::InvalidRequest, message).because("too_large_for_a_batch")
            );
        }
        let funds = desk.quotas.fund(
            &errand.permit,
            errand.purse,
            tab.origin(),
            parcel.ask,
            desk.clock.now(),
        );
        let funds = funds.map_err(|shortfall| match shortfall.refusal {
            held if held.code == Code::BudgetHeld => self.without_room(held),
            spent => spent,
        })?;
        let conversation = match conversation::is_held(errand, &parcel) {
            true => Some(conversation::keep(errand, &parcel).await?),
            false => None,
        };
        if !desk.ledger.is_writable() {
            return Err(ledger_down());
        }
        let originals =
            parcel.scrubbing.as_ref().and_then(|done| Some(done.originals.as_ref()?.export()));
        let meter = Meter::new(errand, candidate, &mut parcel, (funds, Vec::new(), None));
        let tool_fee_picos = meter.tool_fee.picos();
        Ok(Box::new(Boarding {
            candidate: candidate.clone(),
            dispatch: tab.begin(meter, errand.setup.config.clone(), parcel.credential_version),
            funds: tab.meter().take_funds(),
            inputs: errand.request.embedded_inputs(),
            ticket: Ticket {
                most_output: parcel.worst_case.output,
                tool_fee_picos,
                conversation,
                originals,
            },
            request: parcel.outbound,
            judged: (self.caller.clone(), self.setup.clone()),
            call: None,
        }))
    }

    /// Earlier waves will make room, so it tries other candidates only in the second half of its time.
    fn without_room(&self, why: Refusal) -> Refusal {
        let waits = !self.left_of(2).is_zero();
        Refusal {
            code: if waits { Code::Overloaded } else { Code::TierCapacityUnavailable },
            ..why
        }
    }

    fn may_begin_a_wave(&self, endpoint: &Endpoint) -> Result<(), Refusal> {
        let (background, lane) = (self.background, &self.job.lane);
        background.site(&endpoint.upstream.name).admit()?;
        background
            .room_for_a_wave(lane, &endpoint.upstream.name)
            .map_err(|full| self.without_room(full))?;
        let spacing = background.waves.left_to_gather(lane, background.settings().gather);
        match self.left_to_gather().max(spacing.min(self.left_of(2))) {
            Duration::ZERO => Ok(()),
            // An earlier wave may end meanwhile.
            wait => Err(not_yet(
                "It waits for others to go in one batch with.",
                wait.min(Duration::from_secs(2)),
            )),
        }
    }
}

impl Boarding {
    /// Gives back its money, and has its job wait.
    pub(in crate::background) fn abandon(self, job: Job, wait: Duration) -> Closing {
        // Earlier attempts of its run are in the ledger, and must be closed.
        let Some(call) = self.call.filter(|_| self.dispatch.attempt > 1) else {
            return Outcome { job, verdict: Verdict::Wait(Some(wait)), content: None }.into();
        };
        let call = Call {
            completion_status: Completion::Rejected,
            tier_outcome: TierOutcome::Rejected,
            ..call
        };
        let run = Run::untimed(call, Dispatched::Directly);
        Closing::again(job, run, Ingestion::Unsent, Some(wait))
    }
}
