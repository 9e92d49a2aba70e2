//! The grounds for a closer look at a word.
//!
//! Each is a bit, and holds if the word's class, its case and the two bytes after it all allow it.

use crate::find::lexicon::{Class, Entry};

/// A label, a cue, a type of street or a given name.
const WAKES: u8 = 1;
/// `McAllister`
const PREFIX: u8 = 1 << 1;
/// `J.`, `C/`
const INITIAL: u8 = 1 << 2;
/// A name, or the end of a street's, that needs no help.
const LISTED: u8 = 1 << 3;
/// A name that is also an everyday word, before a capital.
const BEFORE_CAPITAL: u8 = 1 << 4;
/// The same before a comma.
const BEFORE_COMMA: u8 = 1 << 5;
/// A capitalised word that the language does not have.
const UNUSUAL: u8 = 1 << 6;
/// A town, which starts a name only before a capital.
const TOWN: u8 = 1 << 7;

/// Those that the bytes of a word, and after it, allow.
#[derive(Default, Clone, Copy)]
pub(super) struct Grounds(u8);

impl Grounds {
    /// These hold for every class.
    pub(super) const ALL: Self = Self(!0);

    /// For the word of `len` bytes that starts `bytes`.
    #[inline(always)]
    pub(super) fn of(bytes: &[u8; 17], len: usize) -> Self {
        let around = [bytes[0], bytes[1], bytes[len], bytes[len + 1]];
        let of_bytes =
            (0..4).fold(!0, |grounds, role| grounds & BY_BYTE[usize::from(around[role])][role]);
        Self(of_bytes & (WAKES | allow(!0, around[2..] != *b"::")))
    }

    #[inline(always)]
    pub(super) fn hold_for(self, entry: Entry) -> bool {
        BY_ENTRY[entry.index()] & self.0 != 0
    }
}

static BY_ENTRY: [u8; Entry::COUNT] = {
    let (mut table, mut index) = ([0; _], 0);
    while index < Entry::COUNT {
        table[index] = of_class(Entry::CLASSES[index]);
        index += 1;
    }
    table
};

static BY_BYTE: [[u8; 4]; 256] = {
    let (mut table, mut byte) = ([[0; 4]; _], 0);
    while byte < table.len() {
        table[byte] =
            [of_first(byte as u8), of_second(byte as u8), of_next(byte as u8), of_then(byte as u8)];
        byte += 1;
    }
    table
};

const fn of_class(class: Class) -> u8 {
    let is_ordinary = class.is(Class::ORDINARY);
    let is_name = class.is(Class::COMMON_GIVEN)
        || class.is(Class::ANY_NAME) && !class.is(Class::FUNCTION) && !class.is(Class::PRODUCT);
    let is_town = class.is(Class::PLACE) && !class.is(Class::ANY_NAME);
    INITIAL
        | allow(WAKES, class.is(Class::WAKING))
        | allow(PREFIX, class.is(Class::NAME_PREFIX))
        | allow(
            LISTED,
            class.is(Class::STREET_AFTER)
                || is_name && (class.is(Class::COMMON_NAME) || !is_ordinary),
        )
        | allow(BEFORE_CAPITAL | BEFORE_COMMA, is_name)
        | allow(if is_town { TOWN } else { UNUSUAL }, !is_ordinary)
}

const fn of_first(letter: u8) -> u8 {
    if letter.is_ascii_lowercase() { WAKES } else { !0 }
}

/// By the byte after the first letter.
const fn of_second(byte: u8) -> u8 {
    match byte {
        b'a'..=b'z' => !INITIAL,
        b'A'..=b'Z' => !(INITIAL | UNUSUAL | TOWN),
        _ => !(WAKES | UNUSUAL | TOWN),
    }
}

/// By the byte after the word.
const fn of_next(byte: u8) -> u8 {
    match byte {
        b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'(' | b'`' | b'>' => WAKES | PREFIX,
        b':' | b'.' | b'/' | b'\'' | 0xc2 | 0xe2 => !(PREFIX | BEFORE_COMMA),
        b',' => !(PREFIX | INITIAL),
        _ => !(PREFIX | INITIAL | BEFORE_COMMA),
    }
}

/// By the byte after that.
const fn of_then(byte: u8) -> u8 {
    if byte.is_ascii_uppercase() || !byte.is_ascii() { !0 } else { !(BEFORE_CAPITAL | TOWN) }
}

const fn allow(grounds: u8, condition: bool) -> u8 {
    grounds * condition as u8
}
