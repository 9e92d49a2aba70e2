//! Everything that must be hidden in the texts of one request.

use doorman_wire::json::{Spelled, Splice, unescape};

use crate::find::merge_overlaps;
use crate::known::Known;
use crate::{Detector, Finding, Kind, literals, placeholder};

/// How many layers of JSON inside a text are undone.
const MOST_LAYERS: usize = 3;

pub(crate) struct Search<'a> {
    detector: &'a Detector,
    pub(crate) known: Known,
}

impl<'a> Search<'a> {
    pub(crate) fn new(detector: &'a Detector) -> Self {
        Self { detector, known: Known::default() }
    }

    /// What the detector finds in `text`, and in the escaped strings inside it.
    pub(crate) fn detect(&self, label: &str, text: &str, found: &mut Vec<Finding>) {
        self.detect_in_layer(0, label, text, found);
    }

    fn detect_in_layer(&self, layer: usize, label: &str, text: &str, found: &mut Vec<Finding>) {
        self.detector.find_labelled(label, text, found);
        if layer > 0 {
            self.known.find(text, found);
            tidy(found);
        }
        let literals = if layer < MOST_LAYERS { literals::with_escapes(text) } else { Vec::new() };
        if literals.is_empty() {
            return;
        }
        let (mut outer, mut inner) = (std::mem::take(found).into_iter().peekable(), Vec::new());
        for literal in literals {
            let Some(unescaped) = unescape(&text[literal.clone()]) else { continue };
            self.detect_in_layer(
                layer + 1,
                literals::label_before(text, literal.start),
                &unescaped,
                &mut inner,
            );
            let mut spelled = Spelled::new(text[literal.clone()].as_bytes());
            found.extend(inner.iter().map(|finding| {
                let range = spelled.range(finding.start..finding.end);
                finding.kind.at(literal.start + range.start..literal.start + range.end)
            }));
            // Read with its escapes, the inside may have been cut in the middle of one.
            while let Some(finding) = outer.next_if(|finding| finding.start < literal.end) {
                found.extend(
                    (finding.start <= literal.start || finding.end > literal.end)
                        .then_some(finding),
                );
            }
        }
        found.extend(outer);
        tidy(found);
    }

    /// Learns the values in `found`, and adds every other use of a value learnt so far.
    pub(crate) fn add_repeats(&mut self, text: &str, found: &mut Vec<Finding>) {
        for finding in found.iter() {
            self.known.learn(finding.kind, &text[finding.start..finding.end]);
        }
        self.known.find(text, found);
        tidy(found);
    }
}

pub(crate) fn tidy(found: &mut Vec<Finding>) {
    found.sort_by_key(|finding| finding.start);
    merge_overlaps(found);
}

impl Detector {
    /// All that scrubbing would hide in `text`: what [`Detector::find`] finds, what escapes conceal
    /// from it, and every other use of those values.
    pub fn to_hide(&self, text: &str) -> Vec<Finding> {
        let (mut search, mut found) = (Search::new(self), Vec::new());
        search.detect("", text, &mut found);
        search.add_repeats(text, &mut found);
        found
    }

    /// `text` with each finding replaced by its kind alone, such as `[EMAIL]`. There is no way back.
    pub fn redact(&self, text: &str) -> String {
        let blank = |Finding { kind, start, end }| Splice { range: start..end, with: blank(kind) };
        let splices: Vec<_> = self.to_hide(text).into_iter().map(blank).collect();
        String::from_utf8_lossy(&Splice::apply(&splices, text.as_bytes())).into_owned()
    }
}

fn blank(kind: Kind) -> String {
    format!("[{}]", placeholder::name(kind).map(char::from).collect::<String>())
}
