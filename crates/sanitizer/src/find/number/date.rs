//! Dates, which are personal only after a label of birth.

use crate::find::lexicon::Class;
use crate::find::word::{Shape, Word};

/// The end of the date at `at`: `1985-03-04`, `4/3/85`, `March 4th, 1985`, `4 de marzo de 1985`.
pub(super) fn end(text: &str, at: usize) -> Option<usize> {
    let first = Word::at(text, at)?;
    let (mut parts, mut has_month, mut end) = (0, false, at);
    for (gap, word) in [("", first)].into_iter().chain(first.following()).take(6) {
        if parts == 3 || !matches!(gap, "" | " " | "/" | "-" | "." | ", " | ". " | " / ") {
            break;
        }
        let digits = word.as_str().bytes().take_while(u8::is_ascii_digit).count();
        match word.shape {
            Shape::Number if digits == 8 && parts == 0 => return Some(word.end),
            Shape::Number if digits <= 4 => {
                end = word.start
                    + if digits + 2 == word.end - word.start { digits + 2 } else { digits }
            }
            _ if word.is(Class::CALENDAR) => (has_month, end) = (true, word.end),
            _ if parts > 0 && word.is(Class::FILLER) => continue,
            _ => break,
        }
        parts += 1;
    }
    (parts == 3 || (parts == 2 && has_month)).then_some(end)
}
