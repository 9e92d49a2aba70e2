//! The street line of an address, in its three orders.

use super::tail::{ends_a_sentence, is_zip};
use crate::find::label::ANY_LABEL;
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

pub(super) const ANY_TYPE: Class = Class::union(&[
    Class::STREET_BEFORE,
    Class::STREET_AFTER,
    Class::STREET_AFTER_WEAK,
    Class::STREET_THEN_NUMBER,
]);
const MAX_NAME_WORDS: usize = 7;
/// Northern languages join the type of a street to its name.
const ENDINGS: [&str; 26] = [
    "strasse", "straße", "str", "gasse", "weg", "platz", "allee", "damm", "straat", "laan",
    "plein", "gracht", "vej", "gade", "veien", "vegen", "gata", "gatan", "vägen", "gränd", "katu",
    "tie", "kuja", "braut", "vegur", "stræti",
];

/// `221B Baker Street`: the last word of the line.
pub(super) fn number_then_name<'t>(number: &Word<'t>) -> Option<Word<'t>> {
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

/// `Calle de Alcalá, 42`, `12 rue Victor Hugo`: the last word of the line.
pub(super) fn type_then_name<'t>(kind: &Word<'t>) -> Option<Word<'t>> {
    // `via` and `plaza` are English too, and `largo` and `camino` are everyday Spanish.
    let is_plain =
        matches!(kind.as_str(), "calle" | "avenida" | "avda" | "rue" | "ul") || kind.has_capital();
    let is_unmistakable =
        is_plain && !kind.is(Class::ENGLISH | Class::ANY_NAME) && kind.end - kind.start > 2;
    let follows_number = kind
        .left()
        .strip_suffix(' ')
        .is_some_and(|left| left.ends_with(|c: char| c.is_ascii_digit()));
    if kind.left().ends_with(|c: char| c.is_alphanumeric() || matches!(c, '_' | '/'))
        || (!is_plain && kind.is(Class::ENGLISH))
    {
        return None;
    }
    let (mut previous, mut name, mut lower_words) = (*kind, None, 0);
    for (index, (gap, word)) in kind.following().take(MAX_NAME_WORDS + 2).enumerate() {
        let is_joined = match gap {
            " " | "  " | "-" | " - " | "'" | "ª " => true,
            "/" | "/ " | "/. " | "º " | "." | ". " | ", " if index == 0 => {
                gap != ". " || !ends_a_sentence(kind, gap)
            }
            _ => gap.trim_end() == "." && !ends_a_sentence(&previous, gap),
        };
        let may_number =
            gap.len() <= 5 && gap.trim_matches([' ', ',', '#', '.', 'º', '°', '-']).is_empty();
        let has_name = name.is_some() || (lower_words > 0 && is_unmistakable);
        if has_name && may_number && is_house(&word) {
            return Some(word);
        }
        let is_number_word = word.is(Class::NUMBER_WORD)
            || word.as_str().eq_ignore_ascii_case("km")
            || (word.as_str() == "o" && gap == ".");
        if has_name && may_number && is_number_word {
            previous = word;
            continue;
        }
        if !is_joined
            || word.shape == Shape::Mixed
            || word.right().starts_with(':')
            || (index == 0 && kind.shape == Shape::Initial && !is_short_type(kind, &word))
        {
            break;
        }
        match word.shape {
            Shape::Lower if word.is(Class::PARTICLE) => {}
            Shape::Lower if !is_plain || lower_words == 2 || word.is(Class::FUNCTION) => break,
            Shape::Lower => lower_words += 1,
            Shape::Number if !is_unmistakable => break,
            _ if lower_words == 0 || name.is_none() => name = Some(word),
            _ => {}
        }
        previous = word;
    }
    name.filter(|_| is_unmistakable || (follows_number && is_plain))
}

/// `C/ Mayor` and `Pº del Prado`, but not `C/C++`.
fn is_short_type(kind: &Word, next: &Word) -> bool {
    let is_street = kind.as_str() == "C" || (kind.as_str() == "P" && kind.right().starts_with('º'));
    is_street && next.shape != Shape::Initial && !next.is(Class::PRODUCT)
}

/// A house's number, or the `s/n` that stands for none.
fn is_house(word: &Word) -> bool {
    let rest = &word.text.as_bytes()[word.start..];
    (word.shape == Shape::Number && word.end - word.start <= 5)
        || matches!(rest, [b's' | b'S', b'/', b'n' | b'N', ..])
        || word.as_str() == "sn"
}

/// `Hauptstraße 5`, `Los Alisos, 10, 13002 Ciudad Real`, `PO Box 7`: the first word of the line.
pub(super) fn name_then_number<'t>(
    (gap, word): (&str, Word<'t>),
    number: &Word<'t>,
) -> Option<Word<'t>> {
    let is_attached = gap == " " || (gap == ". " && !ends_a_sentence(&word, gap));
    if word.is(Class::UNIT) && is_attached {
        return before_unit(&word);
    }
    if word.is(Class::STATE) && is_zip(number) {
        return word.previous().and_then(|(_, office)| military(&office));
    }
    if word.is(Class::STREET_THEN_NUMBER) && is_attached {
        let first = first_of_name(&word);
        return (first.start < word.start && !first.is(Class::ENGLISH)).then_some(first);
    }
    if word.shape != Shape::Capitalised
        || !(is_attached || gap == ", ")
        || word.is(Class::CALENDAR | Class::PRODUCT | Class::FUNCTION | ANY_LABEL)
    {
        return None;
    }
    let has_ending = || {
        let is_compound = |ending: &&str| {
            word.as_str().len() > ending.len() + 2 && word.as_str().ends_with(ending)
        };
        !word.is(Class::ORDINARY | Class::COMMON_NAME) && ENDINGS.iter().any(is_compound)
    };
    let has_more = || {
        let Some((gap, next)) = number.next() else { return false };
        let town_follows =
            || next.next().is_some_and(|(gap, town)| gap.len() <= 3 && town.has_capital());
        gap.len() <= 3
            && ((is_zip(&next) && town_follows())
                || (next.is(Class::UNIT) && next.has_capital() && !word.is(Class::ENGLISH)))
    };
    let is_numbered_twice = || {
        let first = first_of_name(&word);
        !word.is_ordinary()
            && first.previous().is_some_and(|(gap, before)| {
                gap == " " && before.shape == Shape::Number && before.end - before.start != 4
            })
    };
    (has_ending() || has_more() || is_numbered_twice()).then(|| first_of_name(&word))
}

/// `USS Ranger, FPO AE 09501`: the ship, or else the post office.
fn military<'t>(office: &Word<'t>) -> Option<Word<'t>> {
    let is_any = |word: &Word, names: &[&str]| {
        names.iter().any(|name| word.as_str().eq_ignore_ascii_case(name))
    };
    let ship = || {
        office
            .previous()?
            .1
            .previous()
            .map(|(_, word)| word)
            .filter(|word| is_any(word, &["USS", "USNS", "USNV", "USCGC"]))
    };
    is_any(office, &["APO", "FPO", "DPO"]).then(|| ship().unwrap_or(*office))
}

/// The start of the address in which `unit` stands before a number.
fn before_unit<'t>(unit: &Word<'t>) -> Option<Word<'t>> {
    let name = unit.as_str();
    if name.eq_ignore_ascii_case("box") {
        let office = ["P.O. ", "PO ", "P.O ", "P. O. ", "po ", "p.o. ", "Post Office "];
        if let Some(left) = office.iter().find_map(|office| unit.left().strip_suffix(office)) {
            return Word::at(unit.text, left.len());
        }
    }
    let is_postal =
        matches!(name, "Apt" | "apt" | "Apartment" | "Suite" | "Ste" | "PSC" | "psc" | "Apartado");
    if !is_postal && !matches!(name, "Unit" | "Flat" | "Box") {
        return None;
    }
    // The street before it is of a form that no rule knows, but has a number and capitals.
    let (mut word, mut first, mut has_number, mut lines) = (*unit, *unit, false, 0);
    for _ in 0..MAX_NAME_WORDS + 2 {
        let Some((gap, before)) = word.previous() else { break };
        lines += usize::from(gap.contains('\n'));
        let is_part =
            before.shape == Shape::Number || (before.has_capital() && !before.is(Class::FUNCTION));
        let is_link = before.is(Class::PARTICLE | ANY_TYPE) || !before.is(Class::ORDINARY);
        let is_own_line = gap.contains('\n') && first.start == unit.start;
        if lines > usize::from(is_own_line || !gap.contains('\n'))
            || gap.contains(':')
            || !(is_part || is_link)
            || (ends_a_sentence(&before, gap) && before.shape != Shape::Number)
        {
            break;
        }
        has_number |= before.shape == Shape::Number;
        word = before;
        if is_part {
            first = before;
        }
    }
    if has_number { Some(first) } else { is_postal.then_some(*unit) }
}

/// The first of the capitalised words that end with `last`.
fn first_of_name<'t>(last: &Word<'t>) -> Word<'t> {
    let (mut word, mut first) = (*last, *last);
    for _ in 0..3 {
        match word.previous() {
            Some((" " | "-", before))
                if before.shape == Shape::Capitalised && !before.is(Class::FUNCTION) =>
            {
                (word, first) = (before, before)
            }
            Some((" ", before)) if before.is(Class::PARTICLE) => word = before,
            _ => break,
        }
    }
    first
}

/// Where the line starts, with what may stand before `first`: `4/12 High Street`.
pub(super) fn start_with_numbers(first: &Word) -> usize {
    let mut first = *first;
    for _ in 0..2 {
        match first.previous() {
            Some((" " | "-" | "/", before))
                if before.shape == Shape::Number && before.end - before.start <= 6 =>
            {
                first = before
            }
            _ => break,
        }
    }
    let corner =
        ["the corner of ", "esquina de "].iter().find_map(|words| first.left().strip_suffix(words));
    corner.map_or(first.start, str::len)
}
