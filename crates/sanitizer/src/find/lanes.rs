//! Sixteen bytes at a time.

use wide::u8x16;

/// All ones in each byte that is from `low` to `high`.
#[inline(always)]
pub(super) fn within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    let offset = bytes - u8x16::splat(low);
    offset.min(u8x16::splat(high - low)).simd_eq(offset)
}

/// Whether any of the `N` bytes at `start` is a digit.
pub(super) fn has_digit<const N: usize>(text: &[u8], start: usize) -> bool {
    let bytes: [u8; N] = padded(text, start);
    let digits =
        bytes.as_chunks().0.iter().map(|&lane| within(u8x16::from_array(lane), b'0', b'9'));
    digits.fold(u8x16::splat(0), |all, lane| all | lane).to_bitmask() != 0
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
