//! Tests of sixteen bytes at a time.

use wide::{i8x16, u8x16};

/// As many bytes as a mask has bits.
pub(crate) const BLOCK: usize = 64;

/// Whole lanes of bytes, with zeros for those past the end.
pub(crate) struct Block<const N: usize = BLOCK>([u8; N]);

impl<const N: usize> Block<N> {
    #[inline(always)]
    pub(crate) fn at(text: &[u8], start: usize) -> Self {
        Self(padded(text, start))
    }

    /// A bit for each of the first [`BLOCK`] bytes that passes `test`.
    #[inline(always)]
    pub(crate) fn mask(&self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        self.mask_above(0, 0, test)
    }

    /// Like [`mask`](Self::mask), added to `below` from the bit `at`.
    #[inline(always)]
    pub(super) fn mask_above(&self, below: u64, at: usize, test: impl Fn(u8x16) -> u8x16) -> u64 {
        self.lanes().enumerate().fold(below, |mask, (index, lane)| {
            mask | u64::from(test(lane).to_bitmask()) << (at + 16 * index)
        })
    }

    #[inline(always)]
    pub(super) fn is_ascii(&self) -> bool {
        !self.any(|lane| lane)
    }

    #[inline(always)]
    fn any(&self, test: impl Fn(u8x16) -> u8x16) -> bool {
        self.lanes().fold(u8x16::splat(0), |all, lane| all | test(lane)).to_bitmask() != 0
    }

    #[inline(always)]
    fn lanes(&self) -> impl DoubleEndedIterator<Item = u8x16> {
        self.0.as_chunks().0.iter().map(|&lane| u8x16::from_array(lane))
    }
}

/// The places of the ones in `mask`.
#[inline(always)]
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// All ones in each byte that is from `low` to `high`, which must leave out some byte.
#[inline(always)]
pub(crate) fn within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    // With `high` moved to the greatest signed byte, one comparison does.
    let moved = (bytes + u8x16::splat(0x7f_u8.wrapping_sub(high))).cast_signed();
    moved.simd_gt(i8x16::splat(0x7e_i8.wrapping_sub_unsigned(high - low))).cast_unsigned()
}

/// A bit for each byte that is from `low` to `high`.
#[inline(always)]
pub(super) fn mask_within(bytes: [u8; 16], low: u8, high: u8) -> u64 {
    within(u8x16::from_array(bytes), low, high).to_bitmask().into()
}

/// All ones in each byte that is an ASCII letter or digit.
#[inline(always)]
pub(super) fn alphanumeric(bytes: u8x16) -> u8x16 {
    within(bytes | u8x16::splat(0x20), b'a', b'z') | within(bytes, b'0', b'9')
}

/// All ones in each byte that is one of `set`.
#[inline(always)]
pub(super) fn any_of<const N: usize>(bytes: u8x16, set: &[u8; N]) -> u8x16 {
    set.iter().fold(u8x16::splat(0), |found, &member| found | bytes.simd_eq(u8x16::splat(member)))
}

/// How many of the `N` bytes at `start` are from `low` to `high`.
#[inline(always)]
pub(super) fn count_within<const N: usize>(text: &[u8], start: usize, low: u8, high: u8) -> u8 {
    let block = Block::<N>::at(text, start);
    let lanes = block.lanes().map(|lane| within(lane, low, high));
    // All ones is minus one.
    lanes.fold(u8x16::splat(0), |counts, lane| counts - lane).to_array().iter().sum()
}

/// Whether any of the `N` bytes at `start` is from `low` to `high`.
#[inline(always)]
pub(super) fn any_within<const N: usize>(text: &[u8], start: usize, low: u8, high: u8) -> bool {
    Block::<N>::at(text, start).any(|lane| within(lane, low, high))
}

/// How many bytes at the start of `bytes` pass `test`, counting no further than `limit`.
///
/// Unlike a loop over bytes, it has no branch that depends on a count under sixteen.
#[inline(always)]
pub(super) fn span(bytes: &[u8], limit: usize, test: impl Fn(u8x16) -> u8x16) -> usize {
    let (limit, mut len) = (limit.min(bytes.len()), 0);
    loop {
        let passed = test(u8x16::from_array(padded(bytes, len))).to_bitmask().trailing_ones();
        len += passed as usize;
        if passed < 16 || len >= limit {
            return len.min(limit);
        }
    }
}

/// Like [`span`], from the end of `bytes`.
#[inline(always)]
pub(super) fn span_back(bytes: &[u8], limit: usize, test: impl Fn(u8x16) -> u8x16) -> usize {
    let (limit, mut len) = (limit.min(bytes.len()), 0);
    loop {
        let lane = test(last_lane(&bytes[..bytes.len() - len]));
        let passed = (lane.to_bitmask() as u16).leading_ones();
        len += passed as usize;
        if passed < 16 || len >= limit {
            return len.min(limit);
        }
    }
}

/// The last sixteen bytes, with zeros for those before the start.
#[inline(always)]
pub(super) fn last_lane(bytes: &[u8]) -> u8x16 {
    #[cold]
    fn first(bytes: &[u8]) -> [u8; 16] {
        let mut lane = [0; 16];
        lane[16 - bytes.len()..].copy_from_slice(bytes);
        lane
    }
    u8x16::from_array(bytes.last_chunk().copied().unwrap_or_else(|| first(bytes)))
}

/// The `N` bytes at `start`, with zeros for those past the end.
#[inline(always)]
pub(super) fn padded<const N: usize>(text: &[u8], start: usize) -> [u8; N] {
    *window(text, start, &mut None)
}

/// Like [`padded`], but copies to `spare` only near the end.
#[inline(always)]
pub(super) fn window<'a, const N: usize>(
    text: &'a [u8],
    start: usize,
    spare: &'a mut Option<[u8; N]>,
) -> &'a [u8; N] {
    #[cold]
    #[inline(never)]
    fn last<'a, const N: usize>(
        text: &[u8],
        start: usize,
        spare: &'a mut Option<[u8; N]>,
    ) -> &'a [u8; N] {
        let (rest, bytes) = (text.get(start..).unwrap_or_default(), spare.insert([0; N]));
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    match text.get(start..start + N).and_then(|bytes| bytes.try_into().ok()) {
        Some(bytes) => bytes,
        None => last(text, start, spare),
    }
}
