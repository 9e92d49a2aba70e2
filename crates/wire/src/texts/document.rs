//! A place in some JSON, and the changes made to it so far.

use std::{borrow::Cow, ops::Range};

use doorman_core::{Code, Refusal};
use jiter::{Jiter, JiterError};

use crate::json::{self, JsonError, Spelled, Splice};

pub(super) struct Document<'j> {
    pub(super) json: &'j [u8],
    pub(super) reader: Jiter<'j>,
    pub(super) splices: Vec<Splice>,
}

pub(super) type Key<'j> = (Range<usize>, Cow<'j, str>);

impl<'j> Document<'j> {
    pub(super) fn read<T>(
        &mut self,
        step: impl FnOnce(&mut Jiter<'j>) -> Result<T, JiterError>,
    ) -> Result<T, Refusal> {
        step(&mut self.reader).map_err(unreadable)
    }

    /// Where the next key is spelled, and its text.
    pub(super) fn key(
        &mut self,
        step: impl for<'r> FnOnce(&'r mut Jiter<'j>) -> Result<Option<&'r [u8]>, JiterError>,
    ) -> Result<Option<Key<'j>>, Refusal> {
        let Some(spelling) = step(&mut self.reader).map_err(unreadable)? else { return Ok(None) };
        let range = json::place_in(self.json, spelling);
        let key = match String::from_utf8_lossy(&self.json[range.clone()]) {
            escaped if escaped.contains('\\') => {
                json::unescape(&escaped).map_or(escaped, Cow::Owned)
            }
            plain => plain,
        };
        Ok(Some((range, key)))
    }

    /// The JSON of the value that comes next, which stays unread.
    pub(super) fn value_ahead(&self) -> Result<&'j [u8], Refusal> {
        let (mut ahead, start) = (self.reader.clone(), self.reader.current_index());
        ahead.next_skip().map_err(unreadable)?;
        Ok(&self.json[start..ahead.current_index()])
    }

    /// The string under `key` in the object that comes next, which stays unread.
    pub(super) fn text_ahead(&self, key: &str) -> Result<String, Refusal> {
        let mut ahead = self.reader.clone();
        let mut next = ahead.known_object().map_err(unreadable)?;
        while next.is_some_and(|found| found != key) {
            ahead.next_skip().map_err(unreadable)?;
            next = ahead.next_key().map_err(unreadable)?;
        }
        Ok(next.is_some().then(|| ahead.next_str().ok()).flatten().unwrap_or_default().into())
    }

    /// Takes changes to the text of the string that is spelled at `spelled_at`.
    pub(super) fn splice_string(&mut self, spelled_at: Range<usize>, splices: Vec<Splice>) {
        let mut spelled = Spelled::new(&self.json[spelled_at.clone()]);
        self.splices.extend(splices.into_iter().map(|Splice { range, with }| {
            let Range { start, end } = spelled.range(range);
            Splice {
                range: spelled_at.start + start..spelled_at.start + end,
                with: json::escape(&with).into_owned(),
            }
        }));
    }
}

pub(super) fn unreadable(error: impl Into<JsonError>) -> Refusal {
    Refusal::new(
        Code::InvalidRequest,
        format!("The body cannot be scanned, because {}.", error.into()),
    )
}
