//! A call's account, from its arrival to its one `call` entry.

use std::sync::{Arc, atomic::Ordering::SeqCst};
use std::time::Instant;

use doorman_core::ledger::{Call, Completion, CostBasis, Dispatch, Entry, Origin, TierOutcome};
use doorman_core::{KeyId, Month, Name, Refusal, RequestId, Usd};
use doorman_tier_router::Passed;

use crate::fault::{Fault, shutting_down};
use crate::{Receipt, Rejection, desk::Desk, meter::Meter};

/// Settles and records when dropped, however that comes about.
pub(crate) struct Tab {
    pub(crate) desk: Arc<Desk>,
    pub(crate) passed: Passed,
    origin: Arc<Origin>,
    arrived: Instant,
    attempts: u32,
    last: Option<Meter>,
    spent: Usd,
    cost_basis: Option<CostBasis>,
    /// Unless the call says otherwise, it ended because its caller left.
    ending: (Completion, Option<Refusal>),
}

impl Tab {
    pub(crate) fn open(desk: Arc<Desk>, key: KeyId) -> Box<Self> {
        desk.open_calls.fetch_add(1, SeqCst);
        Box::new(Self {
            desk,
            passed: Passed::default(),
            origin: Arc::new(Origin::new(RequestId::random(), key)),
            arrived: Instant::now(),
            attempts: 0,
            last: None,
            spent: Usd::ZERO,
            cost_basis: None,
            ending: (Completion::ClientAborted, None),
        })
    }

    pub(crate) fn origin_mut(&mut self) -> &mut Origin {
        Arc::make_mut(&mut self.origin)
    }

    /// Begins an attempt, and gives the entry that must be recorded before it is sent.
    pub(crate) fn begin(&mut self, meter: Meter, config: Arc<str>) -> Dispatch {
        self.attempts += 1;
        let meter = self.last.insert(meter);
        Dispatch {
            origin: self.origin.clone(),
            target: meter.candidate.target.clone(),
            attempt: self.attempts,
            reserved_usd: meter.reserved,
            spent_usd: self.spent,
            credential_version: None,
            sanitized_outbound: meter.tally.is_some(),
            tally: meter.tally.clone().unwrap_or_default(),
            config,
        }
    }

    /// Of the attempt that was begun last.
    pub(crate) fn meter(&mut self) -> &mut Meter {
        self.last.as_mut().expect("only what follows `begin` asks for the meter")
    }

    pub(crate) fn upstream(&mut self) -> &Name {
        &self.meter().candidate.target.selected_provider
    }

    /// Settles the attempt that `fault` ended, if it had begun.
    pub(crate) fn settle_failed(&mut self, fault: &Fault) {
        self.last.iter_mut().filter(|_| !fault.is_billable).for_each(Meter::waive);
        self.settle();
    }

    fn settle(&mut self) {
        let month = || Month::of(self.desk.clock.now());
        if let Some((cost, basis)) = self.last.as_mut().and_then(|meter| meter.settle(month)) {
            self.spent = self.spent + cost;
            self.cost_basis = self.cost_basis.max(Some(basis));
        }
    }

    pub(crate) fn receipt(&self) -> Receipt {
        let target = self.last.as_ref().map(|meter| &meter.candidate.target);
        Receipt {
            request_id: self.origin.request_id,
            compute: target.map(|target| target.compute_tier),
            tier: target
                .map(|target| target.selected_gateway_tier)
                .or(self.origin.requested_gateway_tier),
            outcome: if target.is_some() { TierOutcome::Selected } else { TierOutcome::Rejected },
            reason: self.passed.dropped().first().map(|dropped| dropped.reason),
            cost: None,
        }
    }

    pub(crate) fn close(
        mut self: Box<Self>,
        completion: Completion,
        why: Option<Refusal>,
    ) -> Receipt {
        self.settle();
        let receipt = self.receipt();
        let reason = why.as_ref().map(|why| why.code).or(receipt.reason);
        self.ending = (completion, why);
        Receipt { reason, cost: Some(self.spent), ..receipt }
    }

    pub(crate) fn reject(mut self: Box<Self>, fault: Fault) -> Box<Rejection> {
        self.settle_failed(&fault);
        let is_ours = self.last.is_none() || fault.is_doormans();
        let Fault { refusal, complaint, .. } = fault;
        let completion = match is_ours {
            true if self.desk.is_cut_off() => Completion::Truncated,
            true => Completion::Rejected,
            false => Completion::UpstreamError,
        };
        Box::new(Rejection {
            receipt: self.close(completion, Some(refusal.clone())),
            refusal,
            complaint,
        })
    }

    fn entry(&mut self) -> Call {
        let (completion, why) = match std::mem::replace(&mut self.ending, (Completion::Ok, None)) {
            (Completion::ClientAborted, _) if self.desk.is_cut_off() => {
                (Completion::Truncated, Some(shutting_down()))
            }
            ending => ending,
        };
        let now = Instant::now();
        let ms_since = |start| Some(now.duration_since(start).as_millis() as u64);
        let mut call = Call {
            tier_outcome: self.receipt().outcome,
            dropped: self.passed.dropped().to_vec(),
            settled_cost_usd: self.spent,
            cost_basis: self.cost_basis,
            latency_ms: ms_since(self.arrived),
            retries: self.attempts.saturating_sub(1),
            error_code: why.as_ref().map(|why| why.code),
            error_message: why.map(|why| why.message.into_owned()),
            ..Call::unsent(self.origin.clone(), completion)
        };
        if let Some(meter) = self.last.take() {
            let usage = meter.billable().map(|(usage, _)| usage);
            call.target = Some(meter.candidate.target);
            call.provider_request_id = meter.provider_request_id;
            call.input_tokens = usage.map(|usage| usage.input);
            call.output_tokens = usage.map(|usage| usage.output);
            call.sanitized_outbound = meter.tally.is_some();
            call.tally = meter.tally.unwrap_or_default();
            call.estimated_cost_usd = Some(meter.reserved);
            call.inference_ms = ms_since(meter.started);
        }
        call
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.settle();
        let call = self.entry();
        let Desk { ledger, refusals, clock, open_calls, .. } = &*self.desk;
        let key = &self.origin.api_key_id;
        // While the ledger is down its entries wait in memory, which refusals must not fill.
        if self.attempts > 0 || (ledger.is_writable() && refusals.has_room(key, clock.now())) {
            ledger.append(Entry::Call(call));
        } else {
            refusals.count(Some(key), clock.now());
        }
        open_calls.fetch_sub(1, SeqCst);
    }
}
