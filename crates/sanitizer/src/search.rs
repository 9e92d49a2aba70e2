//! What a text holds, read both as it stands and inside its string literals.
//!
//! The detector undoes escapes line by line but pairs no quotes, so it ends a value at `\\` or `\"`.

use std::ops::Range;

use crate::find::merge_overlaps;
use crate::unescaped::{MOST_LAYERS, Unescaped};
use crate::{Detector, Finding, literals};

/// The longest literal that may be a single value, and how far before it the cue may stand.
const NEAR_BYTES: usize = 256;

impl Detector {
    /// Like [`Detector::find_labelled`], with what the literals in `text` hold.
    pub(crate) fn search(&self, label: &str, text: &str, found: &mut Vec<Finding>) {
        self.search_layers(MOST_LAYERS, label, text, found);
    }

    fn search_layers(&self, layers: usize, label: &str, text: &str, found: &mut Vec<Finding>) {
        self.find_labelled(label, text, found);
        if layers == 0 {
            return;
        }
        let (outer, mut inner) = (found.len(), Vec::new());
        for literal in literals::with_escapes(text) {
            let Some(unescaped) = Unescaped::within(text, literal.clone()) else { continue };
            keep_off_escapes(&mut found[..outer], text, &literal, &unescaped);
            let label = literals::label_before(text, literal.start);
            self.search_layers(layers - 1, label, &unescaped.text, &mut inner);
            found.extend(inner.iter().map(|finding| unescaped.in_source(finding)));
            self.search_as_one_value(text, literal, &mut inner);
            found.extend(&inner);
        }
        tidy(found);
    }

    /// Reads a short literal after the words that lead to it, with its escapes as plain marks.
    fn search_as_one_value(&self, text: &str, literal: Range<usize>, found: &mut Vec<Finding>) {
        found.clear();
        let spelling = &text[literal.clone()];
        let Some(masked) =
            (spelling.len() <= NEAR_BYTES).then(|| literals::masked(spelling)).flatten()
        else {
            return;
        };
        let from = text.ceil_char_boundary(literal.start.saturating_sub(NEAR_BYTES));
        self.find(&[&text[from..literal.start], &masked, "\""].concat(), found);
        found.retain_mut(|finding| {
            (finding.start, finding.end) = (from + finding.start, from + finding.end);
            literal.start <= finding.start && finding.end <= literal.end
        });
    }
}

/// Widens those of the sorted findings that begin or end inside one of the literal's escapes.
fn keep_off_escapes(
    found: &mut [Finding],
    text: &str,
    literal: &Range<usize>,
    unescaped: &Unescaped,
) {
    let first = found.partition_point(|finding| finding.end <= literal.start);
    for finding in found[first..].iter_mut().take_while(|finding| finding.start < literal.end) {
        finding.start = unescaped.escape_around(finding.start).start;
        finding.end = unescaped.escape_around(finding.end).end;
        // The quote after `\\` closes the literal, though it looks escaped.
        if finding.start >= literal.start && text[..literal.end].ends_with('\\') {
            finding.end = finding.end.min(literal.end);
        }
    }
}

/// Sorts `found`, and joins what overlaps.
pub(crate) fn tidy(found: &mut Vec<Finding>) {
    found.sort_by_key(|finding| finding.start);
    merge_overlaps(found);
}
