//! What follows the street line: the flat, the town, the postcode and the country.

use super::{ANY_TYPE, postcode_last};
use crate::find::label::ANY_LABEL;
use crate::find::lexicon::Class;
use crate::find::spelling::run;
use crate::find::word::{Shape, Word};

const MAX_WORDS: usize = 20;
/// The most words of towns, regions and countries in a row.
const MAX_NAMES: usize = 6;

/// Where the address whose street line ends with `last` ends.
///
/// Capitalised words are read on trust, and kept once something shows that they belong.
pub(super) fn end(last: &Word) -> usize {
    let last = &cross_street(last).unwrap_or(*last);
    let (mut end, mut previous, mut names, mut has_postcode) = (last.end, *last, 0, false);
    for (gap, word) in last.following().take(MAX_WORDS) {
        let starts_line = gap.contains('\n');
        let is_kept = previous.end == end;
        let is_label =
            word.right().starts_with([':', '@', '=']) || word.right().starts_with("-mail");
        let is_other_field =
            word.is(ANY_LABEL) && !word.is(ANY_TYPE | Class::PLACE | Class::STATE | Class::UNIT);
        let is_new_sentence =
            ends_a_sentence(&previous, gap) && !starts_line && word.shape != Shape::Number;
        let is_new_paragraph = starts_line
            && gap.matches('\n').count() > 1
            && !word.is(Class::PLACE)
            && (is_kept || word.is_ordinary());
        if !parts_an_address(gap)
            || is_label
            || is_other_field
            || is_new_sentence
            || is_new_paragraph
        {
            break;
        }
        let len = word.end - word.start;
        // The next cell of a CSV row.
        if gap == "," && len > 3 {
            break;
        }
        let belongs = match word.shape {
            Shape::Number
                if (len > 6 || starts_another_number(&word))
                    && postcode_last::postcode(&word).is_none() =>
            {
                break;
            }
            Shape::Number if starts_line && len < 4 && postcode_last::postcode(&word).is_none() => {
                break;
            }
            Shape::Number
                if len < 4
                    && word.next().is_some_and(|(gap, next)| {
                        gap == " " && next.shape == Shape::Lower && is_counted(&next)
                    }) =>
            {
                break;
            }
            Shape::Number => true,
            Shape::Mixed if len <= 8 && !word.as_str().contains(char::is_lowercase) => true,
            // A British postcode in lower case.
            Shape::Mixed
                if len <= 4
                    && word
                        .next()
                        .is_some_and(|(gap, next)| gap == " " && next.shape == Shape::Number) =>
            {
                true
            }
            Shape::Mixed => break,
            _ if word.is(Class::DOOR)
                || (len == 1 && (gap == "/" || word.right().starts_with('/'))) =>
            {
                true
            }
            _ if word.is(Class::UNIT) => {
                previous.shape == Shape::Number
                    && word.shape == Shape::Lower
                    && word.is(Class::SPANISH)
            }
            Shape::Initial
                if is_kept
                    && !starts_line
                    && !(gap != "º"
                        && word.is(Class::FUNCTION)
                        && word.next().is_some_and(|(gap, next)| {
                            gap == " " && next.shape == Shape::Lower
                        })) =>
            {
                true
            }
            Shape::Lower
                if word.is(Class::PARTICLE)
                    && (previous.shape == Shape::Capitalised || previous.is(Class::PARTICLE))
                    && word.as_str() != "y" =>
            {
                false
            }
            Shape::Lower
                if !word.is(Class::ORDINARY)
                    || (last.shape == Shape::Lower
                        && word.is(Class::THING_BEFORE | Class::PLACE))
                    || word.is(Class::STATE) && gap == ", " && !word.is(Class::FUNCTION) =>
            {
                word.is(Class::PLACE)
            }
            Shape::Lower => break,
            _ if word.is(Class::FUNCTION | Class::CALENDAR)
                && word.as_str() != "Buenos"
                && !word.is(Class::PARTICLE)
                && word.shape != Shape::Upper =>
            {
                break;
            }
            _ => {
                names += 1;
                let follows_postcode =
                    gap == " " && previous.shape == Shape::Number && has_postcode;
                (follows_postcode && !word.is(Class::ENGLISH))
                    || word.is(ANY_TYPE)
                    // `15705 Santiago de Compostela`, `10122 Torino (TO)`
                    || (has_postcode && (previous.as_str() == "de" || (gap == " (" && len == 2)))
                    || is_town(&word, &previous, gap, has_postcode)
            }
        };
        if names > MAX_NAMES {
            break;
        }
        if belongs {
            end = word.end;
        }
        if word.shape == Shape::Number {
            (names, has_postcode) = (0, has_postcode || len >= 4);
        }
        previous = word;
    }
    end
}

/// The last word of `and Elm Street`.
fn cross_street<'t>(last: &Word<'t>) -> Option<Word<'t>> {
    let (_, and) = last.right().starts_with(" and ").then(|| last.next())??;
    let name =
        and.following().take(4).take_while(|(gap, word)| *gap == " " && word.shape != Shape::Lower);
    name.map(|(_, word)| word).filter(|word| word.is(ANY_TYPE)).last()
}

/// Whether a capitalised word ends the name of a town, a region or a country.
fn is_town(word: &Word, previous: &Word, gap: &str, has_postcode: bool) -> bool {
    let is_last = || word.next().is_none_or(|(gap, next)| gap != " " || next.shape == Shape::Lower);
    let may_be_new = gap.contains('\n') && (has_postcode || word.is(Class::COMMON_GIVEN));
    word.is(Class::PLACE)
        || (word.shape == Shape::Upper && word.is(Class::STATE))
        || (!may_be_new && !word.is_ordinary() && is_last())
        || (gap == " " && previous.class_through(word).is(Class::PLACE))
}

fn parts_an_address(gap: &str) -> bool {
    if gap == " " {
        return true;
    }
    // A quoted mail puts marks at the start of each line.
    let (line_end, line_start) = gap.split_once('\n').unwrap_or((gap, ""));
    line_end.chars().all(|c| {
        matches!(
            c,
            ' ' | '\r' | ',' | '.' | '-' | '–' | '/' | '#' | '(' | ')' | 'º' | 'ª' | '°' | '\''
        )
    }) && line_start.chars().all(|c| " \t\r\n>?,".contains(c))
        && !(gap.contains('\n') && line_end.starts_with('.') && line_start.is_empty())
}

/// A telephone number, a date or a time.
fn starts_another_number(word: &Word) -> bool {
    let right = word.bytes_after();
    let is_zip_plus_four = zip_end(word) > word.end;
    !is_zip_plus_four
        && matches!(
            right,
            [b':' | b'/', b'0'..=b'9', ..]
                | [
                    b'-' | b'.' | b')',
                    b'0'..=b'9' | b' ',
                    b'0'..=b'9',
                    b'0'..=b'9',
                    b'-' | b'.' | b'0'..=b'9',
                    ..
                ]
        )
        && !matches!(right, [b'.', b' ', ..])
}

/// `3 days`, as against `3 izquierda` and `3 and`.
fn is_counted(noun: &Word) -> bool {
    !noun.is(Class::DOOR | Class::UNIT | Class::FUNCTION) && noun.is_ordinary()
}

pub(super) fn ends_a_sentence(word: &Word, gap: &str) -> bool {
    let is_short_form =
        word.is(Class::ABBREVIATION) || (word.end - word.start == 1 && word.shape != Shape::Number);
    gap.len() > 1 && gap.contains('.') && !gap.contains([',', 'º', 'ª']) && !is_short_form
}

pub(super) fn is_zip(word: &Word) -> bool {
    word.end - word.start == 5 && word.as_str().bytes().all(|byte| byte.is_ascii_digit())
}

/// The end of a ZIP code, with its four further digits if it has them.
pub(super) fn zip_end(zip: &Word) -> usize {
    let digits = |more: &str| run(more.as_bytes(), 5, |byte| byte.is_ascii_digit());
    let has_more =
        is_zip(zip) && zip.right().strip_prefix('-').is_some_and(|more| digits(more) == 4);
    zip.end + if has_more { "-0000".len() } else { 0 }
}
