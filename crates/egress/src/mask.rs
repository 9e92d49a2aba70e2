//! Keeps a credential out of the answer of an upstream that repeats it.

use std::sync::Arc;

use bytes::Bytes;
use doorman_core::Credential;
use memchr::memmem;
use secrecy::ExposeSecret;

/// A shorter secret is a stand-in such as `EMPTY`, and masking it would damage ordinary answers.
const SHORTEST_IN_AN_ANSWER: usize = 12;

pub(crate) struct Mask {
    credential: Arc<Credential>,
    /// The end of the last read, which may be the start of the secret.
    held: Bytes,
}

impl Mask {
    pub(crate) fn new(credential: Arc<Credential>, is_error: bool) -> Option<Self> {
        let shortest = if is_error { 4 } else { SHORTEST_IN_AN_ANSWER };
        let is_secret = credential.secret.expose_secret().len() >= shortest;
        is_secret.then_some(Self { credential, held: Bytes::new() })
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        text.contains(self.credential.secret.expose_secret())
    }

    /// What can be let through after `read`, with the secret overwritten.
    pub(crate) fn pass(&mut self, mut read: Bytes) -> Bytes {
        let secret = self.credential.secret.expose_secret().as_bytes();
        if !self.held.is_empty() {
            read = [&self.held[..], &read].concat().into();
        }
        if memmem::find(&read, secret).is_some() {
            let mut masked = read.to_vec();
            memmem::find_iter(&read, secret)
                .for_each(|at| masked[at..at + secret.len()].fill(b'*'));
            read = masked.into();
        }
        let tail = read.len().saturating_sub(secret.len() - 1);
        let mut starts = memchr::memchr_iter(secret[0], &read[tail..]).map(|at| tail + at);
        let begun = starts.find(|at| secret.starts_with(&read[*at..]));
        self.held = begun.map(|at| read.split_off(at)).unwrap_or_default();
        read
    }

    /// What was held back when the answer ended.
    pub(crate) fn rest(self) -> Bytes {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_secret_is_masked_however_the_answer_is_cut() {
        let answer = b"ab abab-secret-value, abab-secret-valuabab-secret-value abab";
        for size in 1..answer.len() {
            let credential = Credential { version: 1, secret: "abab-secret-value".into() };
            let mut mask = Mask::new(Arc::new(credential), false).unwrap();
            let mut seen: Vec<_> =
                answer.chunks(size).map(|read| mask.pass(read.to_vec().into())).collect();
            seen.push(mask.rest());
            assert_eq!(
                seen.concat(),
                b"ab *****************, abab-secret-valu***************** abab"
            );
        }
    }
}
