use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, Serializer};

/// Bytes that are written as hex digits: a hash, a public key or a signature.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Hex<const N: usize>(pub [u8; N]);

/// Text that is not as many hex digits as it should be.
#[derive(Debug, thiserror::Error)]
#[error("expected {0} hex digits")]
pub struct NotHex(usize);

impl<const N: usize> FromStr for Hex<N> {
    type Err = NotHex;

    fn from_str(digits: &str) -> Result<Self, NotHex> {
        const_hex::decode_to_array(digits).map(Self).map_err(|_| NotHex(2 * N))
    }
}

impl<const N: usize> TryFrom<String> for Hex<N> {
    type Error = NotHex;

    fn try_from(digits: String) -> Result<Self, NotHex> {
        digits.parse()
    }
}

impl<const N: usize> fmt::Display for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(const_hex::Buffer::<N>::new().format(&self.0))
    }
}

impl<const N: usize> fmt::Debug for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<const N: usize> Serialize for Hex<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
