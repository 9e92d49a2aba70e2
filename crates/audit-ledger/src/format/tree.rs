//! The Merkle tree of all entries. It has the shape of RFC 9162's, and its leaves are the entries' hashes.

use doorman_core::{Hex, ledger::Hash};
use serde::{Deserialize, Serialize};

/// Keeps a node apart from a leaf as a prefix byte would, and lets both children fit in one block.
const NODE_KEY: &[u8; 32] = b"doorman ledger v1 merkle node   ";

/// A run of leaves, held as the roots of the fewest full subtrees that cover it.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    start: u64,
    end: u64,
    peaks: Vec<Hash>,
}

impl Span {
    pub(crate) fn empty_at(start: u64) -> Self {
        Self { start, end: start, peaks: Vec::new() }
    }

    /// How many leaves come before its end.
    pub(crate) fn end(&self) -> u64 {
        self.end
    }

    pub(crate) fn peaks(&self) -> &[Hash] {
        &self.peaks
    }

    pub(crate) fn push(&mut self, leaf: Hash) {
        self.push_subtree(0, leaf);
    }

    /// Adds the leaves up to `end`, given as the peaks of their own span. Says whether those fit.
    #[must_use]
    pub(crate) fn extend(&mut self, end: u64, peaks: &[Hash]) -> bool {
        for peak in peaks {
            let Some(widest) = end.saturating_sub(self.end).checked_ilog2() else { return false };
            self.push_subtree(widest.min(self.end.trailing_zeros()), *peak);
        }
        self.end == end
    }

    fn push_subtree(&mut self, mut height: u32, mut root: Hash) {
        let mut start = self.end;
        self.end += 1 << height;
        while start >> height & 1 == 1 && start - (1 << height) >= self.start {
            root = node(&self.peaks.pop().expect("the span covers the left sibling"), &root);
            start -= 1 << height;
            height += 1;
        }
        self.peaks.push(root);
    }

    /// Of a span that starts at the first leaf.
    pub(crate) fn root(&self) -> Hash {
        let root = self.peaks.iter().rev().copied().reduce(|right, left| node(&left, &right));
        root.unwrap_or(Hex([0; 32]))
    }
}

fn node(left: &Hash, right: &Hash) -> Hash {
    Hex(blake3::keyed_hash(NODE_KEY, [left.0, right.0].as_flattened()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The definition in RFC 9162, section 2.1.1.
    fn root_of(leaves: &[Hash]) -> Hash {
        if let [leaf] = leaves {
            return *leaf;
        }
        let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
        node(&root_of(left), &root_of(right))
    }

    #[test]
    fn spans_cut_anywhere_join_into_the_defined_root() {
        let leaves: Vec<_> = (0..40).map(|n| Hex([n; 32])).collect();
        for size in 1..=leaves.len() {
            for (one, two) in (0..=size).flat_map(|two| (0..=two).map(move |one| (one, two))) {
                let mut tree = Span::default();
                for part in [0..one, one..two, two..size] {
                    let mut span = Span::empty_at(part.start as u64);
                    leaves[part].iter().for_each(|leaf| span.push(*leaf));
                    assert!(tree.extend(span.end(), span.peaks()));
                }
                assert_eq!(tree.root(), root_of(&leaves[..size]));
            }
        }
    }

    #[test]
    fn too_few_or_too_many_peaks_do_not_fit() {
        for count in [0, 1, 3] {
            assert!(!Span::default().extend(5, &vec![Hex([1; 32]); count]));
        }
    }
}
