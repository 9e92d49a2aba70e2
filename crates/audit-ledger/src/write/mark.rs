use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::task::Waker;

use parking_lot::Mutex;

const MOST_WOKEN_IN_PLACE: usize = 512;

/// How many entries have come some way, and who waits for more. Each is woken only when their own
/// entry has, which a `Notify` cannot do.
#[derive(Default)]
pub(super) struct Mark {
    count: AtomicU64,
    waiting: Mutex<Vec<(u64, Waker)>>,
}

impl Mark {
    pub(super) fn count(&self) -> u64 {
        self.count.load(SeqCst)
    }

    /// The mark may have moved meanwhile, so look again afterwards.
    pub(super) fn wake_at(&self, count: u64, waker: &Waker) {
        self.waiting.lock().push((count, waker.clone()));
    }

    pub(super) fn advance(&self, count: u64) {
        self.count.store(count, SeqCst);
        self.wake_through(count);
    }

    pub(super) fn wake_through(&self, count: u64) {
        let due: Vec<_> =
            self.waiting.lock().extract_if(.., |(awaited, _)| *awaited <= count).collect();
        let is_a_crowd = due.len() > MOST_WOKEN_IN_PLACE;
        let wake = || due.into_iter().for_each(|(_, waker)| waker.wake());
        // Many of the wakes are system calls, which would hold the writer up.
        if is_a_crowd { drop(tokio::task::spawn_blocking(wake)) } else { wake() }
    }
}
