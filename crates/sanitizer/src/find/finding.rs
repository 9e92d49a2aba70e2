//! A stretch of text that must be hidden.

use std::ops::Range;

use super::Kind;

/// Where something was found, in byte offsets that lie on character boundaries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Finding {
    /// What it is.
    pub kind: Kind,
    /// Its first byte.
    pub start: usize,
    /// The byte after its last.
    pub end: usize,
}

impl Kind {
    pub(crate) fn at(self, span: Range<usize>) -> Finding {
        Finding { kind: self, start: span.start, end: span.end }
    }
}

/// Joins the sorted findings that overlap. A secret names the whole, then an operator's rule, since
/// no workflow may keep those, and otherwise the longer does.
pub(crate) fn merge_overlaps(found: &mut Vec<Finding>) {
    // A reference is known only by its label, so a format of the same length says more.
    let weight = |f: &Finding| {
        (
            f.kind == Kind::Secret,
            f.kind == Kind::Custom,
            f.end - f.start,
            f.kind != Kind::Reference,
            f.kind,
        )
    };
    found.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            if weight(next) > weight(kept) {
                kept.kind = next.kind;
            }
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
}
