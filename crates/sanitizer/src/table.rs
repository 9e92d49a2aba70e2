//! One request's placeholders, and what they stand for.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use doorman_wire::json::{escape, unescape};
use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::placeholder::{self, Mint};

#[derive(Default)]
pub(crate) struct Table(BTreeMap<String, Original>);

/// The stored form. `postcard` has no schema evolution, so a change is a new variant.
#[derive(Serialize, Deserialize)]
enum Kept<T> {
    V1(T),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Original {
    pub(crate) value: String,
    /// How it was spelled inside a JSON string, if it was seen in one.
    quoted: Option<String>,
}

impl Original {
    /// What `spelling` stands for, given whether it stands inside a JSON string.
    pub(crate) fn spelled(spelling: &str, is_quoted: bool) -> Self {
        let value = (is_quoted && spelling.contains('\\')).then(|| unescape(spelling)).flatten();
        Self {
            value: value.unwrap_or_else(|| spelling.to_owned()),
            quoted: is_quoted.then(|| spelling.to_owned()),
        }
    }

    pub(crate) fn spelling(&self, is_quoted: bool) -> std::borrow::Cow<'_, str> {
        match &self.quoted {
            _ if !is_quoted => self.value.as_str().into(),
            Some(quoted) => quoted.into(),
            None => escape(&self.value),
        }
    }
}

impl Table {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn exported(&self) -> Vec<u8> {
        postcard::to_stdvec(&Kept::V1(&self.0)).expect("writing to memory cannot fail")
    }

    pub(crate) fn import(exported: &[u8]) -> Option<Self> {
        postcard::from_bytes(exported).ok().map(|Kept::V1(originals)| Self(originals))
    }

    /// Each value, with the kind that its placeholder names.
    pub(crate) fn values(&self) -> impl Iterator<Item = (Kind, &str)> {
        self.0.iter().filter_map(|(placeholder, original)| {
            Some((placeholder::lookalikes(placeholder).next()?.kind, original.value.as_str()))
        })
    }

    /// Keeps `original`, and gives its placeholder without brackets. Two values never share one,
    /// and nor do two spellings of a value that could not both be given back.
    pub(crate) fn insert(&mut self, mint: &Mint<'_>, kind: Kind, original: Original) -> String {
        // The next try hashes the spelling, so that many spellings do not all queue behind each other.
        let hashed =
            |retry| original.quoted.as_deref().filter(|_| retry > 0).unwrap_or(&original.value);
        let can_share = |kept: &Original| {
            kept.value == original.value
                && kept.quoted.iter().zip(&original.quoted).all(|(one, other)| one == other)
        };
        let mut tries = (0..).map(|retry| mint.placeholder(kind, hashed(retry), retry));
        let placeholder =
            tries.find(|tried| self.0.get(tried).is_none_or(can_share)).unwrap_or_default();
        match self.0.get_mut(&placeholder) {
            Some(kept) => kept.quoted = kept.quoted.take().or(original.quoted),
            None => _ = self.0.insert(placeholder.clone(), original),
        }
        placeholder
    }

    /// The placeholders in `text`, each with its brackets if it has both. Models sometimes drop them.
    pub(crate) fn found_in<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (Range<usize>, &'a Original)> {
        placeholder::lookalikes(text).filter_map(|found| {
            let original = self.0.get(&text[found.start..found.end])?;
            let brackets = usize::from(
                text[..found.start].ends_with('[') && text[found.end..].starts_with(']'),
            );
            Some((found.start - brackets..found.end + brackets, original))
        })
    }

    /// Where the end of `text` begins to be a placeholder that more text could complete.
    pub(crate) fn unfinished(&self, text: &str) -> Option<usize> {
        let mut starts = text.len().saturating_sub(placeholder::MOST_BYTES)..text.len();
        starts.find(|start| match text.as_bytes()[*start] {
            b'[' => self.first_beginning(&text[start + 1..]).is_some(),
            b'A'..=b'Z' => {
                self.first_beginning(&text[*start..]).is_some_and(|whole| whole != &text[*start..])
            }
            _ => false,
        })
    }

    fn first_beginning(&self, start: &str) -> Option<&str> {
        let (first, _) =
            self.0.range::<str, _>((Bound::Included(start), Bound::Unbounded)).next()?;
        first.starts_with(start).then_some(first)
    }
}
