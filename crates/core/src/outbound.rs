use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;

use crate::ledger::{Dispatch, Durability, Entry, Ledger, LedgerDown};
use crate::{ComputeTier, Credential, Reach, Upstream};

/// A caller's content, addressed to one upstream.
pub struct Outbound {
    /// Where it goes.
    pub upstream: Arc<Upstream>,
    /// What proves Doorman's identity there.
    pub credential: Option<Arc<Credential>>,
    /// The chat request.
    pub body: Bytes,
    /// For the link to mark.
    pub departure: Departure,
}

/// Whether all of a request has left. Until it has, an attempt that ends costs nothing.
#[derive(Debug, Default, Clone)]
pub struct Departure(Arc<AtomicBool>);

impl Departure {
    /// Notes that the upstream may now have the whole request.
    pub fn mark(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether that was noted.
    pub fn has_left(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Content that is fit to go where it is addressed.
pub struct Scrubbed<T>(T);

/// Content was addressed to an upstream that may not see it as it is.
#[derive(Debug, thiserror::Error)]
#[error("content for this upstream must be scrubbed")]
pub struct NeedsScrubbing;

impl Scrubbed<Outbound> {
    /// Passes content that stays on the company's own hosts.
    pub fn staying_inside(request: Outbound) -> Result<Self, NeedsScrubbing> {
        let stays = request.upstream.farthest_reach() <= Reach::Private;
        stays.then_some(Self(request)).ok_or(NeedsScrubbing)
    }
}

/// A request whose `dispatch` entry is in the ledger.
pub struct Recorded<T>(T);

impl Recorded<Scrubbed<Outbound>> {
    /// Writes `dispatch`, and syncs it too unless the request is for local compute.
    pub async fn in_ledger(
        ledger: &dyn Ledger,
        dispatch: Dispatch,
        request: Scrubbed<Outbound>,
    ) -> Result<Self, LedgerDown> {
        let durability = match request.0.upstream.compute {
            ComputeTier::Local => Durability::Written,
            ComputeTier::External => Durability::Synced,
        };
        ledger.append(Entry::Dispatch(dispatch));
        ledger.commit(durability).await?;
        Ok(Self(request))
    }

    /// Gives up the proofs, to send the request.
    pub fn into_outbound(self) -> Outbound {
        self.0.0
    }
}
