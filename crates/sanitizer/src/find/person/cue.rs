//! Names that nothing would stop for but the words before them: `hi, this is anand rao`.

use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

const MAX_LINKS: usize = 3;
const MAX_LATER_WORDS: usize = 2;

/// The first and the last word of the name after `cue`.
pub(super) fn name_after<'t>(cue: &Word<'t>) -> Option<(Word<'t>, Word<'t>)> {
    let is_english = cue.is(Class::ENGLISH);
    let is_link =
        |word: &Word| word.is(Class::FUNCTION) && !(is_english && word.is(Class::ARTICLE));
    let (_, first) = (cue.following().take(MAX_LINKS + 1))
        .take_while(|(gap, _)| matches!(*gap, " " | ", " | ": " | "'"))
        .find(|(_, word)| !is_link(word) && !matches!(word.as_str(), "this" | "am" | "m" | "s"))?;
    // In English, a word that only Spanish has is as good as unknown.
    let is_unusual = |word: &Word| {
        let is_spanish = word.class.only(Class::ORDINARY) == Class::SPANISH;
        (!word.is_ordinary() || (is_english && is_spanish)) && !word.is(Class::PLACE)
    };
    if !is_unusual(&first) || first.is(Class::TITLE) {
        return None;
    }
    let is_later = |(gap, word): &(&str, Word)| {
        *gap == " "
            && word.shape == first.shape
            && !word.is(Class::FUNCTION)
            && (is_unusual(word) || word.is(Class::COMMON_SURNAME))
    };
    let later = first.following().take(MAX_LATER_WORDS).take_while(is_later);
    let last = later.last().map_or(first, |(_, word)| word);
    let is_alone = last.start == first.start;
    let is_greeted =
        cue.is(Class::FUNCTION) && cue.is(Class::PERSON_BEFORE) && first.start <= cue.end + 2;
    let is_name = match first.shape {
        Shape::Lower if is_alone => first.is(Class::ANY_GIVEN) && first.end - first.start > 3,
        Shape::Lower => first.is(Class::ANY_GIVEN) || last.is(Class::ANY_SURNAME),
        Shape::Capitalised => is_greeted,
        _ => false,
    };
    is_name.then_some((first, last))
}
