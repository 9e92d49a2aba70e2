//! A set of values that finds those with which a text begins, in one walk however many there are.

use std::ops::Range;

use crate::Kind;

#[derive(Default)]
pub(crate) struct Trie {
    /// The first is the root.
    nodes: Vec<Node>,
    bytes: Vec<u8>,
}

struct Node {
    /// The `bytes` that lead here from the parent.
    edge: Range<usize>,
    /// Each with the first byte of its edge.
    children: Vec<(u8, usize)>,
    /// Of the value that ends here, or else of one that passes through.
    kind: Kind,
    is_end: bool,
}

/// How far a text agrees with some value.
pub(crate) struct Agreement {
    pub(crate) length: usize,
    pub(crate) kind: Kind,
    pub(crate) is_whole: bool,
}

impl Trie {
    /// Gives the kind with which `value` was first inserted.
    pub(crate) fn insert(&mut self, mut value: &[u8], kind: Kind) -> Kind {
        let node = |edge| Node { edge, children: Vec::new(), kind, is_end: false };
        if self.nodes.is_empty() {
            self.nodes.push(node(0..0));
        }
        let mut at = 0;
        while let Some(&first) = value.first() {
            at = self.child(at, first).unwrap_or_else(|| {
                let (child, start) = (self.nodes.len(), self.bytes.len());
                self.bytes.extend_from_slice(value);
                self.nodes.push(node(start..self.bytes.len()));
                self.nodes[at].children.push((first, child));
                child
            });
            let shared = self.shared(at, value);
            if shared < self.nodes[at].edge.len() {
                self.split(at, shared);
            }
            value = &value[shared..];
        }
        let end = &mut self.nodes[at];
        if !std::mem::replace(&mut end.is_end, true) {
            end.kind = kind;
        }
        end.kind
    }

    /// Ever longer agreements with the start of `text`. Each value that begins it is among them.
    pub(crate) fn walk(&self, text: &[u8]) -> impl Iterator<Item = Agreement> {
        let (mut next, mut length) = (Some(0), 0);
        std::iter::from_fn(move || {
            let at = self.child(next?, *text.get(length)?)?;
            let (node, shared) = (&self.nodes[at], self.shared(at, &text[length..]));
            next = (shared == node.edge.len()).then_some(at);
            length += shared;
            Some(Agreement { length, kind: node.kind, is_whole: node.is_end && next.is_some() })
        })
    }

    fn child(&self, parent: usize, first: u8) -> Option<usize> {
        let children = &self.nodes.get(parent)?.children;
        children.iter().find(|(byte, _)| *byte == first).map(|(_, child)| *child)
    }

    fn shared(&self, at: usize, text: &[u8]) -> usize {
        let edge = &self.bytes[self.nodes[at].edge.clone()];
        edge.iter().zip(text).take_while(|(one, other)| one == other).count()
    }

    fn split(&mut self, at: usize, length: usize) {
        let Node { ref edge, kind, .. } = self.nodes[at];
        let cut = edge.start + length;
        let children = vec![(self.bytes[cut], self.nodes.len())];
        let upper = Node { edge: edge.start..cut, children, kind, is_end: false };
        let mut lower = std::mem::replace(&mut self.nodes[at], upper);
        lower.edge.start = cut;
        self.nodes.push(lower);
    }
}
