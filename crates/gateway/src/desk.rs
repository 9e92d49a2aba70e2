use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use arc_swap::ArcSwap;
use doorman_core::ledger::{Call, Entry, Ledger};
use doorman_core::{Clock, Conversations, Credentials, Seals};
use doorman_moduleid_policy::{Controls, Keyring, Quotas};

use crate::{
    Limits, Ports, Setup, body::Memory, idempotency::Idempotency, refusals::Refusals, watch::Bell,
};

/// What all calls share.
pub(crate) struct Desk {
    pub(crate) ledger: Arc<dyn Ledger>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) credentials: Arc<dyn Credentials>,
    pub(crate) seals: Arc<dyn Seals>,
    pub(crate) conversations: Arc<dyn Conversations>,
    pub(crate) limits: Limits,
    pub(crate) setup: ArcSwap<Setup>,
    pub(crate) keys: ArcSwap<Keyring>,
    pub(crate) controls: ArcSwap<Controls>,
    pub(crate) quotas: Quotas,
    pub(crate) memory: Memory,
    pub(crate) idempotency: Idempotency,
    pub(crate) refusals: Refusals,
    pub(crate) open_calls: AtomicUsize,
    /// How many have begun whose callers wait for them.
    pub(crate) calls: AtomicUsize,
    /// Rung when the controls change, and at a cut-off.
    pub(crate) bell: Bell,
    /// Set when the grace of a shutdown is over.
    pub(crate) cut_off: AtomicBool,
}

impl Desk {
    pub(crate) fn new(
        Ports { ledger, clock, credentials, claims, seals, conversations, budgets, .. }: Ports,
        limits: Limits,
        setup: Setup,
    ) -> Self {
        Self {
            setup: ArcSwap::from_pointee(setup),
            keys: ArcSwap::default(),
            controls: ArcSwap::default(),
            quotas: Quotas::new(budgets),
            memory: Memory::new(&limits),
            idempotency: Idempotency::new(claims),
            refusals: Refusals::default(),
            open_calls: AtomicUsize::new(0),
            calls: AtomicUsize::new(0),
            bell: Bell::default(),
            cut_off: AtomicBool::new(false),
            ledger,
            clock,
            credentials,
            seals,
            conversations,
            limits,
        }
    }

    /// Appends a request's one entry, or counts it among the refusals that get none.
    pub(crate) fn record(&self, call: Call, was_dispatched: bool) {
        let key = &call.origin.api_key_id;
        // While the ledger is down its entries wait in memory, which refusals must not fill.
        if was_dispatched
            || (self.ledger.is_writable() && self.refusals.has_room(key, self.clock.now()))
        {
            self.ledger.append(Entry::Call(call));
        } else {
            self.refusals.count(Some(key), self.clock.now());
        }
    }

    pub(crate) fn is_cut_off(&self) -> bool {
        self.cut_off.load(SeqCst)
    }
}
