//! Fixed formats and check digits.

/// The end of `shape` at `start`, if a token ends there too.
///
/// In a shape `A` is a capital, `9` a digit, `X` either, and a space one that may be missing or be
/// a hyphen. Anything else stands for itself.
pub(super) fn end_of(shape: &str, text: &str, start: usize) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), start);
    for wanted in shape.bytes() {
        let byte = *bytes.get(at)?;
        let fits = match wanted {
            b'A' => byte.is_ascii_uppercase(),
            b'9' => byte.is_ascii_digit(),
            b'X' => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            b' ' if byte != b' ' && byte != b'-' => continue,
            b' ' => true,
            _ => byte == wanted,
        };
        if !fits {
            return None;
        }
        at += 1;
    }
    bytes.get(at).is_none_or(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').then_some(at)
}

/// The values of the digits in `text`.
pub(super) fn digits(text: &str) -> impl DoubleEndedIterator<Item = u32> {
    text.chars().filter_map(|c| c.to_digit(10))
}

pub(super) fn passes_luhn(text: &str) -> bool {
    let doubled = |digit| digit * 2 % 10 + digit / 5;
    let weighted =
        digits(text).rev().enumerate().map(|(i, d)| if i % 2 == 1 { doubled(d) } else { d });
    weighted.sum::<u32>() % 10 == 0
}
