//! Stops calls that are already under way, for a pause or a shutdown.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Waker};

use doorman_core::{ModuleId, Refusal};
use tokio::sync::{Notify, futures::OwnedNotified};

use crate::desk::Desk;
use crate::fault::{Fault, shutting_down};

/// Wakes every waiting call. It has many listeners' lists, so that calls do not share one lock.
#[derive(Default)]
pub(crate) struct Bell {
    rings: AtomicUsize,
    next_list: AtomicUsize,
    lists: [Arc<Notify>; 16],
}

impl Bell {
    pub(crate) fn ring(&self) {
        self.rings.fetch_add(1, SeqCst);
        self.lists.iter().for_each(|list| list.notify_waiters());
    }

    fn listen(&self) -> OwnedNotified {
        self.lists[self.next_list.fetch_add(1, SeqCst) % self.lists.len()].clone().notified_owned()
    }
}

/// One call's ear for the bell.
pub(crate) struct Watch {
    module: ModuleId,
    is_external: bool,
    listening: Option<Listening>,
}

struct Listening {
    rings: usize,
    waker: Waker,
    _place: Pin<Box<OwnedNotified>>,
}

impl Watch {
    pub(crate) fn new(module: &ModuleId, is_external: bool) -> Self {
        Self { module: module.clone(), is_external, listening: None }
    }

    /// Ready if the call must stop. Until the bell rings, this costs one atomic load.
    pub(crate) fn poll(&mut self, desk: &Desk, context: &mut Context<'_>) -> Poll<Refusal> {
        let rings = desk.bell.rings.load(SeqCst);
        if self
            .listening
            .as_ref()
            .is_some_and(|one| one.rings == rings && one.waker.will_wake(context.waker()))
        {
            return Poll::Pending;
        }
        let mut place = Box::pin(desk.bell.listen());
        if place.as_mut().poll(context).is_ready() {
            context.waker().wake_by_ref();
        }
        self.listening = Some(Listening { rings, waker: context.waker().clone(), _place: place });
        match desk.controls.load().check(&self.module, self.is_external) {
            _ if desk.is_cut_off() => Poll::Ready(shutting_down()),
            Err(paused) => Poll::Ready(paused),
            Ok(()) => Poll::Pending,
        }
    }

    /// Runs `work` unless the call must stop first.
    pub(crate) fn over<T>(
        mut self,
        desk: &Desk,
        mut work: Pin<&mut impl Future<Output = Result<T, Fault>>>,
    ) -> impl Future<Output = Result<T, Fault>> {
        poll_fn(move |context| match self.poll(desk, context) {
            Poll::Ready(stop) => Poll::Ready(Err(Fault::billable(stop))),
            Poll::Pending => work.as_mut().poll(context),
        })
    }

    /// Waits until `due`, unless the call must stop first.
    pub(crate) async fn sleep_until(
        self,
        desk: &Desk,
        due: tokio::time::Instant,
    ) -> Result<(), Fault> {
        let sleep = async {
            tokio::time::sleep_until(due).await;
            Ok(())
        };
        self.over(desk, pin!(sleep)).await
    }
}
