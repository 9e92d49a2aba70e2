//! What is known of a word. `build.rs` compiles `data/` into the tables that are read here.

mod hash;

use std::ops::BitOr;

pub(super) use hash::{key, pack};

static SLOTS: &[u8; hash::SLOTS * 4] = include_bytes!(concat!(env!("OUT_DIR"), "/slots"));
static PILOTS: &[u8; hash::BUCKETS] = include_bytes!(concat!(env!("OUT_DIR"), "/pilots"));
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
        Self::of_packed(pack(phrase))
    }

    pub(super) fn of_packed(packed: u128) -> Self {
        Entry::of_key(key(packed)).class()
    }

    pub(super) const fn union(classes: &[Self]) -> Self {
        match classes {
            [] => Self::NONE,
            [first, rest @ ..] => Self(first.0 | Self::union(rest).0),
        }
    }

    /// Whether it is in any of `lists`.
    pub(super) const fn is(self, lists: Self) -> bool {
        self.0 & lists.0 != 0
    }

    pub(super) fn only(self, lists: Self) -> Self {
        Self(self.0 & lists.0)
    }
}

/// A class by its number, so that tables can say more of it.
#[derive(Default, Clone, Copy)]
pub(super) struct Entry(u16);

impl Entry {
    pub(super) const COUNT: usize = hash::CLASS_MASK as usize + 1;
    pub(super) const CLASSES: &[Class; Self::COUNT] = &CLASSES;

    #[inline(always)]
    pub(super) fn of_key(key: u64) -> Self {
        let slot = hash::slot(key, PILOTS[hash::bucket(key)]);
        // All that is left of a slot that holds this word is its entry.
        let rest = u32::from_le_bytes(SLOTS.as_chunks().0[slot]) ^ hash::fingerprint(key);
        Self(rest.min(hash::CLASS_MASK) as u16)
    }

    pub(super) fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    pub(super) fn class(self) -> Class {
        CLASSES[self.index()]
    }
}

impl BitOr for Class {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Whether a word of `len` bytes that starts `head` may start a search. Rarely wrong if true.
pub(super) fn wakes(head: [u8; 8], len: usize) -> bool {
    let bit = hash::wake_bit(head, len);
    u64::from_le_bytes(WAKE.as_chunks().0[bit / 64]) >> (bit % 64) & 1 == 1
}

/// What [`pack`] makes of the first `len` (under 16) of `bytes`, which are ASCII letters or digits.
pub(super) fn pack_ascii(bytes: [u8; 16], len: usize) -> u128 {
    const KEPT: [u128; 16] = {
        let (mut kept, mut len) = ([0; 16], 0);
        while len < 16 {
            kept[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        kept
    };
    (u128::from_le_bytes(bytes) | u128::from_le_bytes([0x20; 16])) & KEPT[len % 16]
}

/// Whether the `packed` word, which is in no list, is a form of an ordinary one.
pub(super) fn is_inflected(packed: u128) -> bool {
    // Turned round, the last letter is the lowest byte.
    let backwards = |word: u128| word.swap_bytes().unbounded_shr(word.leading_zeros() & !7);
    let word = backwards(packed);
    let singular = if word as u8 == b's' { word >> 8 } else { word };
    let is_ordinary = |word| Class::of_packed(backwards(word)).is(Class::ORDINARY);
    let endings = ENDINGS[usize::from(singular as u8 % 32)];
    endings
        .iter()
        .any(|&(mask, ending)| singular as u64 & mask == ending && singular >> 8 > mask.into())
        || (singular != word && is_ordinary(singular))
        || (singular != word && singular as u8 == b'e' && is_ordinary(singular >> 8))
        || (singular as u8 == b'a' && is_ordinary(singular & !0xff | u128::from(b'o')))
}
