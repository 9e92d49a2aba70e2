//! Hiding what one text holds, outside any request.

use doorman_wire::json::Splice;

use crate::known::Known;
use crate::{Detector, Finding, Kind, placeholder};

impl Detector {
    /// All that scrubbing would hide in `text`: what [`Detector::find`] finds, what escapes conceal
    /// from it, and every other use of those values.
    pub fn to_hide(&self, text: &str) -> Vec<Finding> {
        let mut found = Vec::new();
        self.search("", text, &mut found);
        Known::default().add_repeats(text, &mut found);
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
