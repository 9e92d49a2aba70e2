use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;

use crate::jobs::WaveId;
use crate::ledger::{Dispatch, Durability, Entry, Ledger, LedgerDown};
use crate::{
    Bundle, Carried, ComputeTier, Credential, Draft, Edition, Format, Leeway, ModuleId, Name,
    Originals, Pieces, Refusal, Sanitizer, Scrub, Tally, Upstream,
};

/// So that other calls' entries do not wait behind all of a bundle's.
const DISPATCHES_AT_ONCE: usize = 256;

/// A caller's content, addressed to one upstream.
pub struct Outbound {
    /// Where it goes.
    pub upstream: Arc<Upstream>,
    /// What proves Doorman's identity there.
    pub credential: Option<Arc<Credential>>,
    /// What it asks for.
    pub operation: Operation,
    /// The request's JSON.
    pub body: Pieces,
    /// What it carries on from earlier calls.
    pub carried: Option<Box<Carried>>,
    /// For the link to mark.
    pub departure: Departure,
}

/// What decides a request's path and headers.
#[derive(Debug, Clone)]
pub struct Operation {
    /// The shape of its body.
    pub format: Format,
    /// The upstream's name for the model.
    pub model: Name,
    /// Whether the answer is to be streamed.
    pub is_streamed: bool,
    /// The caller's, if its body goes to Anthropic as it came.
    pub edition: Option<Arc<Edition>>,
    /// The deployment to which Azure is to move it if the provisioned one is full.
    pub spill_to: Option<Name>,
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
// Boxed, since it is moved through every step of a call.
pub struct Scrubbed<T>(Box<T>);

/// What scrubbing a request left behind.
pub struct Scrubbing {
    /// For restoring the answer, if anything was replaced.
    pub originals: Option<Arc<dyn Originals>>,
    /// For the ledger.
    pub tally: Tally,
}

impl Scrubbed<Outbound> {
    /// Takes `request` through `sanitizer`, unless its upstream may see text as it is.
    pub fn by(
        sanitizer: &dyn Sanitizer,
        mut request: Box<Outbound>,
        module: &ModuleId,
        leeway: &Leeway,
    ) -> Result<(Self, Option<Scrubbing>), Refusal> {
        if !request.upstream.is_scrubbed() {
            return Ok((Self(request), None));
        }
        let whole = request.body.joined();
        let carried = request.carried.take().unwrap_or_default();
        let draft = Draft { json: &whole, format: request.operation.format, carried: &carried };
        let Scrub { body, originals, tally } = sanitizer.scrub(draft, module, leeway)?;
        request.body = body.map_or(whole, Bytes::from).into();
        Ok((Self(request), Some(Scrubbing { originals, tally })))
    }

    /// Where it goes, and what it asks for.
    pub fn address(&self) -> (&Arc<Upstream>, &Operation) {
        (&self.0.upstream, &self.0.operation)
    }

    /// What will be sent.
    pub fn body(&self) -> &Pieces {
        &self.0.body
    }

    /// Keeps `guard` alive for as long as the body's first piece, which is Doorman's copy, is in memory.
    pub fn guarded_by(mut self, guard: impl Send + 'static) -> Self {
        struct Guarded<G>(Bytes, G);

        impl<G> AsRef<[u8]> for Guarded<G> {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        let Pieces([own, ..]) = &mut self.0.body;
        *own = Bytes::from_owner(Guarded(std::mem::take(own), guard));
        self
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
            ComputeTier::Burst | ComputeTier::External => Durability::Synced,
        };
        ledger.append(Entry::Dispatch(dispatch));
        ledger.commit(durability).await?;
        Ok(Self(request))
    }

    /// Gives up the proofs, to send the request.
    pub fn into_outbound(self) -> Outbound {
        *self.0.0
    }
}

impl Recorded<Scrubbed<Bundle>> {
    /// Writes and syncs each request's dispatch, and makes one bundle of the requests.
    ///
    /// # Panics
    ///
    /// Unless there are some, all for one upstream and each a job's.
    pub async fn all_in_ledger(
        ledger: &dyn Ledger,
        id: WaveId,
        requests: Vec<(Dispatch, Scrubbed<Outbound>)>,
    ) -> Result<Self, LedgerDown> {
        let Outbound { upstream, credential, operation, .. } = &*requests[0].1.0;
        let mut bundle = Bundle {
            id,
            upstream: upstream.clone(),
            credential: credential.clone(),
            operation: operation.clone(),
            items: Vec::with_capacity(requests.len()),
            departure: Departure::default(),
        };
        for (dispatch, Scrubbed(request)) in requests {
            assert!(Arc::ptr_eq(&request.upstream, &bundle.upstream), "it was cleared for another");
            let job = dispatch.origin.job_id.expect("only jobs go in a bundle");
            bundle.items.push((job, request.body.joined()));
            ledger.append(Entry::Dispatch(Dispatch { wave_id: Some(id), ..dispatch }));
            if bundle.items.len().is_multiple_of(DISPATCHES_AT_ONCE) {
                // All are appended whatever happens, so that each has a dispatch to close.
                _ = ledger.commit(Durability::Written).await;
            }
        }
        ledger.commit(Durability::Synced).await?;
        Ok(Self(Scrubbed(Box::new(bundle))))
    }

    /// Whether all of it has left, once it is sent.
    pub fn departure(&self) -> Departure {
        self.0.0.departure.clone()
    }

    /// Gives up the proofs, to send the bundle.
    pub fn into_bundle(self) -> Bundle {
        *self.0.0
    }
}
