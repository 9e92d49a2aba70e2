//! The pass over every byte, which marks where something could start.
//!
//! Each class of byte becomes a 64-bit mask over a block, so the edges of words come from shifts
//! and no branch depends on a single byte.

use wide::u8x16;

use super::lexicon;

const BLOCK: usize = 64;
/// The shortest run of token characters that is tried as a vendor's token.
pub(super) const LONG_RUN: usize = 16;

/// What was seen at a place.
#[derive(Debug, Clone, Copy)]
pub(super) enum Trigger {
    /// A capitalised word, or a word or part of an identifier that may be a label or a name.
    Word,
    /// The first of some digits.
    Digit,
    /// An `@`.
    At,
    /// The last byte of the first [`LONG_RUN`] token characters in a row.
    LongRun,
}

/// Calls `visit` for each trigger. Those of one sort come in order.
pub(super) fn for_each(text: &[u8], mut visit: impl FnMut(Trigger, usize)) {
    let mut before = Masks::default();
    let mut block = Masks::of(text, 0, &before);
    for base in (0..text.len()).step_by(BLOCK) {
        let after = Masks::of(text, base + BLOCK, &block);
        let stops = u128::from(after.stops) << BLOCK | u128::from(block.stops);
        let mut words = block.capitalised;
        for bit in bits(block.starts & !block.capitalised) {
            let len = ((stops >> 1 >> bit) as u32 | 0x80).trailing_zeros() as usize + 1;
            words |= u64::from(lexicon::wakes(padded(text, base + bit), len)) << bit;
        }
        let digits = block.digit & !follows(block.digit, before.digit);
        let long_runs = long_runs(block.token, before.token);
        bits(words).for_each(|bit| visit(Trigger::Word, base + bit));
        bits(digits).for_each(|bit| visit(Trigger::Digit, base + bit));
        bits(block.at).for_each(|bit| visit(Trigger::At, base + bit));
        bits(long_runs).for_each(|bit| visit(Trigger::LongRun, base + bit));
        (before, block) = (block, after);
    }
}

/// One bit for each byte of a block.
#[derive(Default, Clone, Copy)]
struct Masks {
    lower: u64,
    /// The first bytes of two-byte letters: accented Latin, Greek, Cyrillic.
    lead: u64,
    letter: u64,
    digit: u64,
    at: u64,
    token: u64,
    /// The first letters of words, and the humps of `camelCase`.
    starts: u64,
    /// The bytes that do not continue the word before them.
    stops: u64,
    /// The first letters of words, where they may be capitals.
    capitalised: u64,
}

impl Masks {
    #[inline(always)]
    fn of(text: &[u8], base: usize, before: &Self) -> Self {
        let block: [u8; BLOCK] = padded(text, base);
        let lanes: [u8x16; 4] =
            std::array::from_fn(|lane| u8x16::from_array(block.as_chunks().0[lane]));
        let within = |low: u8, high: u8| {
            lanes.iter().rev().fold(0, |mask, &lane| {
                let offset = lane - u8x16::splat(low);
                let inside = offset.min(u8x16::splat(high - low)).simd_eq(offset);
                mask << 16 | u64::from(inside.to_bitmask())
            })
        };
        let (lower, upper, lead) = (within(b'a', b'z'), within(b'A', b'Z'), within(0xc3, 0xd4));
        let digit = within(b'0', b'9');
        let letter = lower | upper | lead | follows(lead, before.lead);
        let firsts = letter & !follows(letter | digit, before.letter | before.digit);
        let humps = upper & follows(lower, before.lower);
        Self {
            lower,
            lead,
            letter,
            digit,
            at: within(b'@', b'@'),
            token: lower | upper | within(b'-', b'9') | within(b'_', b'_'),
            starts: firsts | humps,
            stops: !letter | humps,
            capitalised: firsts & !lower,
        }
    }
}

/// The bytes that come directly after one in `mask`.
fn follows(mask: u64, before: u64) -> u64 {
    mask << 1 | before >> (BLOCK - 1)
}

fn long_runs(token: u64, before: u64) -> u64 {
    let mut run = u128::from(token) << BLOCK | u128::from(before);
    for doubling in 0..LONG_RUN.ilog2() {
        run &= run << (1 << doubling);
    }
    ((run & !(run << 1)) >> BLOCK) as u64
}

#[inline(always)]
fn padded<const N: usize>(text: &[u8], start: usize) -> [u8; N] {
    let rest = text.get(start..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut bytes = [0; N];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    })
}

fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}
