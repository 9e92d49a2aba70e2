//! Street lines that start with their number.

use super::is_year;
use super::tail::ends_a_sentence;
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

/// Types of street that are taken in lower case where an address is expected.
const LOWER_TYPES: [&str; 10] =
    ["way", "close", "court", "ct", "place", "drive", "dr", "lane", "grove", "gardens"];

/// `221B Baker Street`: the last word of the line.
pub(super) fn last_word<'t>(number: &Word<'t>) -> Option<Word<'t>> {
    let (mut previous, mut last, mut is_lower, mut is_proper) = (*number, None, false, false);
    for (index, (gap, word)) in number.following().take(5).enumerate() {
        let is_joined = matches!(gap, " " | "-" | "'")
            || (gap == ". " && !ends_a_sentence(&previous, gap))
            || (gap == ", " && index == 0);
        if !is_joined
            || (word.is(Class::FUNCTION) && word.shape == Shape::Lower)
            || word.shape == Shape::Mixed
        {
            break;
        }
        let has_name = index > 0
            && (previous.shape != Shape::Number
                || previous.as_str().ends_with(char::is_alphabetic));
        let is_type = match word.shape {
            // `12 elm street`, but not `2 hour drive`.
            Shape::Lower if is_placed(number) && LOWER_TYPES.contains(&word.as_str()) => true,
            Shape::Lower => {
                word.is(Class::STREET_AFTER)
                    && (!is_lower || !matches!(word.as_str(), "drive" | "lane" | "highway"))
            }
            _ if is_lower => false,
            // `12 Oak Hill`, but not `2 Create View`.
            _ if word.is(Class::STREET_AFTER_WEAK) => {
                number.end - number.start > 1
                    || previous.is(Class::ANY_NAME)
                    || word.right().starts_with(',')
            }
            _ => word.is(Class::STREET_AFTER),
        };
        if (has_name && is_type) || (word.as_str() == "Broadway" && !is_lower) {
            last = Some(word);
        }
        is_lower |= word.shape == Shape::Lower;
        if is_lower && (last.is_some() || index >= 2) {
            break;
        }
        is_proper |= word.has_capital();
        previous = word;
    }
    last.filter(|last| is_proper || last.is(Class::STREET_AFTER) || is_placed(number))
        .or_else(|| untyped_name(number))
}

fn is_placed(number: &Word) -> bool {
    [" at ", " to ", "address is ", "its ", "it's "]
        .iter()
        .any(|word| number.left().ends_with(word))
}

/// `at 214 Pavlou Drandaki`, `to 9 Long Acre, Bristol`
fn untyped_name<'t>(number: &Word<'t>) -> Option<Word<'t>> {
    let name_follows =
        matches!(number.bytes_after(), [b' ', b'A'..=b'Z' | b'0'..=b'9' | 0xc3.., ..]);
    if !name_follows
        || !number.left().ends_with([' ', '\n'])
        || (is_year(number) && !is_placed(number))
    {
        return None;
    }
    // One more number may come first: `at 4 214 Pavlou`.
    let second = number.next().filter(|(_, word)| word.shape == Shape::Number && is_placed(number));
    let words = second.map_or(*number, |(_, word)| word).following().take(4);
    let is_name = |(gap, word): &(&str, Word)| {
        *gap == " "
            && word.shape == Shape::Capitalised
            && (!word.is(Class::CALENDAR | Class::PRODUCT | Class::FUNCTION)
                || word.as_str() == "The")
    };
    let is_telling = |word: &Word| {
        let is_town = |(gap, town): (&str, Word)| {
            gap == ", "
                && town.has_capital()
                && (town.is(Class::PLACE)
                    || town
                        .next()
                        .is_some_and(|(_, more)| town.class_through(&more).is(Class::PLACE)))
        };
        (number.left().ends_with(" at ") && (!word.is_ordinary() || word.is(Class::ANY_NAME)))
            || (is_placed(number) && word.left().ends_with("The "))
            || word.next().is_some_and(is_town)
    };
    words.take_while(is_name).map(|(_, word)| word).filter(is_telling).last()
}
