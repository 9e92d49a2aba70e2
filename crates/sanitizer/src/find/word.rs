//! Words, and the steps from one to its neighbours.

use std::iter::successors;

use super::lexicon::{self, Class};

/// Words are cut here and gaps given up here, which keeps every step's cost constant.
const MAX_WORD: usize = 40;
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
    pub(super) key: u64,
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
        let (mut end, mut key) = (start, 0);
        // One bit for each character, the first of them highest.
        let (mut all, mut capitals, mut digits) = (0_u64, 0_u64, 0_u64);
        for c in text.get(start..)?.chars().take(MAX_WORD) {
            let (letter, is_capital) = match c {
                _ if c.is_ascii_alphanumeric() => (c as u32 | 0x20, c.is_ascii_uppercase()),
                _ if is_letter(c) => (lexicon::fold(c).into(), c.is_uppercase()),
                _ => break,
            };
            if PART && (c.is_ascii_digit() || (is_capital && (all & !capitals) & 1 == 1)) {
                break;
            }
            key = lexicon::extend(key, letter);
            all = all << 1 | 1;
            capitals = capitals << 1 | u64::from(is_capital);
            digits = digits << 1 | u64::from(c.is_ascii_digit());
            end += c.len_utf8();
        }
        let first = 1 << all.checked_ilog2()?;
        let class = if digits == 0 { Class::of_key(key) } else { Class::NONE };
        let is_name = || class.is(Class::ANY_NAME) || text[start..].starts_with("Mc");
        let shape = match (digits, capitals) {
            (0, 0) => Shape::Lower,
            (0, 1) if all == 1 => Shape::Initial,
            (0, _) if capitals == first => Shape::Capitalised,
            (0, _) if capitals == all => Shape::Upper,
            (0, _)
                if capitals & (first | 1) == first && is_name() && !class.is(Class::ORDINARY) =>
            {
                Shape::Capitalised
            }
            _ if digits & first != 0 => Shape::Number,
            _ => Shape::Mixed,
        };
        Some(Self { text, start, end, shape, key, class })
    }

    /// The first word at or soon after `from`.
    pub(super) fn after(text: &'t str, from: usize) -> Option<Self> {
        let (gap, _) = text[from..].char_indices().take(MAX_GAP).find(|&(_, c)| in_word(c))?;
        Self::at(text, from + gap)
    }

    /// The last word that ends at or shortly before `to`.
    pub(super) fn before(text: &'t str, to: usize) -> Option<Self> {
        let (last, _) = text[..to].char_indices().rev().take(MAX_GAP).find(|&(_, c)| in_word(c))?;
        let letters = text[..last].char_indices().rev().take(MAX_WORD - 1);
        let start = letters.take_while(|&(_, c)| in_word(c)).last().map_or(last, |(at, _)| at);
        Self::at(&text[..to], start).map(|word| Self { text, ..word })
    }

    /// The gap after this word, and the word after that.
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
            let starts = successors(Some(self.start), |&start| part_before(self.text, start));
            for start in starts.take(MAX_PHRASE_WORDS).skip(1) {
                let class = Class::of(&self.text[start..self.end]);
                if class.is(lists) {
                    longest = class.only(lists);
                }
            }
        }
        longest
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
            || (!self.is(Class::ANY_NAME | Class::PLACE) && lexicon::is_inflected(self.as_str()))
    }
}

/// Where the word, or the part of an identifier, that ends at or just before `to` starts.
pub(super) fn part_before(text: &str, to: usize) -> Option<usize> {
    let joins = |c| matches!(c, ' ' | '_' | '-' | '.' | '\'' | '’' | 'º' | '°');
    let left = text[..to].strip_suffix(joins).unwrap_or(&text[..to]);
    let left = left.strip_suffix(joins).unwrap_or(left);
    let (mut start, mut in_capitals) = (None, false);
    for (at, c) in left.char_indices().rev().take(MAX_WORD) {
        if !is_letter(c) || (in_capitals && !c.is_uppercase()) {
            break;
        }
        (start, in_capitals) = (Some(at), c.is_uppercase());
    }
    start
}

/// Letters of the alphabets that have capitals. Others, and `º` and `ª`, part words.
fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic()
        || (matches!(c, '\u{c0}'..'\u{530}' | '\u{1e00}'..'\u{2000}') && !matches!(c, '×' | '÷'))
}

pub(super) fn in_word(c: char) -> bool {
    c.is_ascii_digit() || is_letter(c)
}

/// How many bytes at the start of `bytes` pass `test`, counting no further than `limit`.
pub(super) fn run(bytes: &[u8], limit: usize, test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take(limit).take_while(|&&byte| test(byte)).count()
}

/// Like [`run`], from the end of `bytes`.
pub(super) fn run_back(bytes: &[u8], limit: usize, test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().take(limit).take_while(|&&byte| test(byte)).count()
}
