//! How the tier that a call got compares with the one that it asked for, and why.

use doorman_core::ledger::{Completion, RolloutMode, Service, TierOutcome};

use super::Tab;
use crate::{Receipt, meter::Meter};

impl Tab {
    /// What the caller is told, given what counts as the service of the last attempt.
    pub(crate) fn receipt(&self, service: fn(&Meter) -> Service) -> Receipt {
        let service = self.last.as_ref().map(service);
        let (outcome, reason) = self.outcome(service.as_ref());
        Receipt {
            request_id: self.origin.request_id,
            compute: self.last.as_ref().map(|meter| meter.candidate.target.compute_tier),
            tier: service
                .map(|service| service.selected_gateway_tier)
                .or(self.origin.requested_gateway_tier.filter(|_| self.replay_of.is_none())),
            outcome,
            reason: reason
                .or(self.replay_of.map(|_| "idempotent_replay"))
                .or(self.is_estimate.then_some("estimated"))
                .or(self.passed.first_reason()),
            cost: None,
        }
    }

    pub(super) fn outcome(&self, service: Option<&Service>) -> (TierOutcome, Option<&'static str>) {
        let (completion, why) = &self.ending;
        let is_refused = matches!(completion, Completion::Rejected | Completion::UpstreamError);
        let Some((service, meter)) = service.zip(self.last.as_ref()).filter(|_| !is_refused) else {
            let outcome = if self.replay_of.is_some() || self.is_estimate {
                TierOutcome::Selected
            } else {
                TierOutcome::Rejected
            };
            return (outcome, why.as_ref().map(|why| why.reason));
        };
        let outcome = TierOutcome::of(self.origin.requested_gateway_tier, service);
        let by_provider = service.selected_gateway_tier != meter.candidate.asked().tier;
        let is_observed =
            self.rollout.as_ref().is_some_and(|note| note.mode != RolloutMode::Enforce);
        let reason = match outcome {
            TierOutcome::Selected if self.has_waited || self.waits.has_queued => {
                return (TierOutcome::Queued, self.passed.first_reason());
            }
            TierOutcome::Selected => return (outcome, None),
            TierOutcome::Upgraded if by_provider => "provider_upgrade",
            TierOutcome::Spillover if by_provider => "provider_spillover",
            _ if by_provider => "provider_downgrade",
            _ if self.is_overdue => "max_queue_delay",
            _ if is_observed => "rollout",
            _ => self.passed.first_reason().unwrap_or("no_deployment"),
        };
        (outcome, Some(reason))
    }
}
