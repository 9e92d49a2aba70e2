//! What one attempt has used, and so what it costs if it ends now.

use std::time::Instant;

use doorman_core::ledger::CostBasis;
use doorman_core::{Departure, Month, Tally, Usage, Usd};
use doorman_moduleid_policy::Hold;
use doorman_tier_router::Candidate;

pub(crate) struct Meter {
    pub(crate) candidate: Candidate,
    pub(crate) reserved: Usd,
    pub(crate) started: Instant,
    pub(crate) departure: Departure,
    pub(crate) provider_request_id: Option<Box<str>>,
    /// Nothing unless the attempt was scrubbed.
    pub(crate) tally: Option<Tally>,
    worst_case: Usage,
    hold: Option<Hold>,
    estimated: Usage,
    reported: Option<Usage>,
    is_waived: bool,
    is_settled: bool,
}

impl Meter {
    pub(crate) fn new(
        candidate: &Candidate,
        worst_case: Usage,
        likely_input: u64,
        departure: Departure,
        tally: Option<Tally>,
    ) -> Self {
        Self {
            reserved: candidate.deployment.price.ceiling(worst_case),
            candidate: candidate.clone(),
            started: Instant::now(),
            departure,
            tally,
            provider_request_id: None,
            worst_case,
            hold: None,
            estimated: Usage::new(likely_input.min(worst_case.input), 0),
            reported: None,
            is_waived: false,
            is_settled: false,
        }
    }

    pub(crate) fn hold(&mut self, hold: Hold) {
        self.hold = Some(hold);
    }

    /// Notes the answer so far. A guess never passes what was reserved.
    pub(crate) fn read(&mut self, reported: Option<Usage>, estimated_output: u64) {
        self.reported = reported;
        self.estimated.output = estimated_output.min(self.worst_case.output);
    }

    /// For an attempt that the provider does not charge for.
    pub(crate) fn waive(&mut self) {
        self.is_waived |= !self.is_settled;
    }

    /// What is to be paid for.
    pub(crate) fn billable(&self) -> Option<(Usage, CostBasis)> {
        let reported = self.reported.map(|usage| (usage, CostBasis::Reported));
        let is_owed = self.departure.has_left() && !self.is_waived;
        is_owed.then(|| reported.unwrap_or((self.estimated, CostBasis::Estimated)))
    }

    /// Replaces the hold by the cost, the first time that it is called.
    pub(crate) fn settle(&mut self, month: impl FnOnce() -> Month) -> Option<(Usd, CostBasis)> {
        if std::mem::replace(&mut self.is_settled, true) {
            return None;
        }
        let hold = self.hold.take();
        let (usage, basis) = self.billable()?;
        let cost = self.candidate.deployment.price.of(usage);
        if let Some(hold) = hold {
            hold.settle(cost, month());
        }
        Some((cost, basis))
    }
}
