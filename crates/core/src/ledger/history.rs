use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;

use hashbrown::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Dispatch, Entry, MachineHistory, OpenWave, Service};
use crate::jobs::WaveId;
use crate::{ComputeTier, Funding, Name, Owner, RequestId, Spending, Usd, utc_day};

/// What a gateway must know of its ledger to carry on after a restart: a fold over the entries.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    /// The last attempt of each request that has no `call` entry yet, unless that is in a wave.
    pub open_calls: HashMap<RequestId, Dispatch>,
    /// Those that are.
    #[serde(default)]
    pub open_waves: BTreeMap<WaveId, OpenWave>,
    /// What each owner has spent, by the day on which it was settled.
    #[serde(with = "pairs")]
    pub spending: HashMap<Owner, Spending>,
    /// The ids of the last [`History::RECENT_CHANGES`] `admin` entries.
    pub recent_changes: VecDeque<String>,
    /// The digest of each section of the configuration in force.
    pub config_sections: BTreeMap<String, String>,
    /// When a dispatch last carried each credential of the vault.
    pub credential_uses: BTreeMap<Name, Timestamp>,
    /// How each machine that Doorman has run stands.
    #[serde(default)]
    pub machines: BTreeMap<Name, MachineHistory>,
}

impl History {
    /// How many changes may be in the ledger but not yet marked so in the store.
    pub const RECENT_CHANGES: usize = 256;

    /// The totals of so many stay in the processor's cache.
    const CACHED_OWNERS: usize = 1000;

    /// Drops the spending of months that are over.
    pub fn forget_before(&mut self, today: jiff::civil::Date) {
        self.spending.retain(|owner, spending| spending.counts_on(owner.day(today)));
    }

    /// Looks up what absorbing `entries` will change. Done in one tight loop, the cache misses of a
    /// large table overlap.
    pub fn look_ahead<'a>(&self, entries: impl Iterator<Item = &'a Entry>) {
        if self.spending.len() < Self::CACHED_OWNERS {
            return;
        }
        let calls =
            entries.filter(|entry| matches!(entry, Entry::Call(_))).filter_map(Entry::origin);
        let owners =
            calls.flat_map(|origin| Owner::of(origin, ComputeTier::Local, &Funding::default()));
        let hashes: Vec<_> = owners.map(|owner| self.spending.hasher().hash_one(owner)).collect();
        for hash in hashes {
            // Comparing owners would wait for each miss in turn.
            let found = self.spending.raw_entry().from_hash(hash, |_| true);
            std::hint::black_box(
                found.map(|(owner, spending)| (std::mem::discriminant(owner), *spending)),
            );
        }
    }

    /// Takes the next entry into account.
    pub fn absorb(&mut self, entry: Entry, at: Timestamp) {
        match entry {
            Entry::Dispatch(dispatch) => {
                self.credential_uses.extend(dispatch.credential.clone().map(|name| (name, at)));
                let spent = dispatch.spent_usd;
                let earlier = match dispatch.wave_id.zip(dispatch.origin.job_id) {
                    Some((wave, job)) => {
                        let wave = self
                            .open_waves
                            .entry(wave)
                            .or_insert_with(|| OpenWave::like(&dispatch));
                        wave.add(job, &dispatch);
                        self.open_calls.remove(&dispatch.origin.request_id)
                    }
                    None => self.open_calls.insert(dispatch.origin.request_id, dispatch),
                };
                self.settle(earlier, None, spent, at);
            }
            Entry::Call(call) => {
                let request_id = call.origin.request_id;
                let in_a_wave = |history: &mut Self| {
                    call.origin.job_id.and_then(|_| history.leave_wave(request_id))
                };
                let last = self.open_calls.remove(&request_id).or_else(|| in_a_wave(self));
                let machine = last
                    .as_ref()
                    .and_then(|last| self.machines.get_mut(&last.target.selected_provider));
                machine
                    .and_then(|machine| machine.run.as_mut())
                    .into_iter()
                    .for_each(|run| run.last_used_at = at);
                self.settle(last, call.service, call.settled_cost_usd, at);
            }
            Entry::Machine(entry) => {
                self.machines.entry(entry.upstream.clone()).or_default().absorb(&entry, at);
                if let Some(uptime) = entry.uptime {
                    for owner in
                        [Owner::Compute(entry.compute_tier), Owner::Upstream(entry.upstream)]
                    {
                        self.spending.entry(owner).or_default().add(
                            utc_day(at),
                            None,
                            uptime.cost_usd,
                        );
                    }
                }
            }
            Entry::Admin(change) => {
                if self.recent_changes.len() == Self::RECENT_CHANGES {
                    self.recent_changes.pop_front();
                }
                self.recent_changes.push_back(change.change_id);
            }
            Entry::Config(load) => {
                for change in load.changes {
                    match change.digest {
                        Some(digest) => self.config_sections.insert(change.section, digest),
                        None => self.config_sections.remove(&change.section),
                    };
                }
            }
            Entry::Refusals(_) | Entry::Recovery(_) | Entry::Checkpoint(_) => {}
        }
    }

    fn leave_wave(&mut self, request_id: RequestId) -> Option<Dispatch> {
        let mut waves = self.open_waves.iter_mut();
        let (id, dispatch, left) =
            waves.find_map(|(id, wave)| Some((*id, wave.remove(request_id)?, wave.count())))?;
        if left == 0 {
            self.open_waves.remove(&id);
        }
        Some(dispatch)
    }

    /// An attempt cost whatever its request's running total has grown by since its dispatch.
    fn settle(
        &mut self,
        attempt: Option<Dispatch>,
        served: Option<Service>,
        running_total: Usd,
        at: Timestamp,
    ) {
        let Some(attempt) = attempt.filter(|attempt| running_total > attempt.spent_usd) else {
            return;
        };
        let line = served.as_ref().unwrap_or(&attempt.service).funding.budget;
        let today = utc_day(at);
        let owners =
            Owner::of(&attempt.origin, attempt.target.compute_tier, &attempt.service.funding);
        for owner in owners.chain([Owner::Upstream(attempt.target.selected_provider.clone())]) {
            let day = owner.day(today);
            self.spending.entry(owner).or_default().add(
                day,
                line,
                running_total - attempt.spent_usd,
            );
        }
    }
}

/// JSON has only strings for keys.
mod pairs {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub(super) fn serialize<S: Serializer>(
        map: &HashMap<Owner, Spending>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<HashMap<Owner, Spending>, D::Error> {
        Ok(Vec::<(Owner, Spending)>::deserialize(from)?.into_iter().collect())
    }
}
