use doorman_core::{Code, Refusal, ServiceTier, ledger::Dropped};

use crate::Candidate;

/// The candidates that a call has passed over, and why.
#[derive(Debug, Default)]
pub struct Passed {
    dropped: Vec<Dropped>,
    first_reason: Option<&'static str>,
    weightiest: Option<(Weight, Refusal)>,
}

/// Which reason a caller hears when there are several, least telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Shape,
    Policy,
    Capacity,
    BudgetSpent,
    /// Above a spent budget, because waiting will help.
    BudgetHeld,
    Tried,
}

impl Passed {
    /// Notes why `candidate` did not serve.
    pub fn note(&mut self, candidate: &Candidate, why: Refusal, was_tried: bool) {
        let weight = match why.code {
            _ if was_tried || why.reason == "paused" => Weight::Tried,
            Code::BudgetHeld => Weight::BudgetHeld,
            Code::BudgetExhausted => Weight::BudgetSpent,
            Code::TierCapacityUnavailable | Code::RateLimited => Weight::Capacity,
            Code::InvalidRequest => Weight::Shape,
            _ => Weight::Policy,
        };
        let (deployment, capacity) =
            (candidate.deployment.name.clone(), candidate.class().name.clone());
        let dropped = Dropped { deployment, capacity, reason: why.reason.into() };
        self.first_reason.get_or_insert(why.reason);
        if !self.dropped.contains(&dropped) {
            self.dropped.push(dropped);
        }
        // Among untried ones, one that time can cure counts for more: a workflow may wait for it.
        let rank = |weight, why: &Refusal| (weight, weight == Weight::Tried || !why.is_final);
        if self
            .weightiest
            .as_ref()
            .is_none_or(|(heaviest, kept)| rank(weight, &why) >= rank(*heaviest, kept))
        {
            self.weightiest = Some((weight, why));
        }
    }

    /// The candidates noted so far, in order, once for each reason.
    pub fn dropped(&self) -> &[Dropped] {
        &self.dropped
    }

    /// Why the first candidate did not serve.
    pub fn first_reason(&self) -> Option<&'static str> {
        self.first_reason
    }

    /// The answer now that no candidate of `tier` is left. The next one starts afresh.
    pub fn verdict(&mut self, tier: ServiceTier) -> Refusal {
        self.weightiest.take().map(|(_, refusal)| refusal).unwrap_or_else(|| {
            let message = format!("This model has no deployment for the tier {}.", tier.as_str());
            Refusal::new(Code::TierCapacityUnavailable, message).because("no_deployment").finally()
        })
    }
}
