//! A copy of a text with some stretches replaced, and the way back from it.

use std::ops::Range;

use crate::find::Finding;

#[derive(Default)]
pub(crate) struct Rewritten {
    text: String,
    /// The start of each stretch that was copied: here, and in the source.
    stretches: Vec<(usize, usize)>,
}

impl Rewritten {
    /// Becomes `span` of `source`, with a character or nothing for each of the `changes`.
    pub(crate) fn rewrite(
        &mut self,
        source: &str,
        span: Range<usize>,
        changes: impl Iterator<Item = (Range<usize>, Option<char>)>,
    ) {
        let mut copied = span.start;
        self.text.clear();
        self.stretches.clear();
        self.stretches.push((0, copied));
        for (old, new) in changes {
            self.text.push_str(&source[copied..old.start]);
            self.text.extend(new);
            copied = old.end;
            self.stretches.push((self.text.len(), copied));
        }
        self.text.push_str(&source[copied..span.end]);
    }

    /// Adds what `reader` finds in the copy, at its place in the source.
    pub(crate) fn read(
        &self,
        found: &mut Vec<Finding>,
        reader: impl FnOnce(&str, &mut Vec<Finding>),
    ) {
        let known = found.len();
        reader(&self.text, found);
        for finding in &mut found[known..] {
            (finding.start, finding.end) = (self.source(finding.start), self.source(finding.end));
        }
    }

    fn source(&self, at: usize) -> usize {
        let stretch = self.stretches.partition_point(|&(start, _)| start <= at) - 1;
        let (start, source) = self.stretches[stretch];
        source + at - start
    }
}
