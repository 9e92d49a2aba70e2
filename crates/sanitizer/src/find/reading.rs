//! What one word's letters say of it.

use std::hint::select_unpredictable;

use super::lexicon::Class;
use super::spelling::Spelling;

/// How a word is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// `word`
    Lower,
    /// `Word`, `McWord`
    Capitalised,
    /// `W`
    Initial,
    /// `WORD`
    Upper,
    /// `221`, `3rd`, `4B`
    Number,
    /// `camelCase`, `utf8`
    Mixed,
}

/// Small, so that a word is put together in its caller's registers and not copied.
pub(super) struct Reading {
    pub(super) len: u8,
    pub(super) shape: Shape,
    pub(super) class: Class,
}

impl Reading {
    /// The word at `start`, as [`Spelling::at`] bounds it.
    #[inline(never)]
    pub(super) fn at<const PART: bool>(text: &str, start: usize) -> Self {
        // With the rare cases kept apart, the usual one saves no registers and makes no call.
        let bytes = text.as_bytes().get(start..).and_then(<[u8]>::first_chunk);
        match bytes.and_then(|&bytes| Spelling::of_ascii::<PART>(bytes)) {
            Some(spelling) if !has_prefix(&spelling) => Self::of(&spelling),
            _ => Self::of_any::<PART>(text, start),
        }
    }

    #[inline(never)]
    fn of_any<const PART: bool>(text: &str, start: usize) -> Self {
        let spelling = Spelling::at::<PART>(text, start);
        let reading @ Self { len, class, .. } = Self::of(&spelling);
        let is_name = has_prefix(&spelling)
            && spelling.digits == 0
            && spelling.all > 0b1111
            && ((class.is(Class::ANY_NAME) && !class.is(Class::ORDINARY))
                || text[start..].starts_with("Mc")
                || (text[start..].starts_with("Mac") && len > 6 && !class.is(Class::PRODUCT)));
        if is_name { Self { shape: Shape::Capitalised, ..reading } } else { reading }
    }

    #[inline(always)]
    fn of(&Spelling { len, all, capitals, digits, packed }: &Spelling) -> Self {
        // No list has digits, and each new number would be a wait for memory.
        let class = Class::of_packed(select_unpredictable(digits == 0, packed, 0));
        Self { len: len as u8, shape: Shape::of(all, capitals, digits), class }
    }
}

/// `DeShawn`, `MacAllister`
fn has_prefix(spelling: &Spelling) -> bool {
    matches!(spelling.capitals, 0b101 | 0b1001)
}

impl Shape {
    /// From the masks of a [`Spelling`], without a branch.
    #[inline(always)]
    pub(super) fn of(all: u64, capitals: u64, digits: u64) -> Self {
        let (is_all, is_first) = (capitals == all, capitals == 1);
        let of_capitals = select_unpredictable(
            is_first,
            select_unpredictable(is_all, Self::Initial, Self::Capitalised),
            select_unpredictable(is_all, Self::Upper, Self::Mixed),
        );
        let of_letters = select_unpredictable(capitals == 0, Self::Lower, of_capitals);
        let of_digits = select_unpredictable(digits & 1 == 0, Self::Mixed, Self::Number);
        select_unpredictable(digits == 0, of_letters, of_digits)
    }
}
