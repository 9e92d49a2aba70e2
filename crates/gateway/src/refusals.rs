//! Keeps floods of refusals from filling the disk.

use std::collections::HashMap;

use doorman_core::KeyId;
use doorman_core::ledger::RefusalCount;
use jiff::Timestamp;
use parking_lot::Mutex;

const RECORDED_PER_KEY_PER_SECOND: u32 = 100;

#[derive(Default)]
pub(crate) struct Refusals(Mutex<Tallies>);

#[derive(Default)]
struct Tallies {
    second: i64,
    recorded_this_second: HashMap<KeyId, u32>,
    unrecorded: HashMap<Option<KeyId>, RefusalCount>,
}

impl Refusals {
    /// Whether one more refusal of `key` gets an entry of its own.
    pub(crate) fn has_room(&self, key: &KeyId, now: Timestamp) -> bool {
        let mut tallies = self.0.lock();
        if std::mem::replace(&mut tallies.second, now.as_second()) != now.as_second() {
            tallies.recorded_this_second.clear();
        }
        let recorded = tallies.recorded_this_second.entry(key.clone()).or_default();
        *recorded += 1;
        *recorded <= RECORDED_PER_KEY_PER_SECOND
    }

    /// Counts a refusal that gets no entry.
    pub(crate) fn count(&self, key: Option<&KeyId>, now: Timestamp) {
        let first = || RefusalCount { api_key_id: key.cloned(), count: 0, since: now };
        self.0.lock().unrecorded.entry(key.cloned()).or_insert_with(first).count += 1;
    }

    pub(crate) fn take_counts(&self) -> Vec<RefusalCount> {
        self.0.lock().unrecorded.drain().map(|(_, count)| count).collect()
    }
}
