//! Whose time a running machine is spending.

use std::collections::BTreeMap;
use std::time::Duration;

use doorman_core::ledger::{Share, Uptime};
use doorman_core::{ModuleId, Usd};
use tokio::time::Instant;

#[derive(Default)]
pub(crate) struct Meter {
    /// Up to when time is counted. Nothing while the machine is off.
    counted_to: Option<Instant>,
    /// Since the last entry.
    elapsed: Duration,
    /// What the budget has been charged for that.
    charged: Usd,
    users: BTreeMap<ModuleId, User>,
}

#[derive(Default)]
struct User {
    calls: u32,
    time: Duration,
}

pub(crate) fn price(hourly: Usd, time: Duration) -> Usd {
    Usd::from_picos(hourly.picos().saturating_mul(time.as_millis()).div_ceil(3_600_000))
}

impl Meter {
    /// `unseen` has passed already, with no call.
    pub(crate) fn switch_on(&mut self, unseen: Duration) {
        (self.counted_to, self.elapsed) = (Some(Instant::now()), unseen);
    }

    pub(crate) fn switch_off(&mut self) {
        self.count();
        self.counted_to = None;
    }

    pub(crate) fn is_on(&self) -> bool {
        self.counted_to.is_some()
    }

    pub(crate) fn begin_call(&mut self, module: &ModuleId) {
        self.count();
        self.users.entry(module.clone()).or_default().calls += 1;
    }

    pub(crate) fn end_call(&mut self, module: &ModuleId) {
        self.count();
        self.users.get_mut(module).into_iter().for_each(|user| user.calls -= 1);
    }

    fn count(&mut self) {
        let Some(counted_to) = &mut self.counted_to else { return };
        let now = Instant::now();
        let time = now - std::mem::replace(counted_to, now);
        self.elapsed += time;
        let calls: u32 = self.users.values().map(|user| user.calls).sum();
        self.users.values_mut().for_each(|user| user.time += time * user.calls / calls.max(1));
    }

    /// What the budget has not yet been charged.
    pub(crate) fn take_cost(&mut self, hourly: Usd) -> Usd {
        self.count();
        let cost = price(hourly, self.elapsed);
        cost - std::mem::replace(&mut self.charged, cost)
    }

    /// The time since the last entry, as far as it has been charged.
    pub(crate) fn uptime(&self) -> Uptime {
        let ms = self.elapsed.as_millis();
        let share = |(module, user): (&ModuleId, &User)| Share {
            module: module.clone(),
            ms: user.time.as_millis() as u64,
            cost_usd: Usd::from_picos(
                self.charged.picos().saturating_mul(user.time.as_millis()) / ms.max(1),
            ),
        };
        let shares: Vec<_> = self.users.iter().map(share).filter(|share| share.ms > 0).collect();
        Uptime {
            ms: ms as u64,
            cost_usd: self.charged,
            idle_ms: ms as u64 - shares.iter().map(|share| share.ms).sum::<u64>(),
            idle_cost_usd: shares.iter().fold(self.charged, |rest, share| rest - share.cost_usd),
            shares,
        }
    }

    /// The same, for an entry. The next one begins here.
    pub(crate) fn take_uptime(&mut self) -> Uptime {
        let uptime = self.uptime();
        (self.elapsed, self.charged) = Default::default();
        self.users.retain(|_, user| {
            user.time = Duration::ZERO;
            user.calls > 0
        });
        uptime
    }
}
