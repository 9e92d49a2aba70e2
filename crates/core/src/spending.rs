//! Who is charged for an attempt, and how charges add up by day and month. The budgets in memory
//! and the fold over the ledger both use this, so a restart finds the totals that it left.

use std::fmt;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::ledger::Origin;
use crate::{ComputeTier, KeyId, ModuleId, Name, Usd};

/// Someone who can have a budget.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// A tenant.
    Module(ModuleId),
    /// A client key.
    Key(KeyId),
    /// All calls to one compute tier.
    Compute(ComputeTier),
    /// A temporary grant of premium. Its budget is for its whole life.
    Override(Name),
    /// One upstream's calls and uptime. It has no cap, and so holds nothing.
    Upstream(Name),
}

impl Owner {
    /// Everyone who is charged for an attempt.
    pub fn of(
        origin: &Origin,
        compute: ComputeTier,
        funding: &Funding,
    ) -> impl Iterator<Item = Self> + use<> {
        let module = origin.module_id.clone().map(Self::Module);
        let key = Some(Self::Key(origin.api_key_id.clone()));
        let compute = (compute != ComputeTier::Local).then_some(Self::Compute(compute));
        [key, module, funding.override_id.clone().map(Self::Override), compute]
            .into_iter()
            .flatten()
    }

    /// The day under which this owner's charges of `today` are kept.
    pub fn day(&self, today: Date) -> Date {
        if matches!(self, Self::Override(_)) { Date::ZERO } else { today }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(id) => write!(f, "the module `{id}`"),
            Self::Key(_) => f.write_str("this key"),
            Self::Compute(compute) => write!(f, "{} compute", compute.as_str()),
            Self::Upstream(name) => write!(f, "the upstream `{name}`"),
            Self::Override(id) => write!(f, "the override {id}"),
        }
    }
}

/// A part of an owner's spending that can have a budget of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// Fast capacity.
    Premium,
    /// Standard capacity that stood in for a tier that was full.
    Spillover,
}

/// What an attempt is paid from, beside the total budgets.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Funding {
    /// The budget of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Line>,
    /// The override that pays in place of the premium budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_id: Option<Name>,
}

/// Amounts for everything and for each [`Line`].
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines<T>([T; 3]);

impl<T> Lines<T> {
    /// For everything, for premium and for spillover.
    pub fn new(total: T, premium: T, spillover: T) -> Self {
        Self([total, premium, spillover])
    }

    /// The amount for `line`, or the total.
    pub fn get(&self, line: Option<Line>) -> &T {
        &self.0[line.map_or(0, |line| line as usize + 1)]
    }

    /// Changes the amounts that something charged to `line` counts toward.
    pub fn update(&mut self, line: Option<Line>, change: impl Fn(&mut T)) {
        change(&mut self.0[0]);
        line.into_iter().for_each(|line| change(&mut self.0[line as usize + 1]));
    }
}

/// One owner's spending on the last UTC day on which they spent, and in its month.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spending {
    day: Date,
    /// That day's.
    pub daily: Lines<Usd>,
    /// That month's.
    pub monthly: Lines<Usd>,
}

impl Spending {
    /// Moves on to `day`. A clock that was set back gives no fresh budget.
    pub fn turn_to(&mut self, day: Date) {
        if day > self.day {
            let is_same_month = day.first_of_month() == self.day.first_of_month();
            let monthly = if is_same_month { self.monthly } else { Lines::default() };
            *self = Self { day, daily: Lines::default(), monthly };
        }
    }

    /// Whether any of it counts against a budget on `day`.
    pub fn counts_on(&self, day: Date) -> bool {
        self.day >= day.first_of_month() && !self.monthly.get(None).is_zero()
    }

    /// Charges `cost` on `day`.
    pub fn add(&mut self, day: Date, line: Option<Line>, cost: Usd) {
        self.turn_to(day);
        self.daily.update(line, |spent| *spent = *spent + cost);
        self.monthly.update(line, |spent| *spent = *spent + cost);
    }
}

/// The most that may be spent in a UTC day and month.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Caps {
    /// In a day.
    pub daily: Option<Usd>,
    /// In a month.
    pub monthly: Option<Usd>,
}
