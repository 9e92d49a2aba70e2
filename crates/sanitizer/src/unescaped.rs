//! A text with one layer of JSON's escapes undone, as a tool result's strings are meant.

use std::ops::Range;

use doorman_wire::json::leading_escape;

use crate::Finding;

/// How many layers of JSON inside a text are undone.
pub(crate) const MOST_LAYERS: usize = 3;

pub(crate) struct Unescaped {
    pub(crate) text: String,
    /// Where it begins in the source.
    start: usize,
    /// Each escape in the source, and where its meaning ends here.
    escapes: Vec<(Range<usize>, usize)>,
}

impl Unescaped {
    /// Nothing if `source` has no escape. A backslash that begins none stands for itself.
    pub(crate) fn of(source: &str) -> Option<Self> {
        Self::within(source, 0..source.len())
    }

    pub(crate) fn within(source: &str, Range { start, end }: Range<usize>) -> Option<Self> {
        let (mut text, mut escapes, mut copied) = (String::new(), Vec::new(), start);
        for at in memchr::memchr_iter(b'\\', &source.as_bytes()[start..end]).map(|at| start + at) {
            if at >= copied
                && let Some((length, meaning)) = leading_escape(&source.as_bytes()[at..end])
            {
                text.push_str(&source[copied..at]);
                text.push(meaning);
                copied = at + length;
                escapes.push((at..copied, text.len()));
            }
        }
        (copied > start).then(|| Self { text: text + &source[copied..end], start, escapes })
    }

    /// Where something that was found here is spelled.
    pub(crate) fn in_source(&self, finding: &Finding) -> Finding {
        let source = |at| {
            let passed = &self.escapes[..self.escapes.partition_point(|(_, end)| *end <= at)];
            passed.last().map_or(self.start + at, |(escape, end)| escape.end + at - end)
        };
        finding.kind.at(source(finding.start)..source(finding.end))
    }

    /// The escape that the place `at` in the source would cut, or else that place alone.
    pub(crate) fn escape_around(&self, at: usize) -> Range<usize> {
        let next = self.escapes.get(self.escapes.partition_point(|(escape, _)| escape.end <= at));
        next.map(|(escape, _)| escape.clone()).filter(|escape| escape.start < at).unwrap_or(at..at)
    }
}
