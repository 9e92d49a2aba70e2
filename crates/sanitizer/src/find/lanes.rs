//! Sixteen bytes at a time.

use wide::u8x16;

/// All ones in each byte that is from `low` to `high`.
#[inline(always)]
pub(super) fn within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let offset = bytes - u8x16::splat(low);
    offset.min(u8x16::splat(high - low)).simd_eq(offset)
}

/// How many of the `N` bytes at `start` are from `low` to `high`.
#[inline(always)]
pub(super) fn count_within<const N: usize>(text: &[u8], start: usize, low: u8, high: u8) -> u8 {
    let bytes: [u8; N] = padded(text, start);
    let lanes = bytes.as_chunks().0.iter().map(|&lane| within(u8x16::from_array(lane), low, high));
    // All ones is minus one.
    lanes.fold(u8x16::splat(0), |counts, lane| counts - lane).to_array().iter().sum()
}

/// The `N` bytes at `start`, with zeros for those past the end.
#[inline(always)]
pub(super) fn padded<const N: usize>(text: &[u8], start: usize) -> [u8; N] {
    #[cold]
    fn last<const N: usize>(rest: &[u8]) -> [u8; N] {
        let mut bytes = [0; N];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    match text.get(start..start + N).and_then(|bytes| bytes.try_into().ok()) {
        Some(bytes) => bytes,
        None => last(text.get(start..).unwrap_or_default()),
    }
}
