//! Server-sent events: where one ends, and what it carries.

use std::borrow::Cow;

use bytes::BytesMut;

use crate::json::{Json, with};

/// The largest event that is relayed. An image in one event fits; an event with no end does not.
pub const MAX_EVENT_BYTES: usize = 16 << 20;

/// A comment, which clients ignore and load balancers count as activity.
pub const KEEP_ALIVE: &[u8] = b": keep-alive\n\n";

/// An event passed [`MAX_EVENT_BYTES`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EventTooLarge;

/// Cuts a byte stream into whole events, however it was cut into reads.
#[derive(Debug, Default)]
pub struct Splitter {
    unfinished: Vec<u8>,
}

impl Splitter {
    /// Gives `each` the events that `read` completes, with their line ends, and keeps the rest.
    pub fn split<E: From<EventTooLarge>>(
        &mut self,
        read: &[u8],
        mut each: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', read) {
            let mut before = self.unfinished.iter().chain(&read[start..newline]).rev();
            let line_is_blank = match before.next() {
                Some(b'\r') => matches!(before.next(), Some(b'\n') | None),
                last => matches!(last, Some(b'\n') | None),
            };
            if !line_is_blank {
                continue;
            }
            let ending = &read[start..=newline];
            start = newline + 1;
            if self.unfinished.is_empty() {
                each(ending)?;
            } else {
                self.unfinished.extend_from_slice(ending);
                each(&std::mem::take(&mut self.unfinished))?;
            }
        }
        if self.unfinished.len() + read.len() - start > MAX_EVENT_BYTES {
            return Err(EventTooLarge.into());
        }
        self.unfinished.extend_from_slice(&read[start..]);
        Ok(())
    }

    /// What came after the last whole event.
    pub(crate) fn take_rest(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.unfinished)
    }
}

/// The JSON in an event's `data` lines, on one line. Empty if it has none.
pub(crate) fn data(event: &[u8]) -> Cow<'_, [u8]> {
    let lines = lines(event).filter_map(|line| line.strip_prefix(b"data:"));
    lines.map(<[u8]>::trim_ascii).fold(Cow::default(), |joined, line| match &*joined {
        [] => Cow::Borrowed(line),
        _ => {
            let mut joined = joined.into_owned();
            joined.push(b' ');
            joined.extend_from_slice(line);
            Cow::Owned(joined)
        }
    })
}

/// Of whole events, each with its line end.
pub(crate) fn lines(events: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'\n', events)
        .scan(0, |start, end| Some(&events[std::mem::replace(start, end + 1)..=end]))
}

/// Writes an event that has no name.
pub(crate) fn write(data: impl Json, out: &mut BytesMut) {
    out.extend_from_slice(b"data: ");
    data.write(out);
    out.extend_from_slice(b"\n\n");
}

/// Writes an event whose name is also its `type`.
pub(crate) fn write_typed(kind: &str, members: impl Json, out: &mut BytesMut) {
    [b"event: ", kind.as_bytes(), b"\n"].iter().for_each(|piece| out.extend_from_slice(piece));
    write(object! { "type": kind, ..members }, out);
}

/// Writes `event` with other data, which must be one line.
pub(crate) fn rewrite(event: &[u8], data: &[u8], out: &mut BytesMut) {
    let names = lines(event).filter(|line| line.starts_with(b"event:"));
    names.for_each(|line| out.extend_from_slice(line));
    write(with(|out| out.extend_from_slice(data)), out);
}
