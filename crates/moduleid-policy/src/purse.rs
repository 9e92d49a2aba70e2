use std::sync::Arc;

use doorman_core::{ClientKey, Owner};

use crate::budget::{Account, Budgets};

/// The accounts that most calls of one key draw on. Among many keys, finding them anew and
/// waiting for memory would cost each call more than all the rest of its budgeting.
#[derive(Debug, Default, Clone)]
pub struct Purse([Option<Arc<Account>>; 2]);

impl Purse {
    pub(crate) fn of(key: &ClientKey, budgets: &Budgets) -> Self {
        let module = key.rights.modules.first().and_then(|module| module.as_str().parse().ok());
        let owners = [Some(Owner::Key(key.id.clone())), module.map(Owner::Module)];
        Self(owners.map(|owner| Some(budgets.account(owner?))))
    }

    /// Has the processor fetch the accounts while the call's body is read.
    pub(crate) fn prefetch(&self) {
        self.0.iter().flatten().for_each(prefetch);
    }

    pub(crate) fn find(&self, owner: &Owner) -> Option<Arc<Account>> {
        self.0.iter().flatten().find(|account| account.owner == *owner).cloned()
    }
}

/// Asks for all of `shared` at once, and does not wait.
pub(crate) fn prefetch<T>(shared: &Arc<T>) {
    const CACHE_LINE: usize = 64;
    // Its counts come first.
    let start = Arc::as_ptr(shared).cast::<u8>().wrapping_sub(2 * size_of::<usize>());
    for offset in (0..size_of::<T>() + CACHE_LINE).step_by(CACHE_LINE) {
        branches::prefetch_read_data::<_, 0>(start.wrapping_add(offset));
    }
}
