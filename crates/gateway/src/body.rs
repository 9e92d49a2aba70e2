//! Reads whole bodies, within one memory budget that all calls share.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{pin::Pin, task::Poll, time::Duration};

use bytes::Bytes;
use doorman_core::{Code, Refusal};
use http_body::Body;
use tokio::time::{Instant, timeout_at};

use crate::Limits;

/// A caller who sends less than this each second, on average, counts as stalled.
const SLOWEST_BYTES_PER_SECOND: f64 = 1024.0;

pub(crate) struct Memory {
    free: Arc<AtomicUsize>,
    largest_body: usize,
}

pub(crate) enum Unread<E> {
    TooLarge,
    NoMemory,
    Stalled,
    Failed(E),
}

/// Bytes that count against the budget until their last reader lets go.
struct Leased {
    bytes: Gathered,
    _lease: Lease,
}

enum Gathered {
    OneRead(Bytes),
    Several(Vec<u8>),
}

pub(crate) struct Lease {
    free: Arc<AtomicUsize>,
    bytes: usize,
}

impl Memory {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { free: Arc::new(limits.buffered_bytes.into()), largest_body: limits.body_bytes }
    }

    /// Reads `body` to its end. Memory is charged as bytes arrive, so announcing a large body and
    /// not sending it takes none from others. `patience` is how long the sender may stall.
    pub(crate) async fn read<B: Body<Data = Bytes> + ?Sized>(
        &self,
        mut body: Pin<&mut B>,
        patience: Option<Duration>,
    ) -> Result<Bytes, Unread<B::Error>> {
        let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        if announced > self.largest_body {
            return Err(Unread::TooLarge);
        }
        let mut lease = Lease { free: self.free.clone(), bytes: 0 };
        let mut bytes = Gathered::OneRead(Bytes::new());
        let (mut due, mut credited) = (None, 0);
        while !body.is_end_stream() {
            let at_once = poll_fn(|context| Poll::Ready(body.as_mut().poll_frame(context))).await;
            let next = poll_fn(|context| body.as_mut().poll_frame(context));
            let frame = match (at_once, patience) {
                (Poll::Ready(frame), _) => frame,
                (Poll::Pending, None) => next.await,
                (Poll::Pending, Some(patience)) => {
                    // What arrived early earns no more than one `patience`, or it could be held for hours.
                    let latest = Instant::now() + patience;
                    let earned = Duration::from_secs_f64(
                        (lease.bytes - credited) as f64 / SLOWEST_BYTES_PER_SECOND,
                    );
                    credited = lease.bytes;
                    let deadline =
                        *due.insert(due.map_or(latest, |due: Instant| latest.min(due + earned)));
                    timeout_at(deadline, next).await.map_err(|_| Unread::Stalled)?
                }
            };
            let Some(frame) = frame else { break };
            let read = frame.map_err(Unread::Failed)?.into_data().unwrap_or_default();
            if lease.bytes + read.len() > self.largest_body {
                return Err(Unread::TooLarge);
            }
            lease.grow(read.len()).ok_or(Unread::NoMemory)?;
            bytes.push(read, announced);
        }
        Ok(Bytes::from_owner(Leased { bytes, _lease: lease }))
    }

    /// Charges the budget for a body that Doorman made.
    pub(crate) fn lease(&self, bytes: usize) -> Result<Lease, Refusal> {
        let mut lease = Lease { free: self.free.clone(), bytes: 0 };
        lease.grow(bytes).ok_or_else(no_memory)?;
        Ok(lease)
    }

    /// Like [`Memory::lease`], for as long as the bytes are kept.
    pub(crate) fn hold(&self, bytes: Vec<u8>) -> Result<Bytes, Refusal> {
        let _lease = self.lease(bytes.len())?;
        Ok(Bytes::from_owner(Leased { bytes: Gathered::Several(bytes), _lease }))
    }
}

pub(crate) fn no_memory() -> Refusal {
    let message =
        "Doorman is holding as many bodies as its `buffered_mb` allows. Try again shortly.";
    Refusal::new(Code::Overloaded, message).retry_after(Duration::from_secs(1))
}

impl Gathered {
    fn push(&mut self, read: Bytes, announced: usize) {
        match self {
            Self::OneRead(first) if first.is_empty() => *first = read,
            Self::OneRead(first) => {
                let mut all = Vec::with_capacity(announced.max(first.len() + read.len()));
                all.extend_from_slice(first);
                all.extend_from_slice(&read);
                *self = Self::Several(all);
            }
            Self::Several(all) => all.extend_from_slice(&read),
        }
    }
}

impl AsRef<[u8]> for Leased {
    fn as_ref(&self) -> &[u8] {
        match &self.bytes {
            Gathered::OneRead(bytes) => bytes,
            Gathered::Several(bytes) => bytes,
        }
    }
}

impl Lease {
    fn grow(&mut self, bytes: usize) -> Option<()> {
        self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(bytes)).ok()?;
        self.bytes += bytes;
        Some(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.free.fetch_add(self.bytes, Relaxed);
    }
}
