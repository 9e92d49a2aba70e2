//! What stands before the street line: the flat, the building and further numbers.

use std::iter::successors;

use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

const MAX_STEPS: usize = 8;
const BUILDINGS: [&str; 9] = [
    "House",
    "Building",
    "Tower",
    "Towers",
    "Apartments",
    "Mansions",
    "Cottage",
    "Farm",
    "Residency",
];
/// What else has a number of its own in an address.
const NUMBERED: [&str; 12] =
    ["flat", "apt", "unit", "No", "Villa", "House", "Street", "Road", "Site", "RR", "d", "kv"];

/// Where the address whose street line starts with `first` starts: `Flat 2, 4/12 High Street`.
pub(super) fn start(first: &Word) -> usize {
    let first = successors(Some(*first), step_back).take(MAX_STEPS + 1).last().unwrap_or(*first);
    let corner =
        ["the corner of ", "esquina de "].iter().find_map(|words| first.left().strip_suffix(words));
    corner.map_or(first.start, str::len)
}

/// The first word of the part before `first`.
fn step_back<'t>(first: &Word<'t>) -> Option<Word<'t>> {
    let (gap, before) = first.previous()?;
    let is_number = before.shape == Shape::Number && before.end - before.start <= 6;
    let follows = |test: fn(&Word) -> bool| before.previous().is_some_and(|(_, word)| test(&word));
    let belongs = match gap {
        " " | "-" | "/" if is_number => true,
        ", " | "\n" if is_number => {
            (gap == ", " && first.is(Class::STREET_BEFORE)) || follows(is_unit)
        }
        " " | ". "
            if (is_unit(&before) && first.shape == Shape::Number)
                || (before.is(Class::UNIT) && before.has_capital())
                || matches!(before.as_str(), "Gran" | "Private" | "bis") =>
        {
            true
        }
        // `1450 N 300 W`
        " " => {
            matches!(before.as_str(), "N" | "S" | "E" | "W")
                && follows(|word| word.shape == Shape::Number)
        }
        ", " | "\n" | ",\n" => return building(&before),
        _ => false,
    };
    belongs.then_some(before)
}

/// The first word of `Rosewood House`.
fn building<'t>(last: &Word<'t>) -> Option<Word<'t>> {
    let is_building = BUILDINGS.contains(&last.as_str())
        || (last.shape == Shape::Capitalised
            && last.is(Class::STREET_AFTER_WEAK)
            && !last.is(Class::COMMON_NAME));
    let is_name = |(gap, word): &(&str, Word)| {
        *gap == " " && word.shape == Shape::Capitalised && !word.is(Class::FUNCTION)
    };
    let words = successors(is_building.then(|| last.previous())?, |(_, word)| word.previous());
    words.take(2).take_while(is_name).last().map(|(_, word)| word)
}

fn is_unit(word: &Word) -> bool {
    (word.is(Class::UNIT) && word.has_capital()) || NUMBERED.contains(&word.as_str())
}
