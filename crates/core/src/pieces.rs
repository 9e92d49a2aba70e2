//! Short writes to a socket, which cost the system less in one piece than in several.

use std::io::{IoSlice, Write};

const SHORT_BYTES: usize = 2048;

/// Gives `write` all of `pieces` as one, unless they are too long to be worth copying.
pub fn joined_if_short<T>(pieces: &[IoSlice<'_>], write: impl FnOnce(&[u8]) -> T) -> Option<T> {
    let mut joined = [0; SHORT_BYTES];
    let len = joined.as_mut_slice().write_vectored(pieces).ok()?;
    (len < SHORT_BYTES).then(|| write(&joined[..len]))
}
