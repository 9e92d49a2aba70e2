use bytes::{Bytes, BytesMut};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Cuts JSON Lines, as they arrive, into the lines that hold something. Each of the three usual line
/// endings is one, and a byte-order mark is nothing.
#[derive(Default)]
pub struct Lines {
    unread: BytesMut,
    /// How much of that has no line ending.
    searched: usize,
    number: u64,
    follows_a_return: bool,
}

impl Lines {
    /// Takes the next bytes. With none, the last line is complete.
    pub fn push(&mut self, bytes: Option<&[u8]>) {
        self.unread.extend_from_slice(bytes.unwrap_or(b"\n"));
    }

    /// How long the unfinished line is so far.
    pub fn unfinished_bytes(&self) -> usize {
        self.searched
    }
}

impl Iterator for Lines {
    /// A line's number, from 1, and its text.
    type Item = (u64, Bytes);

    fn next(&mut self) -> Option<(u64, Bytes)> {
        loop {
            let Some(end) = memchr::memchr2(b'\n', b'\r', &self.unread[self.searched..]) else {
                self.searched = self.unread.len();
                return None;
            };
            let line = self.unread.split_to(std::mem::take(&mut self.searched) + end + 1).freeze();
            if !std::mem::replace(&mut self.follows_a_return, line.ends_with(b"\r")) || line != "\n"
            {
                self.number += 1;
            }
            let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii();
            if !text.is_empty() {
                return Some((self.number, line.slice_ref(text)));
            }
        }
    }
}
