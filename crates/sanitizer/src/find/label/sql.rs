//! `INSERT` statements, where a column's name labels a value in every row.

use std::ops::Range;

use super::Label;
use crate::find::Finding;
use crate::find::spelling::run;

const MAX_COLUMNS: usize = 64;
const MAX_TABLE_NAME: usize = 80;

/// Reads the statement whose `INSERT` ends at `at`. Returns how far it looked.
#[inline(never)]
pub(crate) fn read(text: &str, at: usize, found: &mut Vec<Finding>) -> usize {
    let bytes = text.as_bytes();
    let is_at = |at: usize, word: &[u8]| {
        bytes[at..].get(..word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word))
    };
    if !is_at(at, b" into ") {
        return at;
    }
    let mut at = at + run(&bytes[at..], MAX_TABLE_NAME, |byte| byte != b'(');
    let mut labels = [None; MAX_COLUMNS];
    tuple(bytes, &mut at, |column, name| labels[column] = Label::of_key(&text[name]));
    at += blanks(&bytes[at..]);
    if !is_at(at, b"values") {
        return at;
    }
    at += "values".len();
    loop {
        tuple(bytes, &mut at, |column, value| {
            found.extend(
                labels[column].and_then(|label| label.read_whole(text, literal(bytes, value)?)),
            );
        });
        if !is_at(at, b",") {
            return at;
        }
        at += 1;
    }
}

/// Steps over the list in brackets at `at`, and visits each item with its column.
fn tuple(bytes: &[u8], at: &mut usize, mut visit: impl FnMut(usize, Range<usize>)) {
    *at += blanks(&bytes[*at..]);
    if bytes.get(*at) != Some(&b'(') {
        return;
    }
    for column in 0..MAX_COLUMNS {
        let start = *at + 1 + blanks(&bytes[*at + 1..]);
        *at = start + item_len(&bytes[start..]);
        visit(column, start..start + bytes[start..*at].trim_ascii_end().len());
        match bytes.get(*at) {
            Some(b',') => {}
            Some(_) => return *at += 1,
            None => return,
        }
    }
}

/// The inside of a string, or a number. Anything else is a parameter or an expression.
fn literal(bytes: &[u8], item: Range<usize>) -> Option<Range<usize>> {
    match &bytes[item.clone()] {
        [b'\'', .., b'\''] | [b'"', .., b'"'] => Some(item.start + 1..item.end - 1),
        [b'0'..=b'9' | b'-', ..] => Some(item),
        _ => None,
    }
}

/// The length up to the comma or the bracket that ends an item.
fn item_len(bytes: &[u8]) -> usize {
    let (mut is_quoted, mut is_escaped, mut depth) = (false, false, 0_usize);
    let goes_on = |&&byte: &&u8| {
        match byte {
            b'\'' if !is_escaped => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b',' | b')' if depth == 0 => return false,
            b'(' => depth += 1,
            b')' => depth -= 1,
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
        true
    };
    bytes.iter().take_while(goes_on).count()
}

fn blanks(bytes: &[u8]) -> usize {
    bytes.len() - bytes.trim_ascii_start().len()
}
