//! The calls of one service tier that wait for a slot.

use std::collections::{BTreeMap, VecDeque};

use doorman_core::ModuleId;
use tokio::{sync::oneshot, time::Instant};

/// When a call arrived, and a number that is its own.
pub(super) type Ticket = (Instant, u64);

/// Takes the replica on which a call has a slot. Dropping it turns the call away.
type Tell = oneshot::Sender<usize>;

#[derive(Default)]
pub(super) struct Lane {
    /// The module whose turn it is comes first.
    modules: VecDeque<(ModuleId, BTreeMap<Ticket, Tell>)>,
    len: usize,
}

impl Lane {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn join(&mut self, module: &ModuleId, ticket: Ticket, tell: Tell) {
        let index = self.find(module).unwrap_or_else(|| {
            self.modules.push_back((module.clone(), BTreeMap::new()));
            self.modules.len() - 1
        });
        self.modules[index].1.insert(ticket, tell);
        self.len += 1;
    }

    pub(super) fn next(&mut self) -> Option<Tell> {
        let (module, mut calls) = self.modules.pop_front()?;
        let (_, tell) = calls.pop_first()?;
        self.modules.extend((!calls.is_empty()).then_some((module, calls)));
        self.len -= 1;
        Some(tell)
    }

    pub(super) fn leave(&mut self, module: &ModuleId, ticket: Ticket) {
        if let Some(index) = self.find(module) {
            self.remove(index, ticket);
        }
    }

    /// Turns away the newest call of the module with the most, so that a flood fills no other's room.
    pub(super) fn shorten_to(&mut self, length: usize) {
        if self.len > length {
            let newest = self.modules.iter().enumerate();
            let newest = newest.filter_map(|(index, (_, calls))| {
                Some((calls.len(), *calls.last_key_value()?.0, index))
            });
            newest.max().into_iter().for_each(|(_, ticket, index)| self.remove(index, ticket));
        }
    }

    fn find(&self, module: &ModuleId) -> Option<usize> {
        self.modules.iter().position(|(one, _)| one == module)
    }

    fn remove(&mut self, index: usize, ticket: Ticket) {
        self.len -= usize::from(self.modules[index].1.remove(&ticket).is_some());
        if self.modules[index].1.is_empty() {
            self.modules.remove(index);
        }
    }
}
