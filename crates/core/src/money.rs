use std::{fmt, ops, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const DECIMALS: usize = 12;
const PICOS_PER_DOLLAR: u128 = 10u128.pow(DECIMALS as u32);

/// US dollars, in whole picodollars. Written as a decimal string; arithmetic saturates.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(u128);

impl Usd {
    /// No money.
    pub const ZERO: Self = Self(0);

    /// From trillionths of a dollar.
    pub const fn from_picos(picos: u128) -> Self {
        Self(picos)
    }

    /// In trillionths of a dollar.
    pub const fn picos(self) -> u128 {
        self.0
    }

    /// Whether this is no money.
    pub fn is_zero(&self) -> bool {
        self.0 == 0
    }

    /// As a decimal number with no needless zero, written into `buffer`.
    pub fn spelled(self, buffer: &mut [u8; 40]) -> &str {
        let mut number = itoa::Buffer::new();
        // 64 bits hold 18 million dollars, and divide faster.
        let digits = match u64::try_from(self.0) {
            Ok(picos) => number.format(picos),
            Err(_) => number.format(self.0),
        };
        let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(DECIMALS));
        let point = buffer.len() - DECIMALS - 1;
        *buffer = [b'0'; _];
        buffer[point - whole.len()..point].copy_from_slice(whole);
        buffer[point] = b'.';
        buffer[point + 1 + DECIMALS - fraction.len()..].copy_from_slice(fraction);
        let last = buffer.iter().rposition(|digit| *digit != b'0').unwrap_or(point);
        let end = if last == point { point } else { last + 1 };
        str::from_utf8(&buffer[point - whole.len().max(1)..end]).expect("digits are text")
    }
}

impl ops::Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl ops::Sub for Usd {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.spelled(&mut [0; _]))
    }
}

/// Text that is not an exact amount.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "an amount is US dollars in digits, such as \"1250.5\", with no sign or separator and at most 12 decimals"
)]
pub struct ParseUsdError;

impl FromStr for Usd {
    type Err = ParseUsdError;

    fn from_str(text: &str) -> Result<Self, ParseUsdError> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        if !is_digits || whole.len() + fraction.len() == 0 {
            return Err(ParseUsdError);
        }
        let fraction = fraction.trim_end_matches('0');
        if fraction.len() > DECIMALS {
            return Err(ParseUsdError);
        }
        format!("{whole}{fraction:0<DECIMALS$}").parse().map(Self).map_err(|_| ParseUsdError)
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Amount)
    }
}

/// Reads a string or a number.
struct Amount;

impl de::Visitor<'_> for Amount {
    type Value = Usd;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an amount of US dollars")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Usd, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, dollars: u64) -> Result<Usd, E> {
        Ok(Usd(u128::from(dollars) * PICOS_PER_DOLLAR))
    }

    fn visit_i64<E: de::Error>(self, dollars: i64) -> Result<Usd, E> {
        self.visit_u64(dollars.try_into().map_err(|_| E::custom(ParseUsdError))?)
    }

    fn visit_f64<E: de::Error>(self, dollars: f64) -> Result<Usd, E> {
        // Up to this many digits, the shortest spelling of a float is the one that was typed.
        let text = dollars.to_string();
        if text.replace('.', "").trim_matches('0').len() > f64::DIGITS as usize {
            return Err(E::custom("an amount of more than 15 digits must be written as a string"));
        }
        self.visit_str(&text)
    }
}
