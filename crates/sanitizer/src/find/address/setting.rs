//! What the bytes on either side of a number allow.

use std::ops::Range;

use crate::find::lanes::{last_lane, padded};
use crate::find::patterns::patterns;

patterns! {
    /// Three bytes before a number, and three after it.
    struct Sides(6 bytes);
    BEFORE_NAME = [_, _, _, b' ', b'A'..=b'Z' | b'a'..=b'z' | b'1'..=b'9' | 0xc3.., _];
    BEFORE_COMMA_AND_NAME = [_, _, _, b',', b' ', b'A'..=b'Z'];
    BEFORE_DIGITS = [_, _, _, b' ' | b'-', b'0'..=b'9', _];
    AFTER_NAME = [_, b'A'..=b'Z' | b'a'..=b'z' | 0x80.., b' ', _, _, _];
    AFTER_NAME_AND_STOP = [b'a'..=b'z' | 0x80.., b',' | b'.', b' ', _, _, _];
    AFTER_REGION = [_, b'A'..=b'Z' | b'a'..=b'z', b' ' | b'-', _, _, _];
    AFTER_COMMA = [_, b',', b' ', _, _, _];
    AFTER_LINE = [_, _, b'\n', _, _, _];
    AFTER_CODE = [_, _, b'.' | b'_' | b':' | b'$' | b'%', _, _, _];
}

pub(super) struct Setting {
    pub(super) name_precedes: bool,
    pub(super) name_follows: bool,
    pub(super) may_be_postcode: bool,
}

impl Setting {
    /// That of the number at `token`, if it may be part of an address.
    #[inline(always)]
    pub(super) fn of(text: &[u8], token: &Range<usize>) -> Option<Self> {
        let [.., a, b, c] = last_lane(&text[..token.start]).to_array();
        let [x, y, z] = padded(text, token.end);
        let sides = Sides::of([a, b, c, x, y, z]);
        let name_precedes = sides.is(Sides::AFTER_NAME | Sides::AFTER_NAME_AND_STOP);
        let name_follows = sides.is(Sides::BEFORE_NAME | Sides::BEFORE_COMMA_AND_NAME);
        let may_be_postcode = ((token.len() > 3) | sides.is(Sides::BEFORE_DIGITS))
            & sides.is(Sides::AFTER_REGION | Sides::AFTER_COMMA | Sides::AFTER_LINE);
        let has_neighbour = name_precedes | name_follows | may_be_postcode;
        (has_neighbour & (token.len() <= 7) & !sides.is(Sides::AFTER_CODE)).then_some(Self {
            name_precedes,
            name_follows,
            may_be_postcode,
        })
    }
}
