//! Whether there is room for an attempt: in the upstream's health, the budgets and its rate limits.

use std::time::{Duration, Instant};

use doorman_core::ledger::Origin;
use doorman_core::{Code, Rate, Refusal, Upstream};
use doorman_moduleid_policy::{Ask, Funds, Paced};
use doorman_tier_router::{Candidate, Passage};
use tokio::time::{sleep, timeout};

use crate::{Endpoint, errand::Errand, fault::blame};

/// How long an attempt waits for other calls' holds to end, or for an upstream's rate limit.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn endpoint<'a>(
    errand: &Errand<'a>,
    upstream: &Upstream,
) -> Result<&'a Endpoint, Refusal> {
    let no_link = || blame(&upstream.name, Code::TierCapacityUnavailable, "has no link");
    errand.setup.endpoints.get(&upstream.name).ok_or_else(no_link)
}

/// The way to `endpoint`, unless its breaker is open.
pub(crate) fn passage(endpoint: &Endpoint) -> Result<Passage<'_>, Refusal> {
    endpoint.breaker.admit(Instant::now).map_err(|wait| {
        let why = "keeps failing, and is being left alone for a while";
        blame(&endpoint.upstream.name, Code::TierCapacityUnavailable, why)
            .because("breaker_open")
            .retry_after(wait)
    })
}

pub(crate) async fn funds(
    errand: &Errand<'_>,
    origin: &Origin,
    ask: Ask,
) -> Result<Funds, Refusal> {
    let mut first_wait = None;
    loop {
        let shortfall = match errand.desk.quotas.fund(
            &errand.permit,
            errand.purse,
            origin,
            ask,
            errand.desk.clock.now(),
        ) {
            Ok(funds) => return Ok(funds),
            Err(shortfall) => *shortfall,
        };
        let left =
            patience(errand).saturating_sub(first_wait.get_or_insert_with(Instant::now).elapsed());
        match shortfall.released {
            Some(released) if !left.is_zero() => _ = Box::pin(timeout(left, released)).await,
            _ => return Err(shortfall.refusal),
        }
    }
}

/// Shapes traffic before the provider's own 429. Gives those who count the attempt's tokens.
pub(crate) async fn pace(
    errand: &Errand<'_>,
    endpoint: &Endpoint,
    candidate: &Candidate,
) -> Result<Vec<Paced>, Refusal> {
    let (paces, tokens, target) =
        (&errand.desk.quotas.paces, errand.request.tokens_taken(), &candidate.target);
    let tokens_per_minute =
        candidate.deployment.provisioned.as_ref().and_then(|bought| bought.tokens_per_minute);
    let bought = Rate { requests_per_minute: None, tokens_per_minute };
    let provisioned = || Paced::Provisioned(target.deployment.clone());
    let admit = |who: &dyn Fn() -> Paced, rate| {
        errand.job.map(|_| paces.has_some_to_spare(who, rate)).transpose()?;
        paces.admit(who, rate, tokens)
    };
    admit(&provisioned, bought).map_err(|wait| {
        let message = format!("The provisioned capacity of `{}` is full.", target.deployment);
        Refusal::new(Code::TierCapacityUnavailable, message)
            .because("provisioned_capacity_full")
            .retry_after(wait)
    })?;

    let (upstream, mut left) =
        (|| Paced::Upstream(target.selected_provider.clone()), patience(errand));
    while let Err(wait) = admit(&upstream, endpoint.rate) {
        let too_fast =
            || blame(&target.selected_provider, Code::RateLimited, "is at its rate limit");
        left = left
            .checked_sub(wait.max(Duration::from_millis(1)))
            .ok_or_else(|| too_fast().because("upstream_rate_limit").retry_after(wait))?;
        Box::pin(sleep(wait)).await;
    }

    let permit = &errand.permit;
    let counts = |rate: Rate| rate.tokens_per_minute.is_some();
    let counting = [
        counts(bought).then(provisioned),
        counts(endpoint.rate).then(upstream),
        counts(permit.key.rights.limits.rate).then(|| Paced::Key(permit.key.id.clone())),
        counts(permit.module.rate).then(|| Paced::Module(permit.module_id.clone())),
    ];
    Ok(counting.into_iter().flatten().collect())
}

fn patience(errand: &Errand<'_>) -> Duration {
    errand.first_token_timeout().map_or(PATIENCE, |most| most.min(PATIENCE))
}
