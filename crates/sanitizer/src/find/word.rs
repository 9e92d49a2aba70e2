//! Words, and the steps from one to its neighbours.

use super::edges::{part_before, word_after, word_before};
use super::lanes::padded;
use super::lexicon::{self, Class};
use super::reading::Reading;
pub(super) use super::reading::Shape;
use super::spelling::other_letters;

const MAX_PHRASE_WORDS: usize = 4;

/// A run of letters and digits in a text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Word<'t> {
    pub(super) text: &'t str,
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) shape: Shape,
    pub(super) class: Class,
}

impl<'t> Word<'t> {
    /// The word that starts at `start`.
    #[inline(always)]
    pub(super) fn at(text: &'t str, start: usize) -> Option<Self> {
        Self::read::<false>(text, start)
    }

    /// Like [`at`](Self::at), but ends at a hump of `camelCase` or at a digit.
    #[inline(always)]
    pub(super) fn part_at(text: &'t str, start: usize) -> Option<Self> {
        Self::read::<true>(text, start)
    }

    #[inline(always)]
    fn read<const PART: bool>(text: &'t str, start: usize) -> Option<Self> {
        let Reading { len, shape, class } = Reading::at::<PART>(text, start);
        (len > 0).then(|| Self { text, start, end: start + usize::from(len), shape, class })
    }

    /// The first word at or soon after `from`.
    #[inline(always)]
    pub(super) fn after(text: &'t str, from: usize) -> Option<Self> {
        Self::at(text, word_after(text, from)?)
    }

    /// The last word that ends at or shortly before `to`.
    #[inline(always)]
    pub(super) fn before(text: &'t str, to: usize) -> Option<Self> {
        Self::at(text, word_before(text, to)?).filter(|word| word.end <= to)
    }

    /// The gap after this word, and the word after that.
    #[inline(always)]
    pub(super) fn next(&self) -> Option<(&'t str, Self)> {
        let next = Self::after(self.text, self.end)?;
        Some((&self.text[self.end..next.start], next))
    }

    /// The gap before this word, and the word before that.
    #[inline(always)]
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
            return Class::of_packed(self.packed() | last.packed() << (8 * len));
        }
        Class::of(&self.text[self.start..last.end])
    }

    /// The letters without case or accents, as [`lexicon::pack`] gives them.
    pub(super) fn packed(&self) -> u128 {
        let (bytes, len) = (padded(self.text.as_bytes(), self.start), self.end - self.start);
        if len <= (other_letters(bytes) | 1 << 15).trailing_zeros() as usize {
            lexicon::pack_ascii(bytes, len)
        } else {
            lexicon::pack(self.as_str())
        }
    }

    #[inline(always)]
    pub(super) fn as_str(&self) -> &'t str {
        &self.text[self.start..self.end]
    }

    /// All the text before this word.
    #[inline(always)]
    pub(super) fn left(&self) -> &'t str {
        &self.text[..self.start]
    }

    /// All the text after this word.
    #[inline(always)]
    pub(super) fn right(&self) -> &'t str {
        &self.text[self.end..]
    }

    #[inline(always)]
    pub(super) fn bytes_before(&self) -> &'t [u8] {
        &self.text.as_bytes()[..self.start]
    }

    #[inline(always)]
    pub(super) fn bytes_after(&self) -> &'t [u8] {
        &self.text.as_bytes()[self.end..]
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
            || (!self.is(Class::ANY_NAME | Class::PLACE) && lexicon::is_inflected(self.packed()))
    }
}
