//! The grounds for a closer look at some digits.
//!
//! A reader of numbers or addresses is given only the digits that match one of these patterns.

use crate::find::lanes::{last_lane, mask_within, window};
use crate::find::patterns::patterns;

patterns! {
    /// Three bytes before the digits, their count up to five, and three bytes after them.
    struct Setting(7 bytes);
    /// `0x`, `[0]`, `1;`
    CODE = [_, _, _, 1, b'x' | b']' | b';', _, _];
    FRACTION = [_, b'0'..=b'9', b'.', _, _, _, _];

    LONG = [_, _, _, 5, _, _, _];
    /// `555-0199`, `10.0.0.1`, `40°25'`
    GROUPED = [
        _, _, ..b'A' | b'['.., _,
        b' ' | b'-' | b'.' | b'(' | b')' | 0xc2, b'0'..=b'9' | b' ' | b'(' | 0xb0, _
    ];

    /// `221B`
    SUFFIXED = [_, _, ..b'A' | b'['.., _, b'A'..=b'Z' | b'a'..=b'z', _, _];
    BEFORE_NAME = [_, _, ..b'A' | b'['.., _, b' ', b'A'..=b'Z' | b'a'..=b'z' | 0xc3.., _];
    BEFORE_COMMA_AND_NAME = [_, _, ..b'A' | b'['.., _, b',', b' ', b'A'..=b'Z'];
    AFTER_NAME = [_, b'A'..=b'Z' | b'a'..=b'z' | 0x80.., b' ', _, _, _, _];
    AFTER_NAME_AND_STOP = [b'a'..=b'z' | 0x80.., b',' | b'.', b' ', _, _, _, _];
    POSTCODE = [_, _, b' ' | b'-' | b'\n', 4, _, _, _];

    /// `GB29 NWBK`, `ABCDE1234F`
    IN_IDENTITY = [_, _, b'A'..=b'Z', 2.., b'A'..=b'Z' | b' ' | b'-', _, _];
    /// `M1 1AE`
    IN_POSTCODE = [_, _, b'A'..=b'Z', 1, b' ', b'0'..=b'9', _];
    /// `W1A 0AX`
    IN_LONGER_POSTCODE = [_, _, b'A'..=b'Z', 1, b'A'..=b'Z', b' ', b'0'..=b'9'];

    // The groups of an IPv6 address.
    BEFORE_COLON = [_, _, _, _, b':', _, _];
    AFTER_COLON = [_, _, b':', _, _, _, _];
    AFTER_HEX = [_, b':' | b'A'..=b'F' | b'a'..=b'f', b'A'..=b'F', _, _, _, _];
    WITHIN_HEX = [_, _, b'A'..=b'F', _, b'A'..=b'F' | b'a'..=b'f', _, _];
}

/// Whether any holds for the digits that start at `at`.
#[inline(always)]
pub(super) fn hold(text: &[u8], at: usize) -> bool {
    const BARS: u32 = Setting::CODE | Setting::FRACTION;
    let [.., a, b, c] = last_lane(&text[..at]).to_array();
    let mut spare = None;
    let bytes: &[u8; 16] = window(text, at, &mut spare);
    let count = (!mask_within(*bytes, b'0', b'9') | 1 << 5).trailing_zeros() as usize;
    let after = &bytes[count..];
    let setting = Setting::of([a, b, c, count as u8, after[0], after[1], after[2]]);
    setting.is(!BARS) & !setting.is(BARS)
}
