//! Street lines that start with their number.

use super::tail::ends_a_sentence;
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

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
    last.filter(|last| is_proper || last.is(Class::STREET_AFTER)).or_else(|| untyped_name(number))
}

/// `at 214 Pavlou Drandaki`
fn untyped_name<'t>(number: &Word<'t>) -> Option<Word<'t>> {
    if !number.left().ends_with(" at ") {
        return None;
    }
    let words = number
        .following()
        .take(4)
        .skip_while(|(gap, word)| *gap == " " && word.shape == Shape::Number);
    let is_name = |(gap, word): &(&str, Word)| {
        *gap == " " && word.shape == Shape::Capitalised && !word.is_ordinary()
    };
    words.take_while(is_name).last().map(|(_, word)| word)
}
