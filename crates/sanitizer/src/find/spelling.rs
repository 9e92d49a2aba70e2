//! Reading the letters of one word.

use super::lanes::{mask_within, padded};
use super::lexicon;

/// Words are cut here, which keeps the cost of reading one constant.
pub(super) const MAX_WORD: usize = 40;

/// A word's letters. Each mask has a bit for each character, the first of them lowest.
pub(super) struct Spelling {
    /// The length in bytes.
    pub(super) len: usize,
    pub(super) all: u64,
    pub(super) capitals: u64,
    pub(super) digits: u64,
    /// What [`lexicon::pack`] makes of it.
    pub(super) packed: u128,
}

impl Spelling {
    /// The word at `start`. A `PART` of an identifier ends at a digit or a hump of `camelCase`.
    #[inline(always)]
    pub(super) fn at<const PART: bool>(text: &str, start: usize) -> Self {
        Self::of_ascii::<PART>(padded(text.as_bytes(), start))
            .unwrap_or_else(|| Self::by_character(text.get(start..).unwrap_or_default(), PART))
    }

    /// The word that starts `bytes`, unless it runs past them or into a non-ASCII letter.
    #[inline(always)]
    pub(super) fn of_ascii<const PART: bool>(bytes: [u8; 16]) -> Option<Self> {
        let mask = |low, high| mask_within(bytes, low, high);
        let (small, capitals) = (mask(b'a', b'z'), mask(b'A', b'Z'));
        let (digits, humps) = if PART { (0, capitals & small << 1) } else { (mask(b'0', b'9'), 0) };
        let len = ((small | capitals | digits) & !humps).trailing_ones() as usize;
        if (other_letters(bytes) | 1 << 16) >> len & 1 == 1 {
            return None;
        }
        let all = (1 << len) - 1;
        let packed = lexicon::pack_ascii(bytes, len);
        Some(Self { len, all, capitals: capitals & all, digits: digits & all, packed })
    }

    #[inline(never)]
    fn by_character(text: &str, is_part: bool) -> Self {
        let mut word = Self { len: 0, all: 0, capitals: 0, digits: 0, packed: 0 };
        let mut follows_small = false;
        for (index, c) in text.chars().take(MAX_WORD).take_while(|&c| in_word(c)).enumerate() {
            let (is_capital, is_digit) = (c.is_uppercase(), c.is_ascii_digit());
            if is_part && (is_digit || (is_capital && follows_small)) {
                break;
            }
            follows_small = !is_capital;
            word.len += c.len_utf8();
            word.all |= 1 << index;
            word.capitals |= u64::from(is_capital) << index;
            word.digits |= u64::from(is_digit) << index;
        }
        Self { packed: lexicon::pack(&text[..word.len]), ..word }
    }
}

/// A bit for each byte that may start a letter that is not ASCII.
#[inline(always)]
pub(super) fn other_letters(bytes: [u8; 16]) -> u64 {
    mask_within(bytes, 0xc3, 0xe1)
}

/// Letters of the alphabets that have capitals. Others, and `º` and `ª`, part words.
pub(super) fn is_letter(c: char) -> bool {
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

/// Unlike `contains`, which searches, this compiles to a few comparisons.
#[inline(always)]
pub(super) fn is_one_of<const N: usize>(byte: u8, set: &[u8; N]) -> bool {
    set.iter().fold(false, |found, &member| found | (member == byte))
}
