//! The classes of 64 bytes at once, so that the edges of words come from shifts.

use crate::find::lanes::{BLOCK, Block, any_of, within};

/// The shortest run of token characters that is tried as a vendor's token.
const LONG_RUN: usize = 16;
/// Longer words count as this long.
pub(super) const MAX_LEN: usize = 15;

/// One bit for each byte of a block.
#[derive(Default, Clone, Copy)]
pub(super) struct Masks {
    small: u64,
    /// The first bytes of two-byte letters: accented Latin, Greek, Cyrillic.
    lead: u64,
    alphanumeric: u64,
    digit: u64,
    token: u64,
    run_starts: u64,
    /// The first letters of words, and the humps of `camelCase`.
    starts: u64,
    /// The bytes that do not continue the word before them.
    stops: u64,
    /// The first letters of words, where they may be capitals.
    pub(super) capitalised: u64,
    pub(super) first_digits: u64,
}

impl Masks {
    #[inline(always)]
    pub(super) fn of(text: &[u8], base: usize, before: &Self) -> Self {
        let block = Block::at(text, base);
        let small = block.mask(|lane| within(lane, b'a', b'z'));
        let capital = block.mask(|lane| within(lane, b'A', b'Z'));
        let digit = block.mask(|lane| within(lane, b'0', b'9'));
        let joiner = block.mask(|lane| within(lane, b'-', b'/') | any_of(lane, b"_"));
        let lead = if block.is_ascii() { 0 } else { block.mask(|lane| within(lane, 0xc3, 0xd4)) };

        let letter = small | capital | lead | follows(lead, before.lead);
        let (alphanumeric, token) = (letter | digit, small | capital | digit | joiner);
        let run_starts = alphanumeric & !follows(alphanumeric, before.alphanumeric);
        let firsts = letter & run_starts;
        let humps = capital & follows(small, before.small);
        Self {
            small,
            lead,
            alphanumeric,
            digit,
            token,
            run_starts,
            starts: firsts | humps,
            stops: !letter | humps,
            // `_NAME` and `.NAME` are parts of identifiers.
            capitalised: firsts & !small & !(joiner << 1 & capital >> 1),
            first_digits: digit & !follows(digit | small, before.digit | before.small),
        }
    }

    /// The starts of the other words, and parts of identifiers, that have several letters.
    #[inline(always)]
    pub(super) fn other_words(&self, after: &Self) -> u64 {
        self.starts & !self.lasts(after) & !self.capitalised
    }

    #[inline(always)]
    pub(super) fn lengths(&self, after: &Self) -> Lengths {
        // For the second half of the block, the next one wraps round into the first.
        const FIRST_HALF: u64 = u32::MAX as u64;
        let lasts = self.lasts(after);
        Lengths([lasts, lasts & !FIRST_HALF | after.stops >> 1 & FIRST_HALF])
    }

    fn lasts(&self, after: &Self) -> u64 {
        self.stops >> 1 | after.stops << (BLOCK - 1)
    }

    /// The words and numbers that start at least [`LONG_RUN`] token characters.
    #[inline(always)]
    pub(super) fn long_runs(&self, after: &Self) -> u64 {
        let runs =
            |token: u64| (0..LONG_RUN.ilog2()).fold(token, |run, step| run & run >> (1 << step));
        self.run_starts & (runs(self.token) | runs(self.token >> 32 | after.token << 32) << 32)
    }
}

/// The last letters of the words that start in each half of a block.
#[derive(Default, Clone, Copy)]
pub(super) struct Lengths([u64; 2]);

impl Lengths {
    /// Of the word that starts at `bit`.
    #[inline(always)]
    pub(super) fn at(&self, bit: usize) -> usize {
        let ahead = self.0[bit / 32 % 2].rotate_right(bit as u32);
        (ahead | 1 << (MAX_LEN - 1)).trailing_zeros() as usize + 1
    }
}

/// The bytes that come directly after one in `mask`.
fn follows(mask: u64, before: u64) -> u64 {
    mask << 1 | before >> (BLOCK - 1)
}
