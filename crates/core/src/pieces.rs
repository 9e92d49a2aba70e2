//! Short writes to a socket, which cost the system less in one piece than in several.

use std::io::{IoSlice, Write};

use bytes::{Buf, Bytes, buf::Chain};

const SHORT_BYTES: usize = 2048;

/// Gives `write` all of `pieces` as one, unless they are too long to be worth copying.
pub fn joined_if_short<T>(pieces: &[IoSlice<'_>], write: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut joined = [0; SHORT_BYTES];
    let len = joined.as_mut_slice().write_vectored(pieces).ok()?;
    (len < SHORT_BYTES).then(|| write(&joined[..len]))
}

/// A body in up to three pieces, so that a long part of it need not be copied.
#[derive(Debug, Default, Clone)]
pub struct Pieces(pub [Bytes; 3]);

impl From<Bytes> for Pieces {
    fn from(whole: Bytes) -> Self {
        Self([whole, Bytes::new(), Bytes::new()])
    }
}

impl Pieces {
    /// How many bytes it has.
    pub fn size(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    /// As one piece, which takes a copy if it has several.
    pub fn joined(&self) -> Bytes {
        match &self.0 {
            [whole, ..] if whole.len() == self.size() => whole.clone(),
            pieces => pieces.concat().into(),
        }
    }

    /// For a vectored write.
    pub fn chained(self) -> Chain<Chain<Bytes, Bytes>, Bytes> {
        let [first, second, third] = self.0;
        first.chain(second).chain(third)
    }
}
