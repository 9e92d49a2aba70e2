use std::{collections::BTreeMap, sync::Arc, time::Duration};

use doorman_core::{Code, Month, Refusal, Usd};
use parking_lot::Mutex;

/// Spending by UTC month. A call holds its worst case until it is settled, so concurrent calls
/// cannot pass the cap together.
#[derive(Debug)]
pub struct Budget(Mutex<Books>);

#[derive(Debug)]
struct Books {
    spent: BTreeMap<Month, Usd>,
    held: Usd,
}

impl Budget {
    /// Carries on from what was `spent` so far.
    pub fn new(spent: BTreeMap<Month, Usd>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Books { spent, held: Usd::ZERO })))
    }

    /// Holds `amount`, if that keeps `month` within `cap`.
    pub fn reserve(self: &Arc<Self>, amount: Usd, cap: Usd, month: Month) -> Result<Hold, Refusal> {
        let mut books = self.0.lock();
        let (spent, held) = (books.spent.get(&month).copied().unwrap_or_default(), books.held);
        if spent + held + amount <= cap {
            books.held = held + amount;
            return Ok(Hold { budget: self.clone(), amount });
        }
        drop(books);
        let figures = format!(
            "This call could cost ${amount}, and of the monthly external budget of ${cap}, \
             ${spent} is spent and ${held} is held by calls in progress."
        );
        Err(if spent + amount <= cap {
            Refusal::new(Code::BudgetHeld, figures + " Try again shortly.")
                .retry_after(Duration::from_secs(1))
        } else {
            Refusal::new(
                Code::BudgetExhausted,
                figures + " Lower `max_tokens` or raise the budget.",
            )
        })
    }
}

/// Money set aside for one attempt. Dropping it gives all of it back.
#[derive(Debug)]
pub struct Hold {
    budget: Arc<Budget>,
    amount: Usd,
}

impl Hold {
    /// Spends `cost` in `month`, in full even if more than was held.
    pub fn settle(self, cost: Usd, month: Month) {
        let mut books = self.budget.0.lock();
        let spent = books.spent.entry(month).or_default();
        *spent = *spent + cost;
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut books = self.budget.0.lock();
        books.held = books.held - self.amount;
    }
}
