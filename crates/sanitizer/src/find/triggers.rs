//! The pass over every byte, which marks where something could start.
//!
//! Each class of byte becomes a 64-bit mask over a block, so the edges of words come from shifts,
//! and words are sifted without a branch that depends on them.

use wide::u8x16;

use super::lanes::{padded, within};
use super::lexicon::{self, Class};

const BLOCK: usize = 64;
/// The shortest run of token characters that is tried as a vendor's token.
const LONG_RUN: usize = 16;

/// A block, and the rest of its last word.
type Window = [u8; BLOCK + 17];

/// What is told of each place. Places of one sort come in order.
pub(super) trait Visitor {
    /// A word, or a part of an identifier, that may be a name, a label or a street.
    fn word(&mut self, at: usize);
    /// The first of some digits.
    fn digit(&mut self, at: usize);
    /// A word or a number that starts at least [`LONG_RUN`] token characters.
    fn long_run(&mut self, at: usize);
    /// A character of the blocks of Unicode that hold spaces and hyphens.
    fn symbol(&mut self, at: usize);
}

pub(super) fn visit(text: &[u8], visitor: &mut impl Visitor) {
    let mut block = Masks::of(text, 0, &Masks::default());
    for base in (0..text.len()).step_by(BLOCK) {
        let after = Masks::of(text, base + BLOCK, &block);
        let last: Window;
        let window = match text[base..].first_chunk() {
            Some(window) => window,
            None => {
                last = padded(text, base);
                &last
            }
        };
        let long_runs = block.run_starts & long_runs(block.token, after.token);
        bits(sift(window, &block, &after)).for_each(|bit| visitor.word(base + bit));
        // `0x`, `[0]` and `1;` start nothing.
        let digits =
            bits(block.first_digits).filter(|bit| !matches!(window[bit + 1], b'x' | b']' | b';'));
        digits.for_each(|bit| visitor.digit(base + bit));
        bits(long_runs).for_each(|bit| visitor.long_run(base + bit));
        bits(block.symbols).for_each(|bit| visitor.symbol(base + bit));
        block = after;
    }
}

/// The words of a block that deserve a closer look.
#[inline(always)]
fn sift(window: &Window, block: &Masks, after: &Masks) -> u64 {
    // Each half of the block is seen with the 32 bytes after it, so a word's end is one shift away.
    let stops = [precedes(block.stops, after.stops, 1), precedes(block.stops, after.stops, 33)];
    let len_at =
        |bit: usize| (stops[bit / 32] >> (bit % 32) | 1 << 14).trailing_zeros() as usize + 1;
    let mut kept = 0;
    for bit in bits(block.starts & !stops[0]) {
        kept |= u64::from(lexicon::wakes(padded(window, bit), len_at(bit))) << bit;
    }
    for bit in bits(block.capitalised) {
        let len = len_at(bit);
        let class = Class::of_packed(lexicon::pack_ascii(padded(window, bit), len));
        let is_upper = window[bit + 1].is_ascii_uppercase();
        let (next, then) = (window[bit + len], window[bit + len + 1]);
        kept |= u64::from(may_be_a_name(class, len, is_upper, next, then)) << bit;
    }
    kept
}

/// Whether a capitalised word may start a name or a street, given the two bytes after it.
#[inline(always)]
fn may_be_a_name(class: Class, len: usize, is_upper: bool, next: u8, then: u8) -> bool {
    if next.is_ascii_alphanumeric() | matches!(next, b'_' | b'(' | b'`' | b'>') {
        return class.is(Class::NAME_PREFIX) | ((len == 15) & !is_upper);
    }
    let is_initial = (len == 1) & matches!(next, b':' | b'.' | b'/' | b'\'' | 0xc2 | 0xe2);
    let is_name = class.is(Class::COMMON_GIVEN)
        | class.is(Class::ANY_NAME) & !class.is(Class::FUNCTION | Class::PRODUCT);
    let is_helped = class.is(Class::COMMON_NAME)
        | then.is_ascii_uppercase()
        | !then.is_ascii()
        | (next == b',');
    let is_unusual = !class.is(Class::ORDINARY) & !is_upper & (len > 1);
    // A town starts a name only if another capital follows.
    let is_lone_place = class.is(Class::PLACE)
        & !class.is(Class::ANY_NAME)
        & !then.is_ascii_uppercase()
        & then.is_ascii();
    (is_initial
        | class.is(Class::STREET_AFTER)
        | (is_unusual & !is_lone_place)
        | (is_name & (is_helped | !class.is(Class::ORDINARY))))
        & !((next == b':') & (then == b':'))
}

/// One bit for each byte of a block.
#[derive(Default, Clone, Copy)]
struct Masks {
    small: u64,
    /// The first bytes of two-byte letters: accented Latin, Greek, Cyrillic.
    lead: u64,
    alphanumeric: u64,
    digit: u64,
    token: u64,
    /// The first letters of words, and the humps of `camelCase`.
    starts: u64,
    /// The bytes that do not continue the word before them.
    stops: u64,
    /// The first letters of words, where they may be capitals.
    capitalised: u64,
    first_digits: u64,
    run_starts: u64,
    /// The bytes C2 and E2, which start typeset spaces and hyphens.
    symbols: u64,
}

impl Masks {
    #[inline(always)]
    fn of(text: &[u8], base: usize, before: &Self) -> Self {
        let block: [u8; BLOCK] = padded(text, base);
        let lanes = std::array::from_fn(|lane| u8x16::from_array(block.as_chunks().0[lane]));
        let small = mask(lanes, |lane| within(lane, b'a', b'z'));
        let capital = mask(lanes, |lane| within(lane, b'A', b'Z'));
        let digit = mask(lanes, |lane| within(lane, b'0', b'9'));
        let joiner =
            mask(lanes, |lane| within(lane, b'-', b'/') | lane.simd_eq(u8x16::splat(b'_')));
        let is_ascii = (lanes[0] | lanes[1] | lanes[2] | lanes[3]).to_bitmask() == 0;
        let lead = if is_ascii { 0 } else { mask(lanes, |lane| within(lane, 0xc3, 0xd4)) };
        let is_symbol = |lane: u8x16| (lane | u8x16::splat(0x20)).simd_eq(u8x16::splat(0xe2));
        let symbols = if is_ascii { 0 } else { mask(lanes, is_symbol) };

        let letter = small | capital | lead | follows(lead, before.lead);
        let (alphanumeric, token) = (letter | digit, small | capital | digit | joiner);
        let firsts = letter & !follows(alphanumeric, before.alphanumeric);
        let humps = capital & follows(small, before.small);
        Self {
            small,
            lead,
            alphanumeric,
            digit,
            token,
            symbols,
            starts: firsts | humps,
            stops: !letter | humps,
            // `_NAME` and `.NAME` are parts of identifiers.
            capitalised: firsts & !small & !(joiner << 1 & capital >> 1),
            first_digits: digit & !follows(digit | small, before.digit | before.small),
            run_starts: alphanumeric & !follows(alphanumeric, before.alphanumeric),
        }
    }
}

#[inline(always)]
fn mask(lanes: [u8x16; 4], test: impl Fn(u8x16) -> u8x16) -> u64 {
    lanes.iter().rev().fold(0, |mask, &lane| mask << 16 | u64::from(test(lane).to_bitmask()))
}

/// The bytes that come directly after one in `mask`.
fn follows(mask: u64, before: u64) -> u64 {
    mask << 1 | before >> (BLOCK - 1)
}

/// The bytes that come `distance` before one in `mask`.
fn precedes(mask: u64, after: u64, distance: usize) -> u64 {
    mask >> distance | after << (BLOCK - distance)
}

fn long_runs(mut token: u64, mut after: u64) -> u64 {
    for doubling in 0..LONG_RUN.ilog2() {
        token &= precedes(token, after, 1 << doubling);
        after &= after >> (1 << doubling);
    }
    token
}

fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}
