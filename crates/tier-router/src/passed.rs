use doorman_core::{Code, Refusal, ServiceTier, ledger::Dropped};

use crate::Candidate;

/// The candidates that a call has passed over, and why.
#[derive(Debug, Default)]
pub struct Passed {
    dropped: Vec<Dropped>,
    weightiest: Option<(Weight, Refusal)>,
}

/// Which reason a caller hears when there are several, least telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Policy,
    Capacity,
    BudgetSpent,
    /// Above a spent budget, because waiting will help.
    BudgetHeld,
    Tried,
}

impl Passed {
    /// Notes why `candidate` did not serve.
    pub fn note(&mut self, candidate: &Candidate, why: Refusal) {
        let weight = match why.code {
            Code::UpstreamError | Code::UpstreamTimeout | Code::RateLimited => Weight::Tried,
            Code::BudgetHeld => Weight::BudgetHeld,
            Code::BudgetExhausted => Weight::BudgetSpent,
            Code::TierCapacityUnavailable => Weight::Capacity,
            _ => Weight::Policy,
        };
        self.dropped
            .push(Dropped { deployment: candidate.deployment.name.clone(), reason: why.code });
        if self.weightiest.as_ref().is_none_or(|(heaviest, _)| weight >= *heaviest) {
            self.weightiest = Some((weight, why));
        }
    }

    /// The candidates noted so far, in order.
    pub fn dropped(&self) -> &[Dropped] {
        &self.dropped
    }

    /// The answer when no candidate of `tier` is left.
    pub fn verdict(&self, tier: ServiceTier) -> Refusal {
        self.weightiest.as_ref().map(|(_, refusal)| refusal.clone()).unwrap_or_else(|| {
            let message = format!("This model has no deployment for the tier {}.", tier.as_str());
            Refusal::new(Code::TierCapacityUnavailable, message).finally()
        })
    }
}
