//! Words that are part of an identifier, a path or an expression.

use crate::find::lanes::{last_lane, padded};
use crate::find::lexicon::Class;
use crate::find::patterns::patterns;
use crate::find::spelling::in_word;
use crate::find::word::{Shape, Word};

patterns! {
    struct Before(3 bytes);
    GLUED = [
        _, _,
        b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'&' | b'`' | b'$' | b'#' | b'\\' | b'<'
    ];
    MODULE = [_, b':', b':'];
    FOLDER = [_, b'a'..=b'z', b'/'];
    ARROW = [b'-' | b'=', b'>', b' '];
    JOINER = [_, _, b'.' | b'/' | b'-' | b'@'];
    OBJECT = [_, b')' | b'a'..=b'z', b'.'];
    NOT_ASCII = [_, _, 0x80..];
}

patterns! {
    struct After(2 bytes);
    GLUED = [
        b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'(' | b'<' | b'[' | b'`' | b'=' | b'@', _
    ];
    /// `</td>`, `<br>`
    TAG = [b'<', b'/' | b'b'];
    ITEM = [b':', b':'];
    DEFINITION = [b' ', b'{' | b'='];
    MEMBER = [b'.', b'a'..=b'z'];
    NOT_ASCII = [0x80.., _];
}

/// Whether code is on either side of the word.
pub(super) fn surrounds(word: &Word) -> bool {
    precedes(word) | follows(word)
}

#[inline(always)]
fn precedes(word: &Word) -> bool {
    let [.., a, b, c] = last_lane(word.bytes_before()).to_array();
    let before = Before::of([a, b, c]);
    before.is(Before::GLUED | Before::MODULE | Before::FOLDER | Before::ARROW)
        | before.is(Before::JOINER) & (word.shape != Shape::Capitalised)
        | before.is(Before::OBJECT) & !word.is(Class::COMMON_NAME)
        | (before.is(Before::NOT_ASCII) && word.left().ends_with(in_word))
}

#[inline(always)]
pub(super) fn follows(word: &Word) -> bool {
    let after = After::of(padded(word.text.as_bytes(), word.end));
    after.is(After::GLUED | After::ITEM | After::DEFINITION | After::MEMBER) & !after.is(After::TAG)
        | (after.is(After::NOT_ASCII) && word.right().starts_with(in_word))
}
