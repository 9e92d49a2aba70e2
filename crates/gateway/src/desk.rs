use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use doorman_core::{Clock, Credentials, ledger::Ledger};
use doorman_moduleid_policy::Budget;

use crate::{Limits, Ports, body::Memory, refusals::Refusals};

/// What all calls share, and what outlasts a reload.
pub(crate) struct Desk {
    pub(crate) ledger: Arc<dyn Ledger>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) credentials: Arc<dyn Credentials>,
    pub(crate) limits: Limits,
    pub(crate) memory: Memory,
    pub(crate) external_spend: Arc<Budget>,
    pub(crate) refusals: Refusals,
    pub(crate) open_calls: AtomicUsize,
    /// Set when the grace of a shutdown is over.
    pub(crate) cut_off: AtomicBool,
}

impl Desk {
    pub(crate) fn new(Ports { ledger, clock, credentials }: Ports, limits: Limits) -> Self {
        Self {
            external_spend: Budget::new(ledger.history().external_spend),
            memory: Memory::new(&limits),
            refusals: Refusals::default(),
            open_calls: AtomicUsize::new(0),
            cut_off: AtomicBool::new(false),
            ledger,
            clock,
            credentials,
            limits,
        }
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        self.cut_off.load(SeqCst)
    }
}
