//! What would become of a call, found without sending it or spending anything.

use doorman_core::ledger::{Origin, RolloutMode, RolloutNote, TierOutcome};
use doorman_core::{Line, Name, Refusal, ServiceTier, Usd};
use doorman_moduleid_policy::{Placement, WhenUnavailable};

use crate::errand::{Errand, Step};
use crate::{fault::Fault, parcel::Parcel, room};

/// One candidate, and what would come of trying it.
#[derive(Debug, Clone)]
pub struct Considered {
    /// The deployment.
    pub deployment: Name,
    /// Its class of capacity.
    pub capacity: Name,
    /// The service tier that it would serve.
    pub tier: ServiceTier,
    /// The budget of its own that it would count toward.
    pub line: Option<Line>,
    /// What would be reserved, if it came that far.
    pub quote: Option<Usd>,
    /// Why it would be passed over.
    pub dropped: Option<Refusal>,
}

/// Each candidate in order. If none would serve, one that is only second best does.
pub(crate) async fn consider_all(
    errand: &Errand<'_>,
    mode: RolloutMode,
    origin: &Origin,
) -> Vec<Considered> {
    let mut all = Vec::new();
    for step in errand.steps(mode) {
        all.push(consider(errand, step, origin).await);
    }
    for (index, step) in errand.steps(mode).enumerate() {
        let is_second_best =
            all[index].dropped.clone().is_some_and(|why| Fault::from(why).is_second_best());
        if is_second_best && all.iter().all(|one| one.dropped.is_some()) {
            all[index] = consider(errand, Step { is_last_resort: true, ..step }, origin).await;
        }
    }
    all
}

pub(crate) async fn consider(errand: &Errand<'_>, step: Step<'_>, origin: &Origin) -> Considered {
    let mut quote = None;
    let outcome = async {
        let candidate = errand.vet(step)?;
        let Some(format) = errand.format_at(&candidate) else { return Ok(()) };
        let endpoint = room::endpoint(errand, &candidate.deployment.upstream)?;
        room::passage(endpoint)?;
        let parcel = Parcel::pack(errand, endpoint, (&candidate, format), step).await?;
        quote = Some(parcel.quote);
        let funds = errand.desk.quotas.fund(
            &errand.permit,
            errand.purse,
            origin,
            parcel.ask,
            errand.desk.clock.now(),
        );
        funds.map(drop).map_err(|shortfall| shortfall.refusal)
    };
    let dropped = outcome.await.err();
    let offer = step.candidate.asked();
    let deployment = step.candidate.deployment.name.clone();
    Considered {
        deployment,
        capacity: offer.class.clone(),
        tier: offer.tier,
        line: step.line,
        quote,
        dropped,
    }
}

/// What the ledger says of a call that is part of a rollout.
pub(crate) async fn note(
    errand: &Errand<'_>,
    placement: Placement,
    origin: &Origin,
) -> RolloutNote {
    let Placement { mode, is_in_cohort } = placement;
    let (proposed_tier, would_be, reason) = match (mode, errand.permit.may_ask()) {
        (RolloutMode::Enforce, _) => (None, None, None),
        (RolloutMode::Shadow, Err(refusal)) => {
            (Some(ServiceTier::InteractiveStandard), None, Some(refusal.reason))
        }
        (RolloutMode::Shadow, Ok(())) if errand.is_bulk => {
            (Some(ServiceTier::BackgroundDiscount), None, Some("bulk_work"))
        }
        (RolloutMode::Shadow, Ok(())) => (Some(errand.permit.tier), None, None),
        (RolloutMode::DryRun, Err(refusal)) => {
            (None, Some(TierOutcome::Rejected), Some(refusal.reason))
        }
        (RolloutMode::DryRun, Ok(())) => {
            let (tier, outcome, reason) = enforce(errand, origin).await;
            (tier, Some(outcome), reason)
        }
    };
    RolloutNote {
        mode,
        cohort: is_in_cohort,
        proposed_tier,
        would_be,
        reason: reason.map(Into::into),
    }
}

async fn enforce(
    errand: &Errand<'_>,
    origin: &Origin,
) -> (Option<ServiceTier>, TierOutcome, Option<&'static str>) {
    let (asked, mut first_refusal) = (errand.permit.tier, None);
    let reason = |refusal: &Option<Refusal>| {
        Some(refusal.as_ref().map_or("no_deployment", |refusal| refusal.reason))
    };
    for considered in consider_all(errand, RolloutMode::Enforce, origin).await {
        match considered {
            Considered { dropped: Some(refusal), .. } => {
                first_refusal = first_refusal.or(Some(refusal))
            }
            Considered { tier, .. } if tier == asked => {
                return (Some(tier), TierOutcome::Selected, None);
            }
            Considered { tier, line, .. } => {
                return (
                    Some(tier),
                    TierOutcome::between(asked, tier, line),
                    reason(&first_refusal),
                );
            }
        }
    }
    let why = reason(&first_refusal);
    let queues = errand.permit.workflow.when_unavailable == WhenUnavailable::Queue;
    match first_refusal.map(Fault::from) {
        Some(fault) if queues && fault.may_pass() => (Some(asked), TierOutcome::Queued, why),
        _ => (None, TierOutcome::Rejected, why),
    }
}
