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
