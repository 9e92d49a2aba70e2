//! What is known of a word. `build.rs` compiles `data/` into the tables that are read here.

mod hash;

use std::ops::BitOr;

pub(super) use hash::{extend, fold, key};

static SLOTS: &[u8; hash::SLOTS * 4] = include_bytes!(concat!(env!("OUT_DIR"), "/slots"));
static WAKE: &[u8; hash::WAKE_BITS / 8] = include_bytes!(concat!(env!("OUT_DIR"), "/wake"));
include!(concat!(env!("OUT_DIR"), "/classes.rs"));

/// The lists that a word or a phrase is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Class(u64);

impl Class {
    pub(super) const NONE: Self = Self(0);
    pub(super) const ANY_GIVEN: Self = Self::union(&[Self::GIVEN, Self::COMMON_GIVEN]);
    pub(super) const ANY_SURNAME: Self = Self::union(&[Self::SURNAME, Self::COMMON_SURNAME]);
    pub(super) const ANY_NAME: Self = Self::union(&[Self::ANY_GIVEN, Self::ANY_SURNAME]);
    pub(super) const COMMON_NAME: Self = Self::union(&[Self::COMMON_GIVEN, Self::COMMON_SURNAME]);
    pub(super) const ORDINARY: Self = Self::union(&[
        Self::ENGLISH,
        Self::SPANISH,
        Self::FUNCTION,
        Self::AMBIGUOUS,
        Self::CALENDAR,
        Self::PRODUCT,
    ]);

    pub(super) fn of(phrase: &str) -> Self {
        Self::of_key(key(phrase))
    }

    pub(super) fn of_key(key: u64) -> Self {
        let (slots, _) = SLOTS.as_chunks();
        let mut slot = hash::slot(key);
        loop {
            let entry = u32::from_le_bytes(slots[slot]);
            if entry == 0 || entry & !hash::CLASS_MASK == hash::fingerprint(key) {
                return Self(CLASSES[(entry & hash::CLASS_MASK) as usize]);
            }
            slot = (slot + 1) % hash::SLOTS;
        }
    }

    pub(super) const fn union(classes: &[Self]) -> Self {
        match classes {
            [] => Self::NONE,
            [first, rest @ ..] => Self(first.0 | Self::union(rest).0),
        }
    }

    /// Whether it is in any of `lists`.
    pub(super) fn is(self, lists: Self) -> bool {
        self.0 & lists.0 != 0
    }

    pub(super) fn only(self, lists: Self) -> Self {
        Self(self.0 & lists.0)
    }
}

impl BitOr for Class {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Whether a word that starts with `len` bytes of `head` may start a search. Rarely wrong if true.
pub(super) fn wakes(head: [u8; 8], len: usize) -> bool {
    let bit = hash::wake_bit(head, len);
    WAKE[bit / 8] >> (bit % 8) & 1 == 1
}

/// Whether a word that is in no list is a form of an ordinary one.
pub(super) fn is_inflected(word: &str) -> bool {
    let singular = word.strip_suffix(['s', 'S']).unwrap_or(word);
    let ends_in = |ending: &&str| {
        let mut letters = singular.chars().rev().map(fold);
        ending.chars().rev().all(|c| letters.next() == Some(c)) && letters.nth(1).is_some()
    };
    let ordinary = |key| Class::of_key(key).is(Class::ORDINARY);
    let masculine = |stem| extend(key(stem), 'o'.into());
    ordinary(key(singular))
        || word.strip_suffix("es").is_some_and(|stem| ordinary(key(stem)))
        || singular.strip_suffix('a').is_some_and(|stem| ordinary(masculine(stem)))
        || ENDINGS.iter().any(ends_in)
}
