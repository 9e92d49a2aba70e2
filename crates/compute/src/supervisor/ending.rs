//! The reasons to stop a machine.

use std::time::Duration;

use doorman_core::{DriverError, Phase};

use crate::board::{Board, Parting, Shared};

#[derive(PartialEq)]
pub(super) enum Ending {
    Idle,
    Budget,
    Lifetime,
    Operator,
    Parting(Parting),
    /// It never became healthy.
    Failed(DriverError),
    /// It was healthy, and no longer is.
    Lost {
        fault: DriverError,
        has_ended: bool,
    },
}

impl Ending {
    /// The reason that the board gives, if any. No call gets in after that.
    pub(super) fn due(shared: &Shared, board: &mut Board) -> Option<Self> {
        let ending = match board.parting {
            Some(parting) => Self::Parting(parting),
            None if board.must_stop => Self::Operator,
            None if shared.can_pay(board).is_err() => Self::Budget,
            None if board.overdue().is_some() => Self::Lifetime,
            None if board.phase == Phase::Ready && board.idle_left() == Some(Duration::ZERO) => {
                Self::Idle
            }
            None => return None,
        };
        board.phase = Phase::Draining;
        Some(ending)
    }

    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Budget => "budget",
            Self::Lifetime => "max_lifetime",
            Self::Operator => "operator",
            Self::Parting(Parting::Shutdown) => "shutdown",
            Self::Parting(_) => "reconfigured",
            Self::Failed(_) => "start_failed",
            Self::Lost { .. } => "lost",
        }
    }

    pub(super) fn fault(&self) -> Option<&DriverError> {
        match self {
            Self::Failed(fault) | Self::Lost { fault, .. } => Some(fault),
            _ => None,
        }
    }

    /// Whether a machine that will not stop may serve again, if it is healthy.
    pub(super) fn can_be_undone(&self, board: &Board) -> bool {
        match self {
            _ if board.parting.is_some() => false,
            Self::Idle | Self::Failed(_) | Self::Lost { .. } => true,
            Self::Operator => board.asked_by.is_some(),
            Self::Budget | Self::Lifetime | Self::Parting(_) => false,
        }
    }

    /// Whether the machine may be stopped, `waited` after it took its last call.
    pub(super) fn has_drained(&self, board: &Board, waited: Duration) -> bool {
        let grace = board.terms.grace;
        board.visits == 0
            || board.overdue().is_some_and(|overdue| overdue >= grace)
            || board.parting.is_some_and(|parting| parting == Parting::Shutdown || waited >= grace)
            // Calls to a machine that has vanished hang until their timeout.
            || matches!(self, Self::Lost { has_ended, .. } if *has_ended || waited >= board.terms.start_timeout)
    }
}
