//! Words, and the steps from one to its neighbours.

use super::lexicon::{self, Class};
use super::spelling::{MAX_WORD, Spelling, in_word, is_letter, run, run_back};

/// A longer gap parts words for good, which keeps the cost of a step constant.
const MAX_GAP: usize = 12;
const MAX_PHRASE_WORDS: usize = 4;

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

/// A run of letters and digits in a text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Word<'t> {
    pub(super) text: &'t str,
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) shape: Shape,
    /// The letters without case or accents, as [`lexicon::pack`] gives them.
    pub(super) packed: u128,
    pub(super) class: Class,
}

impl<'t> Word<'t> {
    /// The word that starts at `start`.
    pub(super) fn at(text: &'t str, start: usize) -> Option<Self> {
        Self::read::<false>(text, start)
    }

    /// Like [`at`](Self::at), but ends at a hump of `camelCase` or at a digit.
    pub(super) fn part_at(text: &'t str, start: usize) -> Option<Self> {
        Self::read::<true>(text, start)
    }

    #[inline(always)]
    fn read<const PART: bool>(text: &'t str, start: usize) -> Option<Self> {
        let Spelling { len, all, capitals, digits, packed } = Spelling::at::<PART>(text, start);
        if len == 0 {
            return None;
        }
        let class = Class::of_packed(packed);
        let is_name = || {
            (class.is(Class::ANY_NAME) && !class.is(Class::ORDINARY))
                || text[start..].starts_with("Mc")
                || (text[start..].starts_with("Mac") && len > 6 && !class.is(Class::PRODUCT))
        };
        let shape = match (digits, capitals) {
            (0, 0) => Shape::Lower,
            (0, 1) if all == 1 => Shape::Initial,
            (0, 1) => Shape::Capitalised,
            (0, _) if capitals == all => Shape::Upper,
            (0, 0b101 | 0b1001) if all > 0b1111 && is_name() => Shape::Capitalised,
            _ if digits & 1 != 0 => Shape::Number,
            _ => Shape::Mixed,
        };
        Some(Self { text, start, end: start + len, shape, packed, class })
    }

    /// The first word at or soon after `from`.
    pub(super) fn after(text: &'t str, from: usize) -> Option<Self> {
        let right = &text.as_bytes()[from..];
        let mut gap = run(right, MAX_GAP, |byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
        if !right.get(gap)?.is_ascii() {
            (gap, _) = text[from..].char_indices().take(MAX_GAP).find(|&(_, c)| in_word(c))?;
        }
        Self::at(text, from + gap)
    }

    /// The last word that ends at or shortly before `to`.
    pub(super) fn before(text: &'t str, to: usize) -> Option<Self> {
        let left = &text.as_bytes()[..to];
        let left = left.strip_suffix(b" ").unwrap_or(left);
        let start = left.len() - run_back(left, MAX_WORD, |byte| byte.is_ascii_alphanumeric());
        if start < left.len() && left[..start].last().is_none_or(u8::is_ascii) {
            return Self::at(text, start).filter(|word| word.end <= to);
        }
        let (last, _) = text[..to].char_indices().rev().take(MAX_GAP).find(|&(_, c)| in_word(c))?;
        let letters = text[..last].char_indices().rev().take(MAX_WORD - 1);
        let start = letters.take_while(|&(_, c)| in_word(c)).last().map_or(last, |(at, _)| at);
        Self::at(&text[..to], start).map(|word| Self { text, ..word })
    }

    /// The gap after this word, and the word after that.
    #[inline]
    pub(super) fn next(&self) -> Option<(&'t str, Self)> {
        let next = Self::after(self.text, self.end)?;
        Some((&self.text[self.end..next.start], next))
    }

    /// The gap before this word, and the word before that.
    pub(super) fn previous(&self) -> Option<(&'t str, Self)> {
        let previous = Self::before(self.text, self.start)?;
        Some((&self.text[previous.end..self.start], previous))
    }

    /// The words after this one, each with the gap before it.
    pub(super) fn following(&self) -> impl Iterator<Item = (&'t str, Self)> + use<'t> {
        let mut last = *self;
        std::iter::from_fn(move || last.next().inspect(|&(_, word)| last = word))
    }

    /// Which of `lists` hold the longest phrase that ends with this word and is in any of them.
    pub(super) fn phrase(&self, lists: Class) -> Class {
        let mut longest = self.class.only(lists);
        if self.class.is(Class::PHRASE_END) {
            let mut start = self.start;
            let parts = (1..MAX_PHRASE_WORDS).map_while(|_| {
                start = part_before(self.text, start)?;
                Self::part_at(self.text, start)
            });
            for first in parts.take_while(|word| word.is(Class::PHRASE_START)) {
                let class = first.class_through(self);
                if class.is(lists) {
                    longest = class.only(lists);
                }
            }
        }
        longest
    }

    /// The lists that hold the phrase from this word to `last`.
    pub(super) fn class_through(&self, last: &Self) -> Class {
        let len = self.end - self.start;
        // Two short words need no second reading.
        if last.start == self.end + 1 && last.end - self.start <= 17 && self.as_str().is_ascii() {
            return Class::of_packed(self.packed | last.packed << (8 * len));
        }
        Class::of(&self.text[self.start..last.end])
    }

    pub(super) fn as_str(&self) -> &'t str {
        &self.text[self.start..self.end]
    }

    /// All the text before this word.
    pub(super) fn left(&self) -> &'t str {
        &self.text[..self.start]
    }

    /// All the text after this word.
    pub(super) fn right(&self) -> &'t str {
        &self.text[self.end..]
    }

    pub(super) fn is(&self, lists: Class) -> bool {
        self.class.is(lists)
    }

    pub(super) fn has_capital(&self) -> bool {
        matches!(self.shape, Shape::Capitalised | Shape::Initial | Shape::Upper)
    }

    /// Whether it is a word of the language, whatever else it may be.
    pub(super) fn is_ordinary(&self) -> bool {
        self.is(Class::ORDINARY)
            || (!self.is(Class::ANY_NAME | Class::PLACE) && lexicon::is_inflected(self.packed))
    }
}

/// Where the word, or the part of an identifier, that ends at or just before `to` starts.
pub(super) fn part_before(text: &str, to: usize) -> Option<usize> {
    let joins = |c| matches!(c, ' ' | '_' | '-' | '.' | '\'' | '’' | 'º' | '°');
    let left = text[..to].strip_suffix(joins).unwrap_or(&text[..to]);
    let left = left.strip_suffix(joins).unwrap_or(left);
    let small = run_back(left.as_bytes(), MAX_WORD, |byte| byte.is_ascii_lowercase());
    let head = &left.as_bytes()[..left.len() - small];
    // Most words need no decoding.
    if head.last().is_none_or(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return (small > 0).then_some(head.len());
    }
    let (mut start, mut in_capitals) = (None, false);
    for (at, c) in left.char_indices().rev().take(MAX_WORD) {
        if !is_letter(c) || (in_capitals && !c.is_uppercase()) {
            break;
        }
        (start, in_capitals) = (Some(at), c.is_uppercase());
    }
    start
}
