//! Street lines that are read backwards from a number.

use super::tail::{ends_a_sentence, is_zip};
use super::{ANY_TYPE, MAX_NAME_WORDS, is_year};
use crate::find::label::ANY_LABEL;
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

/// Northern languages join the type of a street to its name.
const ENDINGS: [&str; 26] = [
    "strasse", "straße", "str", "gasse", "weg", "platz", "allee", "damm", "straat", "laan",
    "plein", "gracht", "vej", "gade", "veien", "vegen", "gata", "gatan", "vägen", "gränd", "katu",
    "tie", "kuja", "braut", "vegur", "stræti",
];

/// `Hauptstraße 5`, `Los Alisos, 10, 13002 Ciudad Real`, `PO Box 7`: the first word of the line.
pub(super) fn first_word<'t>((gap, word): (&str, Word<'t>), number: &Word<'t>) -> Option<Word<'t>> {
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
                || (next.is(Class::UNIT)
                    && (next.has_capital() || !next.is(Class::ENGLISH))
                    && !word.is(Class::ENGLISH)))
    };
    let is_numbered_twice = || {
        let first = first_of_name(&word);
        !word.is_ordinary()
            && first.previous().is_some_and(|(gap, before)| {
                gap == " " && before.shape == Shape::Number && before.end - before.start != 4
            })
    };
    (has_ending() || has_more() || is_numbered_twice() || is_in_a_town(&word, number))
        .then(|| first_of_name(&word))
}

/// `en Los Olmos 455, Ñuñoa`
fn is_in_a_town(name: &Word, number: &Word) -> bool {
    if name.is(Class::ENGLISH) || is_year(number) || !number.right().starts_with([',', '/']) {
        return false;
    }
    let is_placed = || {
        let left = first_of_name(name).left().trim_end_matches("Los ").trim_end_matches("Las ");
        [" en ", " a ", " es ", " at ", " on ", " to "].iter().any(|word| left.ends_with(word))
    };
    let town =
        number.following().take(4).find(|(gap, word)| word.shape != Shape::Number || gap.len() > 2);
    town.is_some_and(|(gap, town)| {
        matches!(gap, ", " | " ")
            && town.shape == Shape::Capitalised
            && !town.is(Class::ENGLISH | Class::PRODUCT)
            && (town.is(Class::PLACE) || is_placed())
    })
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
    let is_postal = matches!(
        name,
        "Apt"
            | "apt"
            | "Apartment"
            | "Suite"
            | "Ste"
            | "PSC"
            | "psc"
            | "Apartado"
            | "depto"
            | "dpto"
            | "apto"
    );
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
