//! A permit's bounds, applied to the counters that all calls share.

use std::sync::Arc;

use doorman_core::ledger::{Dispatch, Origin};
use doorman_core::{
    Caps, Clock, Code, ComputeTier, Funding, Line, Lines, Override, Owner, Rate, Refusal,
    ServiceTier, Usd, utc_day,
};
use jiff::{Timestamp, civil::Date};

use crate::share::{Seat, Shares};
use crate::{Budgets, Hold, Paced, Paces, Permit, Purse, Shortfall};

/// Money, pace and premium share.
pub struct Quotas {
    /// Spending and holds.
    pub budgets: Arc<Budgets>,
    /// Rate limits.
    pub paces: Paces,
    shares: Shares,
}

/// What one attempt needs.
#[derive(Debug, Clone, Copy)]
pub struct Ask {
    /// Where it runs.
    pub compute: ComputeTier,
    /// The budget of its own that it counts toward.
    pub line: Option<Line>,
    /// Its worst case, unless it can cost nothing.
    pub amount: Option<Usd>,
    /// Whether the call is bulk work.
    pub is_bulk: bool,
    /// Whether it is held for hours, as in a provider's batch, and so must leave room for calls.
    pub is_long: bool,
}

/// What was set aside for one attempt. Dropping it gives everything back.
#[derive(Default)]
pub struct Funds {
    /// What it is paid from.
    pub funding: Funding,
    hold: Option<Hold>,
    seat: Option<Seat>,
}

impl Funds {
    /// Spends `cost` on the `line` that was served.
    pub fn settle(self, cost: Usd, line: Option<Line>, today: impl FnOnce() -> Date) {
        self.seat.into_iter().filter(|_| line == Some(Line::Premium)).for_each(Seat::keep);
        if let Some(hold) = self.hold {
            hold.settle(cost, line, today());
        }
    }
}

impl Quotas {
    /// Carries on from `budgets`.
    pub fn new(budgets: Arc<Budgets>) -> Self {
        Self { budgets, paces: Paces::default(), shares: Shares::default() }
    }

    /// Drops the counters that no longer limit anything. A template's modules come and go.
    pub fn forget_idle(&self, now: Timestamp) {
        self.budgets.forget_idle(utc_day(now));
        self.paces.forget_idle();
        self.shares.forget_idle(now.as_second());
    }

    /// Holds a call to its key's and its module's rate limits.
    pub fn admit(&self, permit: &Permit<'_>, input_tokens: u64) -> Result<(), Refusal> {
        let too_fast = |who, wait| {
            let message = format!("{who} has reached its rate limit. Slow down.");
            Refusal::new(Code::RateLimited, message).retry_after(wait)
        };
        // The key first, so that one key's flood does not use up its module's allowance.
        let key = self.paces.admit(
            || Paced::Key(permit.key.id.clone()),
            permit.key.rights.limits.rate,
            input_tokens,
        );
        key.map_err(|wait| too_fast("This key", wait))?;
        let module = self.paces.admit(
            || Paced::Module(permit.module_id.clone()),
            permit.module.rate,
            input_tokens,
        );
        module.map_err(|wait| too_fast("This module", wait))
    }

    /// The same for a batch's item, which takes only what other calls can spare.
    pub fn admit_item(&self, permit: &Permit<'_>, input_tokens: u64) -> Result<(), Refusal> {
        let (key, module) =
            (|| Paced::Key(permit.key.id.clone()), || Paced::Module(permit.module_id.clone()));
        let spare = self.paces.has_some_to_spare(key, permit.key.rights.limits.rate);
        spare.and(self.paces.has_some_to_spare(module, permit.module.rate)).map_err(|wait| {
            Refusal::new(Code::RateLimited, "It waits for its key's or its module's rate limit.")
                .retry_after(wait)
        })?;
        self.admit(permit, input_tokens)
    }

    /// Whether a call for fast capacity is bulk work: by its workflow, its size or its key's rate.
    pub fn is_bulk(&self, permit: &Permit<'_>, input_tokens: u64) -> bool {
        permit.tier == ServiceTier::InteractiveFast && {
            let premium = permit.module.premium.unwrap_or_default();
            let rate = Rate {
                requests_per_minute: premium.bulk_requests_per_minute,
                tokens_per_minute: None,
            };
            permit.workflow.is_bulk
                || premium.bulk_input_tokens.is_some_and(|most| input_tokens > most)
                || self.paces.admit(|| Paced::PremiumOfKey(permit.key.id.clone()), rate, 0).is_err()
        }
    }

    /// Counts a call that is being sent toward its module's traffic.
    pub fn count_sent(&self, permit: &Permit<'_>, clock: &dyn Clock) {
        if permit.module.premium.is_some() {
            self.shares.count(&permit.module_id, clock.now().as_second());
        }
    }

    /// Sets aside what an attempt needs. Premium comes from the ordinary rules, or else an override.
    pub fn fund(
        &self,
        permit: &Permit<'_>,
        purse: &Purse,
        origin: &Origin,
        ask: Ask,
        now: Timestamp,
    ) -> Result<Funds, Box<Shortfall>> {
        let hold = |grant: Option<&Override>, seat| {
            let funding = Funding {
                budget: ask.line.filter(|_| grant.is_none()),
                override_id: grant.map(|grant| grant.id.clone()),
            };
            let owners = Owner::of(origin, ask.compute, &funding).map(|owner| {
                let caps = caps(permit, grant, &owner);
                (owner, caps)
            });
            let hold = ask.amount.map(|amount| {
                self.budgets.reserve(
                    purse,
                    owners,
                    funding.budget,
                    amount,
                    (utc_day(now), ask.is_long),
                )
            });
            Ok(Funds { hold: hold.transpose()?, funding, seat })
        };
        if ask.line != Some(Line::Premium) {
            return hold(None, None);
        }
        let ordinary =
            self.seat(permit, ask, now).map_err(Into::into).and_then(|seat| hold(None, Some(seat)));
        permit
            .overrides
            .iter()
            .fold(ordinary, |funds, grant| funds.or_else(|_| hold(Some(grant), None)))
    }

    /// Sets aside again what a dispatch from before the start reserved, whatever the caps are now.
    pub fn fund_again(&self, dispatch: &Dispatch, now: Timestamp) -> Funds {
        let funding = dispatch.service.funding.clone();
        let owners = Owner::of(&dispatch.origin, dispatch.target.compute_tier, &funding);
        let uncapped = owners.map(|owner| (owner, Lines::default()));
        let (purse, terms) = (Purse::default(), (utc_day(now), false));
        let hold =
            self.budgets.reserve(&purse, uncapped, funding.budget, dispatch.reserved_usd, terms);
        Funds { hold: hold.ok(), funding, seat: None }
    }

    fn seat(&self, permit: &Permit<'_>, ask: Ask, now: Timestamp) -> Result<Seat, Refusal> {
        permit.access.clone()?;
        if ask.is_bulk {
            let message =
                "This is bulk work, which is kept off fast capacity. Ask for another tier.";
            return Err(Refusal::new(Code::TierNotAllowed, message).because("bulk_work"));
        }
        let of_module = permit.module.premium.and_then(|premium| premium.max_traffic_percent);
        let caps = [of_module, permit.key.rights.limits.premium_share_percent];
        self.shares.seat(&permit.module_id, &permit.key.id, caps, now.as_second()).ok_or_else(
            || {
                let message =
                    "Premium calls have reached their share of this module's recent traffic.";
                Refusal::new(Code::TierCapacityUnavailable, message)
                    .because("premium_share_exceeded")
            },
        )
    }
}

fn caps(permit: &Permit<'_>, grant: Option<&Override>, owner: &Owner) -> Lines<Caps> {
    let none = Caps::default();
    let only = |total| Lines::new(total, none, none);
    match owner {
        Owner::Module(_) => {
            let spillover =
                permit.module.spillover.unwrap_or(Caps { daily: None, monthly: Some(Usd::ZERO) });
            Lines::new(
                permit.module.caps,
                permit.module.premium.unwrap_or_default().caps,
                spillover,
            )
        }
        Owner::Key(_) => {
            let limits = &permit.key.rights.limits;
            let total = Caps { daily: limits.daily_budget_usd, monthly: limits.monthly_budget_usd };
            Lines::new(total, Caps { daily: limits.premium_daily_budget_usd, monthly: None }, none)
        }
        Owner::Compute(ComputeTier::External) => only(permit.policy.external_caps),
        Owner::Compute(_) => only(permit.policy.burst_caps),
        Owner::Upstream(_) => only(none),
        Owner::Override(_) => {
            only(Caps { daily: None, monthly: grant.map(|grant| grant.budget_usd) })
        }
    }
}
