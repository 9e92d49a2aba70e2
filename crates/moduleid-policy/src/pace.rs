//! Rate limits, by requests and by tokens.

use std::{num::NonZeroU32, time::Duration, time::Instant};

use dashmap::DashMap;
use doorman_core::{KeyId, ModuleId, Name, Rate};
use governor::clock::{Clock, MonotonicClock};
use governor::middleware::{StateInformationMiddleware, StateSnapshot};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

type Limiter = DefaultDirectRateLimiter<StateInformationMiddleware>;

/// Whatever can have a rate limit.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Paced {
    /// A client key.
    Key(KeyId),
    /// A client key's requests for fast capacity.
    PremiumOfKey(KeyId),
    /// A tenant.
    Module(ModuleId),
    /// Everything sent to one upstream.
    Upstream(Name),
    /// A provisioned deployment.
    Provisioned(Name),
}

/// Everyone's limiters. Each allows a minute's worth at once, and refills evenly.
#[derive(Default)]
pub struct Paces(DashMap<Paced, Pace>);

struct Pace {
    rate: Rate,
    requests: Option<Limiter>,
    tokens: Option<Limiter>,
    /// Tokens that were used and not yet taken from the limiter. The next call pays for them.
    owed: u64,
    /// Tokens taken for a request that was then refused. A limiter gives nothing back.
    paid_ahead: u64,
    last_used: Instant,
    /// When both limiters will be half full again.
    low_until: Instant,
}

impl Paces {
    /// Admits one request of about so many input tokens, or says how long to wait.
    pub fn admit(
        &self,
        who: impl FnOnce() -> Paced,
        rate: Rate,
        tokens: u64,
    ) -> Result<(), Duration> {
        if rate == Rate::default() {
            return Ok(());
        }
        let mut pace = self.0.entry(who()).or_insert_with(|| Pace::new(rate));
        if pace.rate != rate {
            *pace = Pace::new(rate);
        }
        pace.admit(tokens)
    }

    /// Says how long work that can wait must, to leave half a minute's worth to calls that cannot.
    pub fn has_some_to_spare(
        &self,
        who: impl FnOnce() -> Paced,
        rate: Rate,
    ) -> Result<(), Duration> {
        let pace = (rate != Rate::default()).then(|| self.0.get(&who())).flatten();
        let low_until = pace.filter(|pace| pace.rate == rate).map(|pace| pace.low_until);
        low_until.and_then(|until| until.checked_duration_since(Instant::now())).map_or(Ok(()), Err)
    }

    pub(crate) fn forget_idle(&self) {
        self.0.retain(|_, pace| pace.last_used.elapsed() < Duration::from_hours(1));
    }

    /// Counts tokens beyond those that a request was admitted with, such as its output.
    pub fn owe(&self, who: &Paced, tokens: u64) {
        if let Some(mut pace) = self.0.get_mut(who) {
            pace.owed = pace.owed.saturating_add(tokens);
        }
    }
}

impl Pace {
    fn new(rate: Rate) -> Self {
        let limiter =
            |per_minute| RateLimiter::direct(Quota::per_minute(per_minute)).with_middleware();
        Self {
            rate,
            requests: rate.requests_per_minute.map(limiter),
            tokens: rate.tokens_per_minute.map(limiter),
            owed: 0,
            paid_ahead: 0,
            last_used: Instant::now(),
            low_until: Instant::now(),
        }
    }

    fn admit(&mut self, tokens: u64) -> Result<(), Duration> {
        self.last_used = Instant::now();
        while self.owed > 0 {
            self.owed = self.take_tokens(self.owed)?;
        }
        // A request larger than the whole limit goes when the limiter is full, and is paid off after.
        let unpaid = self.take_tokens(tokens.saturating_sub(self.paid_ahead))?;
        match self.requests.as_ref().map(RateLimiter::check) {
            Some(Err(early)) => {
                self.paid_ahead = self.paid_ahead.max(tokens - unpaid);
                return Err(early.wait_time_from(MonotonicClock.now()));
            }
            Some(Ok(left)) => self.note(&left),
            None => {}
        }
        (self.owed, self.paid_ahead) = (unpaid, self.paid_ahead.saturating_sub(tokens));
        Ok(())
    }

    /// Takes up to a minute's worth, and gives what is left to pay.
    fn take_tokens(&mut self, wanted: u64) -> Result<u64, Duration> {
        let Some((limiter, per_minute)) = self.tokens.as_ref().zip(self.rate.tokens_per_minute)
        else {
            return Ok(0);
        };
        let taken = u32::try_from(wanted).unwrap_or(u32::MAX).min(per_minute.get());
        match NonZeroU32::new(taken).and_then(|taken| limiter.check_n(taken).ok()) {
            Some(Err(early)) => return Err(early.wait_time_from(MonotonicClock.now())),
            Some(Ok(left)) => self.note(&left),
            None => {}
        }
        Ok(wanted - u64::from(taken))
    }

    fn note(&mut self, left: &StateSnapshot) {
        let quota = left.quota();
        let short = (quota.burst_size().get() / 2).saturating_sub(left.remaining_burst_capacity());
        self.low_until = self.low_until.max(self.last_used + quota.replenish_interval() * short);
    }
}
