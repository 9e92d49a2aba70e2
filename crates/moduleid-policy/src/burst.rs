//! The burst budget, as machines draw on it.

use std::sync::Arc;

use doorman_core::{Caps, Code, ComputeTier, Name, Owner, Refusal, UptimeBudget, Usd, utc_day};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::Budgets;

/// Pays for uptime out of [`Budgets`].
#[derive(Debug)]
pub struct BurstBudget {
    budgets: Arc<Budgets>,
    caps: Mutex<Caps>,
}

impl BurstBudget {
    /// With no cap yet.
    pub fn new(budgets: Arc<Budgets>) -> Self {
        Self { budgets, caps: Mutex::default() }
    }

    /// Puts other caps in force.
    pub fn cap(&self, caps: Caps) {
        *self.caps.lock() = caps;
    }
}

impl UptimeBudget for BurstBudget {
    fn check(&self, margin: Usd, now: Timestamp) -> Result<(), Refusal> {
        self.budgets.check_burst(*self.caps.lock(), margin, now)
    }

    fn spend(&self, name: &Name, cost: Usd, now: Timestamp) {
        for owner in [Owner::Compute(ComputeTier::Burst), Owner::Upstream(name.clone())] {
            self.budgets.spend(owner, cost, utc_day(now));
        }
    }
}

impl Budgets {
    /// Refuses unless more than `margin`, or a tenth of the cap if that is less, is left of each burst budget.
    pub fn check_burst(&self, caps: Caps, margin: Usd, now: Timestamp) -> Result<(), Refusal> {
        let (spent, _) = self.standing(Owner::Compute(ComputeTier::Burst), utc_day(now));
        for (period, cap, spent) in
            [("daily", caps.daily, spent.daily), ("monthly", caps.monthly, spent.monthly)]
        {
            let spent = *spent.get(None);
            if let Some(cap) =
                cap.filter(|cap| spent + margin.min(Usd::from_picos(cap.picos() / 10)) >= *cap)
            {
                let message = format!(
                    "Of the {period} budget of burst compute, which is ${cap}, too little is left to run a machine. The operator can raise it."
                );
                return Err(Refusal::new(Code::BudgetExhausted, message));
            }
        }
        Ok(())
    }
}
