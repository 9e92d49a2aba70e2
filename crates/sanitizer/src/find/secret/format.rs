//! The shape of a token.

use Alphabet::{Alphanumeric, Base64, Capitals, Dotted, Hex, UrlSafe};

/// A prefix, then at least `min_len` characters of an alphabet.
pub(super) struct Format {
    pub(super) prefix: &'static str,
    pub(super) alphabet: Alphabet,
    pub(super) min_len: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Alphabet {
    Hex,
    Capitals,
    Alphanumeric,
    UrlSafe,
    Dotted,
    Base64,
}

impl Alphabet {
    pub(super) fn holds(self, byte: u8) -> bool {
        match self {
            Hex => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
            Capitals => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Alphanumeric => byte.is_ascii_alphanumeric(),
            UrlSafe => byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'),
            Dotted => UrlSafe.holds(byte) || byte == b'.',
            Base64 => UrlSafe.holds(byte) || matches!(byte, b'+' | b'/' | b'='),
        }
    }
}

pub(super) const fn token(prefix: &'static str, alphabet: Alphabet, min_len: usize) -> Format {
    Format { prefix, alphabet, min_len }
}
