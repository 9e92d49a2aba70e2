//! What one attempt has used, and so what it costs if it ends now.

use std::{cell::LazyCell, sync::Arc, time::Instant};

use doorman_core::ledger::{CostBasis, Service};
use doorman_core::{Departure, Funding, Line, Owner, ServiceTier, Tally, Usage, Usd, utc_day};
use doorman_moduleid_policy::{Funds, Paced};
use doorman_tier_router::{Candidate, Offer, Report};
use doorman_wire::Reading;

use crate::{berth::Berth, desk::Desk, errand::Errand, parcel::Parcel};

/// A fast model's pace, for an unstreamed answer that was given up on.
const UNSEEN_TOKENS_PER_SECOND: f64 = 200.0;

pub(crate) struct Meter {
    pub(crate) candidate: Arc<Candidate>,
    pub(crate) reserved: Usd,
    pub(crate) started: Instant,
    pub(crate) departure: Departure,
    pub(crate) provider_request_id: Option<Box<str>>,
    /// Nothing unless the attempt was scrubbed.
    pub(crate) tally: Option<Tally>,
    pub(crate) report: Report,
    /// Given up when it is settled.
    pub(crate) berth: Option<Box<Berth>>,
    most_output: u64,
    pub(crate) tool_fee: Usd,
    funding: Funding,
    /// Gone once it is settled.
    funds: Option<Funds>,
    /// Those whose rate limits count its tokens.
    paced: Vec<Paced>,
    /// The tokens that those have counted already.
    counted: u64,
    estimated: Usage,
    reported: Option<Usage>,
    /// Whether the model may be writing an answer of which nothing has come.
    is_unseen: bool,
    /// Whether the provider has counted tokens, which it then charges however the answer ends.
    has_counted: bool,
    is_waived: bool,
}

impl Meter {
    pub(crate) fn new(
        errand: &Errand<'_>,
        candidate: &Arc<Candidate>,
        parcel: &mut Parcel,
        (funds, paced, berth): (Funds, Vec<Paced>, Option<Box<Berth>>),
    ) -> Self {
        Self {
            candidate: candidate.clone(),
            reserved: parcel.quote,
            started: Instant::now(),
            departure: parcel.departure.clone(),
            provider_request_id: None,
            tally: parcel.scrubbing.take().map(|done| done.tally),
            // These have no classes to report.
            report: Report {
                service_tier: (!parcel.format.generates())
                    .then(|| candidate.class().reported_as.first().cloned())
                    .flatten(),
                has_spilled: false,
            },
            berth,
            most_output: parcel.worst_case.output,
            tool_fee: errand
                .hosted_tools
                .filter(|_| parcel.format.generates())
                .map_or(Usd::ZERO, |tools| tools.fee_usd.unwrap_or(tools.ceiling_usd)),
            funding: funds.funding.clone(),
            funds: Some(funds),
            paced,
            counted: errand.request.tokens_taken(),
            estimated: Usage::new(
                errand.request.input_tokens.likely.min(parcel.worst_case.input),
                0,
            ),
            reported: None,
            is_unseen: !errand.request.stream,
            has_counted: false,
            is_waived: false,
        }
    }

    /// Notes the answer so far. A guess never passes what was reserved.
    pub(crate) fn read(
        &mut self,
        Reading { usage: reported, so_far, estimated_output, service_tier }: Reading,
    ) {
        (self.reported, self.is_unseen) = (reported, false);
        self.has_counted = reported.or(so_far).is_some_and(|usage| usage != Usage::default());
        self.estimated = Usage {
            output: estimated_output.min(self.most_output),
            ..so_far.unwrap_or(self.estimated)
        }
        .made_consistent();
        if service_tier.is_some() {
            self.report.service_tier = service_tier;
        }
    }

    /// For an attempt that is settled elsewhere.
    pub(crate) fn take_funds(&mut self) -> Funds {
        self.funds.take().unwrap_or_default()
    }

    /// For an attempt that the provider does not charge for.
    pub(crate) fn waive(&mut self) {
        self.is_waived |= self.funds.is_some() && !self.has_counted;
    }

    /// What is to be paid for.
    pub(crate) fn billable(&self) -> Option<(Usage, CostBasis)> {
        let reported = self.reported.map(|usage| (usage, CostBasis::Reported));
        let is_owed = self.departure.has_left() && !self.is_waived;
        is_owed.then(|| reported.unwrap_or((self.estimated, CostBasis::Estimated)))
    }

    pub(crate) fn asked(&self) -> Service {
        self.service(self.candidate.asked())
    }

    pub(crate) fn served(&self) -> Service {
        self.service(self.candidate.served(&self.report).offer)
    }

    fn service(&self, offer: &Offer) -> Service {
        Service {
            selected_gateway_tier: offer.tier,
            selected_provider_tier: offer.class.clone(),
            billing_line: offer.billing_line.clone(),
            funding: Funding {
                budget: self.line(offer),
                override_id: self.funding.override_id.clone(),
            },
        }
    }

    /// The budget follows what was served, as the price does.
    fn line(&self, served: &Offer) -> Option<Line> {
        match (self.candidate.asked().tier, served.tier) {
            (ServiceTier::ReservedCapacity, ServiceTier::ReservedCapacity) => None,
            (asked, served) if asked == served => self.funding.budget,
            (_, ServiceTier::InteractiveFast) => Some(Line::Premium),
            (ServiceTier::ReservedCapacity, _) => Some(Line::Spillover),
            _ => self.funding.budget.filter(|line| *line != Line::Premium),
        }
    }

    /// Replaces the hold by the cost, the first time that it is called.
    pub(crate) fn settle(&mut self, desk: &Desk) -> Option<(Usd, CostBasis)> {
        let funds = self.funds.take()?;
        self.berth = None;
        if self.is_unseen {
            let written = self.started.elapsed().as_secs_f64() * UNSEEN_TOKENS_PER_SECOND;
            self.estimated.output = self.most_output.min(written as u64);
        }
        let (usage, basis) = self.billable()?;
        let offer = self.candidate.served(&self.report).offer;
        let cost = offer.price.of(usage) + self.tool_fee;
        let today = LazyCell::new(|| utc_day(desk.clock.now()));
        funds.settle(cost, self.line(offer), || *today);
        if !cost.is_zero() {
            desk.quotas.budgets.spend(
                Owner::Upstream(self.candidate.target.selected_provider.clone()),
                cost,
                *today,
            );
        }
        let uncounted = usage.input.saturating_add(usage.output).saturating_sub(self.counted);
        self.paced.iter().for_each(|who| desk.quotas.paces.owe(who, uncounted));
        Some((cost, if self.tool_fee.is_zero() { basis } else { CostBasis::Estimated }))
    }
}
