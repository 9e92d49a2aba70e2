//! The tree as a verifier builds it: a little behind the entry that it is reading, since a
//! checkpoint comes some way after the last entry that it covers.

use std::collections::VecDeque;

use doorman_core::ledger::{Checkpoint, Hash};

use crate::format::tree::Span;
use crate::write::MAX_CHECKPOINT_LAG;

pub(super) struct Trail {
    tree: Span,
    /// The leaves after the tree's end.
    ahead: VecDeque<Hash>,
}

impl Trail {
    /// The tree that a day's opening checkpoint gives, if its peaks fit its size.
    pub(super) fn from_opening(opening: &Checkpoint) -> Option<Self> {
        let mut tree = Span::default();
        tree.extend(opening.size, &opening.peaks).then_some(Self { tree, ahead: VecDeque::new() })
    }

    pub(super) fn empty() -> Self {
        Self { tree: Span::default(), ahead: VecDeque::new() }
    }

    pub(super) fn push(&mut self, leaf: Hash) {
        self.ahead.push_back(leaf);
    }

    /// The size that the tree must be grown to before more leaves are pushed.
    pub(super) fn overdue(&self) -> Option<u64> {
        (self.ahead.len() as u64 > MAX_CHECKPOINT_LAG).then(|| self.tree.end() + 1)
    }

    /// The tree of the first `size` entries, unless it is past them or has not seen them all.
    pub(super) fn grow_to(&mut self, size: u64) -> Option<&Span> {
        let count =
            size.checked_sub(self.tree.end()).filter(|count| *count <= self.ahead.len() as u64)?;
        self.ahead.drain(..count as usize).for_each(|leaf| self.tree.push(leaf));
        Some(&self.tree)
    }
}
