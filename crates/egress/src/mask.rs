//! Keeps a credential out of the answer of an upstream that repeats it.

use std::sync::Arc;

use bytes::Bytes;
use doorman_core::Credential;
use memchr::memmem;
use secrecy::ExposeSecret;

/// A shorter secret is a stand-in such as `EMPTY`, and masking it would damage ordinary answers.
const SHORTEST_IN_AN_ANSWER: usize = 12;
const SHORTEST_IN_AN_ERROR: usize = 4;

pub(crate) struct Mask {
    credential: Arc<Credential>,
    shortest: usize,
    /// Whether JSON or a URL could spell part of the secret another way.
    can_be_escaped: bool,
    /// The end of the last read, which may be the start of the secret.
    held: Bytes,
}

impl Mask {
    pub(crate) fn new(credential: Arc<Credential>, is_error: bool) -> Self {
        let shortest = if is_error { SHORTEST_IN_AN_ERROR } else { SHORTEST_IN_AN_ANSWER };
        let can_be_escaped =
            credential.secret.expose_secret().as_bytes().iter().any(can_be_escaped);
        Self { credential, shortest, can_be_escaped, held: Bytes::new() }
    }

    /// The secret, and the runs of it that any spelling keeps.
    fn needles(&self) -> impl Iterator<Item = &[u8]> {
        let secret = self.credential.secret.expose_secret().as_bytes();
        let runs = self.can_be_escaped.then(|| secret.split(can_be_escaped)).into_iter().flatten();
        runs.chain([secret]).filter(|needle| needle.len() >= self.shortest)
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.needles().any(|needle| memmem::find(text.as_bytes(), needle).is_some())
    }

    /// What can be let through after `read`, with the secret overwritten.
    pub(crate) fn pass(&mut self, mut read: Bytes) -> Bytes {
        if !self.held.is_empty() {
            read = [&self.held[..], &read].concat().into();
        }
        let mut masked = None;
        for needle in self.needles() {
            for at in memmem::find_iter(&read, needle) {
                masked.get_or_insert_with(|| read.to_vec())[at..at + needle.len()].fill(b'*');
            }
        }
        let mut read = masked.map_or(read, Bytes::from);
        let begun = self.needles().filter_map(|needle| {
            let tail = read.len().saturating_sub(needle.len() - 1);
            let mut starts = memchr::memchr_iter(needle[0], &read[tail..]).map(|at| tail + at);
            starts.find(|at| needle.starts_with(&read[*at..]))
        });
        self.held = begun.min().map(|at| read.split_off(at)).unwrap_or_default();
        read
    }

    /// What was held back when the answer ended.
    pub(crate) fn rest(self) -> Bytes {
        self.held
    }
}

fn can_be_escaped(byte: &u8) -> bool {
    !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_masks(secret: &str, answer: &str, expected: &str) {
        for size in 1..=answer.len() {
            let mut mask =
                Mask::new(Arc::new(Credential { version: 1, secret: secret.into() }), true);
            let mut seen: Vec<_> = answer
                .as_bytes()
                .chunks(size)
                .map(|read| mask.pass(read.to_vec().into()))
                .collect();
            seen.push(mask.rest());
            assert_eq!(String::from_utf8_lossy(&seen.concat()), expected);
        }
    }

    #[test]
    fn the_secret_is_masked_however_the_answer_is_cut() {
        assert_masks("abab-cd", "ab abab-cd, abab-cabab-cd abab", "ab *******, abab-c******* abab");
    }

    #[test]
    fn the_secret_is_masked_however_it_is_escaped() {
        assert_masks(
            "abcde/fghij=",
            r"abcde\/fghij\u003d abcde%2Ffghij",
            r"*****\/*****\u003d *****%2F*****",
        );
    }
}
