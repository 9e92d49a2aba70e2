//! Tokens that are known by their format.

use super::vendors::{Alphabet, FORMATS, Format};
use crate::find::word::{run, run_back};
use crate::find::{Finding, Kind};

/// For each first byte, a bit for each second byte that some prefix has.
static OPENINGS: [u128; 128] = {
    let mut openings = [0; 128];
    let mut index = 0;
    while index < FORMATS.len() {
        let prefix = FORMATS[index].prefix.as_bytes();
        openings[prefix[0] as usize] |= 1 << prefix[1];
        index += 1;
    }
    openings
};

/// Adds the tokens in the run of token characters at `start`, and moves `done` past it.
pub(crate) fn tokens_in_run(text: &str, start: usize, done: &mut usize, found: &mut Vec<Finding>) {
    let bytes = text.as_bytes();
    // The run may start inside an escape: `\n`, `%20`.
    let mut at = match bytes[..start].last() {
        _ if start < *done => *done,
        Some(b'\\') => start + 1,
        Some(b'%') if bytes[start].is_ascii_digit() => start + 2,
        _ => start,
    };
    found.extend(telegram_token(bytes, start));
    loop {
        if let Some(len) = token_len(&bytes[at..]) {
            found.push(Kind::Secret.at(at..at + len));
            at += len;
        }
        at += run(&bytes[at..], usize::MAX, |byte| byte.is_ascii_alphanumeric());
        if !matches!(bytes.get(at), Some(b'-' | b'.' | b'/' | b'_')) {
            *done = at;
            return;
        }
        at += 1;
    }
}

fn token_len(bytes: &[u8]) -> Option<usize> {
    let &[first @ ..128, second @ ..128, ..] = bytes else { return None };
    if OPENINGS[usize::from(first)] >> second & 1 == 0 {
        return None;
    }
    FORMATS
        .iter()
        .filter(|format| format.prefix.as_bytes()[0] == first)
        .find_map(|f| f.len_in(bytes))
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
    let left = bytes[..start].strip_suffix(b":").filter(|_| bytes[start..].starts_with(b"AA"))?;
    let bot = run_back(left, 12, |byte| byte.is_ascii_digit());
    let len = run(&bytes[start..], 64, |byte| Alphabet::UrlSafe.holds(byte));
    (bot >= 8 && len >= 32).then(|| Kind::Secret.at(left.len() - bot..start + len))
}
