//! The answer to a question in a transcript: `What is your date of birth?`, then `Ana: 3/4/85`.

use std::iter::once;

use super::outlook::MAX_QUESTION;
use crate::find::lexicon::Class;
use crate::find::spelling::{is_one_of, run};
use crate::find::word::{Shape, Word};

const MAX_SPEAKER: usize = 48;
const MAX_FILLERS: usize = 4;

/// Where the answer starts, if `label` is near the end of a question that ends its line.
pub(super) fn start(label: &Word) -> Option<usize> {
    let (text, right) = (label.text, label.bytes_after());
    let mark = memchr::memchr2(b'?', b'\n', &right[..right.len().min(MAX_QUESTION)])?;
    let rest = label.right()[mark..].strip_prefix('?')?;
    // `account number?` asks for a reference, and `account balance?` does not.
    let names_a_number = || label.next().is_some_and(|(_, next)| next.is(Class::NUMBER_WORD));
    if label.is(Class::REFERENCE_LABEL) && !names_a_number() {
        return None;
    }
    let line = rest.strip_prefix('\r').unwrap_or(rest).strip_prefix('\n')?;
    let head = &line.as_bytes()[..run(line.as_bytes(), MAX_SPEAKER, |byte| byte != b'\n')];
    let speaker = head.windows(2).position(|pair| pair == b": ").map_or(0, |colon| colon + 2);

    let first = Word::after(text, text.len() - line.len() + speaker)?;
    let mut words = once(first).chain(first.following().map(|(_, word)| word)).take(MAX_FILLERS);
    let is_filler = |word: &Word| {
        word.shape != Shape::Number
            && (word.is(Class::FUNCTION | Class::FILLER)
                || word.as_str().eq_ignore_ascii_case("sure"))
    };
    let value = words.find(|word| !is_filler(word))?;
    let has_sign = value.left().bytes().next_back().is_some_and(|byte| is_one_of(byte, b"+("));
    Some(value.start - usize::from(has_sign))
}
