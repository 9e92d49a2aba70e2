//! Hard budgets. A call holds its worst case until it is settled, so calls cannot pass a cap together.

use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use doorman_core::{Caps, Code, Line, Lines, Owner, Refusal, Spending, Usd};
use foldhash::fast::RandomState;
use jiff::civil::Date;
use parking_lot::Mutex;
use tokio::sync::{Notify, futures::OwnedNotified};

use crate::Purse;

/// Everyone's spending and holds. Each owner has a lock of their own.
#[derive(Debug, Default)]
pub struct Budgets(DashMap<Owner, Arc<Account>, RandomState>);

#[derive(Debug)]
pub(crate) struct Account {
    pub(crate) owner: Owner,
    books: Mutex<Books>,
}

#[derive(Debug, Default)]
struct Books {
    spent: Spending,
    held: Lines<Usd>,
    /// There while someone waits for a hold to end.
    released: Option<Arc<Notify>>,
}

/// Why money could not be held.
#[derive(Debug)]
pub struct Shortfall {
    /// What to tell the caller.
    pub refusal: Refusal,
    /// Set if only other calls' holds are in the way, and ready when one of them ends.
    pub released: Option<OwnedNotified>,
}

impl From<Refusal> for Box<Shortfall> {
    fn from(refusal: Refusal) -> Self {
        Box::new(Shortfall { refusal, released: None })
    }
}

impl Budgets {
    /// Carries on from what each owner has spent.
    pub fn new(spent: impl IntoIterator<Item = (Owner, Spending)>) -> Self {
        Self(
            spent
                .into_iter()
                .map(|(owner, spent)| (owner.clone(), Account::new(owner, spent)))
                .collect(),
        )
    }

    /// Holds `amount` on `line` for all of `owners`, each within their caps, or for none of them.
    /// With `leaves_half`, it is not added to other holds past half of what a budget has left.
    pub fn reserve(
        &self,
        purse: &Purse,
        owners: impl Iterator<Item = (Owner, Lines<Caps>)>,
        line: Option<Line>,
        amount: Usd,
        (today, leaves_half): (Date, bool),
    ) -> Result<Hold, Box<Shortfall>> {
        let mut hold = Hold { accounts: Vec::with_capacity(4), line, amount };
        let mut held_up = None;
        for (owner, caps) in owners {
            let account = purse.find(&owner).unwrap_or_else(|| self.account(owner));
            match account.reserve(&caps, line, amount, (today, leaves_half)) {
                Ok(()) => hold.accounts.push(account),
                // Waiting is no use if a later budget is spent.
                Err(shortfall) if shortfall.released.is_some() => held_up = Some(shortfall),
                Err(spent) => return Err(spent),
            }
        }
        held_up.map_or(Ok(hold), Err)
    }

    /// Charges `owner` for what needed no hold.
    pub fn spend(&self, owner: Owner, cost: Usd, today: Date) {
        self.account(owner).books.lock().spent.add(today, None, cost);
    }

    /// What `owner` has spent as of `today`, and what is held.
    pub fn standing(&self, owner: Owner, today: Date) -> (Spending, Lines<Usd>) {
        let account = self.account(owner);
        let mut books = account.books.lock();
        books.spent.turn_to(account.owner.day(today));
        (books.spent, books.held)
    }

    /// Forgets owners who hold nothing and have spent nothing this month.
    pub(crate) fn forget_idle(&self, today: Date) {
        self.0.retain(|owner, account| {
            Arc::strong_count(account) > 1 || account.books.lock().spent.counts_on(owner.day(today))
        });
    }

    pub(crate) fn account(&self, owner: Owner) -> Arc<Account> {
        let known = self.0.get(&owner).map(|account| account.clone());
        known.unwrap_or_else(|| {
            self.0
                .entry(owner.clone())
                .or_insert_with(|| Account::new(owner, Spending::default()))
                .clone()
        })
    }
}

impl Account {
    fn new(owner: Owner, spent: Spending) -> Arc<Self> {
        Arc::new(Self { owner, books: Mutex::new(Books { spent, ..Books::default() }) })
    }

    fn reserve(
        &self,
        caps: &Lines<Caps>,
        line: Option<Line>,
        amount: Usd,
        (today, leaves_half): (Date, bool),
    ) -> Result<(), Box<Shortfall>> {
        let mut books = self.books.lock();
        books.spent.turn_to(self.owner.day(today));
        let standings = [None].into_iter().chain(line.map(Some)).flat_map(|line| {
            let (Caps { daily, monthly }, held) = (*caps.get(line), *books.held.get(line));
            let periods =
                [("daily ", daily, books.spent.daily), ("monthly ", monthly, books.spent.monthly)];
            periods.into_iter().filter_map(move |(period, cap, spent)| {
                Some(Standing { period, line, cap: cap?, spent: *spent.get(line), held })
            })
        });
        let passed = standings.filter(|one| {
            let held = one.held + amount;
            let left_for_others = if leaves_half && !one.held.is_zero() { held } else { Usd::ZERO };
            one.spent + held + left_for_others > one.cap
        });
        let Some(worst) = passed.max_by_key(|one| one.spent + amount > one.cap) else {
            books.held.update(line, |held| *held = *held + amount);
            return Ok(());
        };
        let refusal = worst.refusal(&self.owner, amount);
        let released = (refusal.code == Code::BudgetHeld)
            .then(|| books.released.get_or_insert_default().clone().notified_owned());
        Err(Box::new(Shortfall { refusal, released }))
    }

    fn release(&self, hold: &Hold, spend: impl FnOnce(&mut Spending)) {
        let mut books = self.books.lock();
        spend(&mut books.spent);
        books.held.update(hold.line, |held| *held = *held - hold.amount);
        let released = books.released.take();
        drop(books);
        released.iter().for_each(|released| released.notify_waiters());
    }
}

/// How one cap stands.
struct Standing {
    period: &'static str,
    line: Option<Line>,
    cap: Usd,
    spent: Usd,
    held: Usd,
}

impl Standing {
    fn refusal(&self, owner: &Owner, amount: Usd) -> Refusal {
        let Self { cap, spent, held, .. } = self;
        let period = if matches!(owner, Owner::Override(_)) { "" } else { self.period };
        let (line, reason) = match self.line {
            None => ("", "budget_exhausted"),
            Some(Line::Premium) => ("premium ", "premium_budget_exhausted"),
            Some(Line::Spillover) => ("spillover ", "spillover_budget_exhausted"),
        };
        let figures = format!(
            "This call could cost ${amount}. Of the {period}{line}budget of {owner}, which is ${cap}, \
             ${spent} is spent and ${held} is held by calls and jobs in progress."
        );
        if *spent + amount <= *cap {
            Refusal::new(Code::BudgetHeld, figures + " Try again shortly.")
                .retry_after(Duration::from_secs(1))
        } else {
            Refusal::new(
                Code::BudgetExhausted,
                figures + " Lower `max_tokens` or raise the budget.",
            )
            .because(reason)
        }
    }
}

/// Money set aside for one attempt. Dropping it gives all of it back.
#[derive(Debug)]
pub struct Hold {
    accounts: Vec<Arc<Account>>,
    line: Option<Line>,
    amount: Usd,
}

impl Hold {
    /// Spends `cost` on the `line` that was served, in full even if more than was held.
    pub fn settle(mut self, cost: Usd, line: Option<Line>, today: Date) {
        for account in std::mem::take(&mut self.accounts) {
            account.release(&self, |spent| spent.add(account.owner.day(today), line, cost));
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.accounts.iter().for_each(|account| account.release(self, |_| {}));
    }
}
