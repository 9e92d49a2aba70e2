//! Street lines that start with the type of street, as in the Romance languages.

use super::MAX_NAME_WORDS;
use super::tail::ends_a_sentence;
use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

/// `Calle de Alcalá, 42`, `12 rue Victor Hugo`: the last word of the line.
pub(super) fn last_word<'t>(kind: &Word<'t>) -> Option<Word<'t>> {
    // `via` and `plaza` are English too, and `largo` and `camino` are everyday Spanish.
    let is_plain =
        matches!(kind.as_str(), "c" | "calle" | "avenida" | "avda" | "rue" | "ul" | "chemin")
            || kind.has_capital();
    let is_unmistakable =
        is_plain && !kind.is(Class::ENGLISH | Class::ANY_NAME) && kind.end - kind.start > 2
            || matches!(kind.as_str(), "c" | "calle");
    let follows_number =
        matches!(kind.bytes_before(), [.., b'0'..=b'9', b' '] | [.., b'0'..=b'9', b',', b' ']);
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
        // In Colombia streets have numbers for names: `Carrera 7 # 45-10`.
        let is_numbered =
            index == 0 && [" #", " No", " N°"].iter().any(|mark| word.right().starts_with(mark));
        if is_numbered && is_house(&word) {
            (previous, name) = (word, Some(word));
            continue;
        }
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
            Shape::Lower if !is_plain || lower_words == 3 || word.is(Class::FUNCTION) => break,
            Shape::Lower => lower_words += 1,
            // `Av. 9 de Julio`
            Shape::Number if index == 0 && is_plain && word.right().starts_with(" de ") => {}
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
