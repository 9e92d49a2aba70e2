//! The classes of 64 bytes at once, so that the edges of words come from shifts.
//!
//! Windows overlap, so each holds the byte before its places and all that is asked of the bytes
//! after them, and no step needs a bit from another window.

use crate::find::lanes::{BLOCK, Block, any_of, within};

/// The shortest run of token characters that is tried as a vendor's token.
const LONG_RUN: usize = 16;
/// Longer words count as this long.
pub(super) const MAX_LEN: usize = 15;
/// How many places a window has.
pub(super) const STRIDE: usize = BLOCK - LONG_RUN;

/// One bit for each byte of a window, which starts one byte before its first place.
#[derive(Default)]
pub(super) struct Window {
    small: u64,
    capital: u64,
    digit: u64,
    joiner: u64,
    /// The first bytes of two-byte letters: accented Latin, Greek, Cyrillic.
    lead: u64,
}

/// One bit for each place of a window.
pub(super) struct Masks {
    /// The first letters of words, where they may be capitals.
    pub(super) capitalised: u64,
    /// The starts of the other words, and parts of identifiers, that have several letters.
    pub(super) other_words: u64,
    pub(super) lengths: Lengths,
    pub(super) first_digits: u64,
    /// The words and numbers that start at least [`LONG_RUN`] token characters.
    pub(super) long_runs: u64,
}

impl Window {
    /// The one before the first of `text`.
    #[inline(always)]
    pub(super) fn before(text: &[u8]) -> Self {
        let mut window = Self::default();
        window.take_in::<LONG_RUN>(Block::at(text, 0), BLOCK - MAX_LEN);
        window
    }

    /// Moves on to the places from `base`.
    #[inline(always)]
    pub(super) fn advance(&mut self, text: &[u8], base: usize) -> Masks {
        let cut_letter = self.lead >> (STRIDE - 1) & 1;
        self.take_in::<STRIDE>(Block::at(text, base + MAX_LEN), BLOCK - STRIDE);

        let Self { small, capital, digit, joiner, lead } = *self;
        let letter = small | capital | lead | lead << 1 | cut_letter;
        let (alphanumeric, token) = (letter | digit, small | capital | digit | joiner);
        let run_starts = alphanumeric & !(alphanumeric << 1);
        let (firsts, humps) = (letter & run_starts, capital & small << 1);
        let lasts = (!letter | humps) >> 1;
        // `_NAME` and `.NAME` are parts of identifiers.
        let capitalised = firsts & !small & !(joiner << 1 & capital >> 1);
        let runs = (0..LONG_RUN.ilog2()).fold(token, |run, step| run & run >> (1 << step));
        let places = |mask: u64| mask >> 1 & ((1 << STRIDE) - 1);
        Masks {
            capitalised: places(capitalised),
            other_words: places((firsts | humps) & !(lasts | capitalised)),
            lengths: Lengths(lasts >> 1),
            first_digits: places(digit & !((digit | small) << 1)),
            long_runs: places(run_starts & runs),
        }
    }

    /// Drops [`STRIDE`] bytes, and puts `block` at the bit `at`.
    #[inline(always)]
    fn take_in<const N: usize>(&mut self, block: Block<N>, at: usize) {
        let lead = if block.is_ascii() { 0 } else { block.mask(|lane| within(lane, 0xc3, 0xd4)) };
        *self = Self {
            small: block.mask_above(self.small >> STRIDE, at, |lane| within(lane, b'a', b'z')),
            capital: block.mask_above(self.capital >> STRIDE, at, |lane| within(lane, b'A', b'Z')),
            digit: block.mask_above(self.digit >> STRIDE, at, |lane| within(lane, b'0', b'9')),
            joiner: block.mask_above(self.joiner >> STRIDE, at, |lane| {
                within(lane, b'-', b'/') | any_of(lane, b"_")
            }),
            lead: self.lead >> STRIDE | lead << at,
        };
    }
}

/// The last letters of words.
#[derive(Default, Clone, Copy)]
pub(super) struct Lengths(u64);

impl Lengths {
    /// Of the word that starts at `place`.
    #[inline(always)]
    pub(super) fn at(self, place: usize) -> usize {
        (self.0 >> place | 1 << (MAX_LEN - 1)).trailing_zeros() as usize + 1
    }
}
