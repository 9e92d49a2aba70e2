//! Postcodes.

use super::groups::Groups;
use super::shape;
use crate::find::{Finding, Kind};

/// The United Kingdom's, and then Canada's.
const WITH_LETTERS: [&str; 7] =
    ["AA9 9AA", "AA99 9AA", "AA9A 9AA", "A9 9AA", "A99 9AA", "A9A 9AA", "A9A 9A9"];

/// A postcode that is known by its letters, where it is written with its space.
pub(super) fn with_letters(text: &str, start: usize) -> Option<Finding> {
    let end = WITH_LETTERS.iter().find_map(|shape| shape::end_of(shape, text, start))?;
    let code = &text[start..end];
    let is_size = code.ends_with('B') && code[..code.len() - 1].ends_with(['K', 'M', 'G', 'T']);
    (code.contains(' ') && !is_size).then(|| Kind::Postcode.at(start..end))
}

pub(super) fn labelled(text: &str, at: usize) -> Option<Finding> {
    let mut shapes = WITH_LETTERS.iter().chain(&["9999 AA", "A9999AAA", "A-99999"]);
    let end = shapes.find_map(|shape| shape::end_of(shape, text, at));
    Some(Kind::Postcode.at(at..end.or_else(|| Groups::at(text, at).end_within(4, 9))?))
}
