//! Streets that a sentence names with no number: `on Maple Avenue`.

use std::iter::successors;

use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

/// The first word of the name that ends with `kind`.
pub(super) fn first_word<'t>(kind: &Word<'t>) -> Option<Word<'t>> {
    // `Drive` ends the names of disks, and `St` starts those of saints.
    if kind.shape != Shape::Capitalised
        || !kind.is(Class::STREET_AFTER)
        || matches!(kind.as_str(), "Drive" | "St")
    {
        return None;
    }
    let is_name = |(gap, word): &(&str, Word)| {
        *gap == " " && word.shape == Shape::Capitalised && !word.is(Class::FUNCTION)
    };
    let words = successors(kind.previous(), |(_, word)| word.previous());
    let (_, first) = words.take(3).take_while(is_name).last()?;
    let is_placed = [" on ", " at ", " off ", " in ", " to ", " of ", " en "]
        .iter()
        .any(|before| first.left().ends_with(before));
    (is_placed && first.as_str() != "Wall").then_some(first)
}
