//! Tokens that are known by their format.

use std::iter::successors;

use super::format::{Alphabet, Format};
use super::vendors::FORMATS;
use crate::find::lanes::padded;
use crate::find::spelling::{run, run_back};
use crate::find::{Finding, Kind};

const BUCKETS: usize = 1 << 13;
const TELEGRAM: [u8; 2] = *b"AA";
static OPENINGS: Openings = Openings::new();

/// Finds the few formats that a token could have.
struct Openings {
    /// For a hash of three bytes, the [`follower`]s with which they may start a token.
    followers: [u8; BUCKETS],
    /// For a hash of two bytes, one of the formats that start with them.
    first: [Option<u8>; BUCKETS],
    /// For each format, the next of those.
    next: [Option<u8>; FORMATS.len()],
}

impl Openings {
    const fn new() -> Self {
        assert!(FORMATS.len() <= u8::MAX as usize);
        let mut openings = Self { followers: [0; _], first: [None; _], next: [None; _] };
        let mut index = 0;
        while index < FORMATS.len() {
            let prefix = FORMATS[index].prefix.as_bytes();
            let mut digit = 0;
            while digit < 16 {
                // A prefix of two bytes is followed by hex digits.
                let third = if prefix.len() > 2 { prefix[2] } else { b"0123456789abcdef"[digit] };
                openings.followers[opening(prefix[0], prefix[1], third)] |=
                    if prefix.len() > 3 { follower(prefix[3]) } else { !0 };
                digit += 1;
            }
            openings.next[index] =
                openings.first[opening(prefix[0], prefix[1], 0)].replace(index as u8);
            index += 1;
        }
        openings
    }

    fn formats(&self, [first, second]: [u8; 2]) -> impl Iterator<Item = &'static Format> {
        successors(self.first[opening(first, second, 0)], |&index| self.next[usize::from(index)])
            .map(|index| &FORMATS[usize::from(index)])
    }
}

const fn opening(first: u8, second: u8, third: u8) -> usize {
    (u32::from_le_bytes([first, second, third, 0]).wrapping_mul(0x9e37_79b9)
        >> (32 - BUCKETS.ilog2())) as usize
}

/// A bit for the fourth byte of a token.
const fn follower(byte: u8) -> u8 {
    1 << (byte % 8)
}

/// A test that is cheap enough for every long run of token characters.
#[inline(always)]
pub(crate) fn may_open_a_token(text: &[u8], start: usize) -> bool {
    let [first, second, third, fourth] = padded(text, start);
    (OPENINGS.followers[opening(first, second, third)] & follower(fourth) != 0)
        | ([first, second] == TELEGRAM)
}

/// The token that starts at `start`.
#[inline(never)]
pub(crate) fn token(text: &str, start: usize) -> Option<Finding> {
    let bytes = text.as_bytes();
    if bytes[start..].starts_with(&TELEGRAM) {
        return telegram_token(bytes, start);
    }
    // One prefix may start another, whose alphabet is wider.
    let formats = OPENINGS.formats(*bytes[start..].first_chunk()?);
    let len = formats.filter_map(|format| format.len_in(&bytes[start..])).max()?;
    Some(Kind::Secret.at(start..start + len))
}

impl Format {
    fn len_in(&self, bytes: &[u8]) -> Option<usize> {
        let body = bytes.strip_prefix(self.prefix.as_bytes())?;
        let in_body = |byte| self.alphabet.holds(byte);
        let sample = &body[..run(body, self.min_len + 32, in_body)];
        if sample.len() < self.min_len || !self.is_plausible(sample) {
            return None;
        }
        let body = &body[..run(body, usize::MAX, in_body)];
        Some(self.prefix.len() + body.len() - run_back(body, body.len(), |byte| byte == b'.'))
    }

    /// Tells a token from an identifier with the same prefix, such as `hf_hub_download_with_retry`.
    fn is_plausible(&self, body: &[u8]) -> bool {
        let has = |test: fn(&u8) -> bool| body.iter().any(test);
        let is_unbroken =
            || body.split(|byte| !byte.is_ascii_alphanumeric()).any(|p| p.len() >= 16);
        let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        match self.alphabet {
            Alphabet::Hex | Alphabet::Capitals => true,
            Alphabet::Alphanumeric => has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase),
            _ => {
                is_mixed
                    || (has(u8::is_ascii_digit) && is_unbroken())
                    || self.prefix.starts_with("xox")
            }
        }
    }
}

/// A bot's number, a colon, and 35 characters that start with `AA`.
fn telegram_token(bytes: &[u8], start: usize) -> Option<Finding> {
    let left = bytes[..start].strip_suffix(b":")?;
    let bot = run_back(left, 12, |byte| byte.is_ascii_digit());
    let len = run(&bytes[start..], 64, |byte| Alphabet::UrlSafe.holds(byte));
    (bot >= 8 && len >= 32).then(|| Kind::Secret.at(left.len() - bot..start + len))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::find::{Detector, Rules};

    #[test]
    fn a_token_of_every_format_is_found_whole() {
        let (detector, mut found) = (Detector::new(&Rules::default()).unwrap(), Vec::new());
        for format in FORMATS {
            let alphabet = Vec::from_iter((0..128).filter(|&byte| format.alphabet.holds(byte)));
            // The shortest, and one long enough to hold all of the alphabet.
            for len in [format.min_len, format.min_len + 128] {
                let body = alphabet.iter().rev().cycle().step_by(7).take(len - 1);
                let body = String::from_iter(body.copied().map(char::from));
                let text = format!("got {}{body}7.", format.prefix);
                detector.find(&text, &mut found);
                assert_eq!(found, [Kind::Secret.at("got ".len()..text.len() - 1)], "{text}");
            }
        }
    }
}
