//! A machine's entries in the ledger, and its charges to the budget.

use std::{convert::Infallible, time::Duration};

use doorman_core::ledger::{Entry, MachineEntry, MachineEvent};
use doorman_core::{ComputeTier, DriverError, Refusal};
use tokio::time::sleep;

use crate::board::{Board, Shared};
use crate::meter::price;

const CHARGES_BETWEEN_ENTRIES: u32 = 60;

/// The uptime that the budget must still cover, since a stop takes time too.
const MARGIN: Duration = Duration::from_mins(1);

impl Shared {
    pub(crate) fn can_pay(&self, board: &Board) -> Result<(), Refusal> {
        match self.profile.compute {
            ComputeTier::Burst => self
                .profile
                .budget
                .check(price(board.terms.hourly_usd, MARGIN), self.profile.clock.now()),
            _ => Ok(()),
        }
    }

    pub(crate) fn can_start(&self, board: &Board) -> Result<(), Refusal> {
        let is_writable = self.profile.ledger.is_writable();
        is_writable
            .then_some(())
            .ok_or_else(|| self.not_ready("is not started while the ledger cannot write"))?;
        self.can_pay(board)
    }

    pub(crate) fn charge(&self, board: &mut Board) {
        let cost = board.meter.take_cost(board.terms.hourly_usd);
        if !cost.is_zero() {
            self.profile.budget.spend(&self.profile.upstream, cost, self.profile.clock.now());
        }
    }

    pub(crate) fn record(
        &self,
        board: &mut Board,
        event: MachineEvent,
        reason: Option<&str>,
        fault: Option<&DriverError>,
    ) {
        self.charge(board);
        let is_rented = self.profile.compute == ComputeTier::Burst;
        let entry = MachineEntry {
            upstream: self.profile.upstream.clone(),
            compute_tier: self.profile.compute,
            event,
            reason: reason.map(Into::into),
            error_message: fault.map(|fault| self.sentence(fault)),
            uptime: Some(board.meter.take_uptime()).filter(|uptime| is_rented && uptime.ms > 0),
        };
        if event != MachineEvent::Running || entry.uptime.is_some() {
            board.history.absorb(&entry, self.profile.clock.now());
            self.profile.ledger.append(Entry::Machine(Box::new(entry)));
        }
    }

    pub(crate) async fn keep_books(&self) -> Infallible {
        loop {
            for _ in 0..CHARGES_BETWEEN_ENTRIES {
                sleep(Duration::from_secs(1)).await;
                self.charge(&mut self.board());
            }
            // While the ledger is down its entries wait in memory, and one can hold the whole time.
            if self.profile.ledger.is_writable() {
                self.record(&mut self.board(), MachineEvent::Running, None, None);
            }
        }
    }

    pub(crate) fn sentence(&self, what: impl std::fmt::Display) -> String {
        format!("The upstream `{}` {what}.", self.profile.upstream)
    }
}
