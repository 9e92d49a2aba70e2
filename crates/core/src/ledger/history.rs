use std::collections::{BTreeMap, HashMap, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Dispatch, Entry};
use crate::{ComputeTier, Month, RequestId, Usd};

/// What a gateway must know of its ledger to carry on after a restart: a fold over the entries.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    /// The last attempt of each request that has no `call` entry yet.
    pub open_calls: HashMap<RequestId, Dispatch>,
    /// What external compute cost, by the month in which it was settled.
    pub external_spend: BTreeMap<Month, Usd>,
    /// The ids of the last [`History::RECENT_CHANGES`] `admin` entries.
    pub recent_changes: VecDeque<String>,
    /// The digest of each section of the configuration in force.
    pub config_sections: BTreeMap<String, String>,
}

impl History {
    /// How many changes may be in the ledger but not yet marked so in the store.
    pub const RECENT_CHANGES: usize = 256;

    /// Takes the next entry into account.
    pub fn absorb(&mut self, entry: Entry, at: Timestamp) {
        match entry {
            Entry::Dispatch(dispatch) => {
                let spent = dispatch.spent_usd;
                let earlier = self.open_calls.insert(dispatch.origin.request_id, dispatch);
                self.settle(earlier, spent, at);
            }
            Entry::Call(call) => {
                let last = self.open_calls.remove(&call.origin.request_id);
                self.settle(last, call.settled_cost_usd, at);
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
            Entry::Refusals(_) | Entry::Recovery(_) => {}
        }
    }

    /// An attempt cost whatever its request's running total has grown by since its dispatch.
    fn settle(&mut self, attempt: Option<Dispatch>, running_total: Usd, at: Timestamp) {
        if let Some(attempt) = attempt
            && attempt.target.compute_tier == ComputeTier::External
        {
            let spend = self.external_spend.entry(Month::of(at)).or_default();
            *spend = *spend + (running_total - attempt.spent_usd);
        }
    }
}
