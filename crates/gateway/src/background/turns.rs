use std::collections::HashMap;
use std::{hash::Hash, sync::Arc, sync::Weak};

use parking_lot::Mutex;
use tokio::sync::{Mutex as Lock, OwnedMutexGuard};

/// Those who have the same key take turns, in the order in which they came.
pub(super) struct Turns<Key>(Mutex<HashMap<Key, Weak<Lock<()>>>>);

impl<Key> Default for Turns<Key> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Hash + Eq> Turns<Key> {
    pub(super) async fn take(&self, key: Key) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.0.lock();
            if locks.len() == locks.capacity() {
                locks.retain(|_, lock| lock.strong_count() > 0);
            }
            let kept = locks.entry(key).or_default();
            let lock = kept.upgrade().unwrap_or_default();
            *kept = Arc::downgrade(&lock);
            lock
        };
        lock.lock_owned().await
    }
}
