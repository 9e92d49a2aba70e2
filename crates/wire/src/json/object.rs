use std::{borrow::Cow, ops::Range};

use jiter::{Jiter, Peek};

use super::{JsonError, Lookout, skip};

/// A valid JSON object, and where its named members stand.
pub(crate) struct Object<'a> {
    json: &'a [u8],
    members: Vec<Member<'a>>,
    closing_brace: usize,
    /// Whether a [`Lookout`] saw something inside one of its members.
    pub(crate) is_notable: bool,
}

struct Member<'a> {
    name: &'a str,
    /// From one separator (`{` or `,`) to the next, both left out.
    span: Range<usize>,
    value: Range<usize>,
}

/// What to make of a key that differs from a name only in letter case.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// It is some other key.
    Exact,
    /// It is an error, because servers written in Go would take it for the name.
    Unmistakable,
}

/// A change to one of the named members.
pub(crate) enum Edit<'a> {
    /// Gives it this JSON value, in place or as a new last member.
    Set(Cow<'a, [u8]>),
    Remove,
}

impl<'a> Object<'a> {
    /// Checks all of `json` but its UTF-8, and finds the members called `names`.
    pub(crate) fn scan(
        json: &'a [u8],
        names: &[&'a str],
        spelling: Spelling,
    ) -> Result<Self, JsonError> {
        Self::scan_with(json, names, spelling, None)
    }

    pub(crate) fn scan_with(
        json: &'a [u8],
        names: &[&'a str],
        spelling: Spelling,
        lookout: Option<Lookout>,
    ) -> Result<Self, JsonError> {
        let mut reader = Jiter::new(json);
        let first = reader.peek()?;
        if first != Peek::Object {
            skip(&mut reader, first, 0, None)?;
            return Err(JsonError::NotAnObject);
        }
        let mut members: Vec<Member<'a>> = Vec::new();
        let mut is_notable = false;
        let mut separator = reader.current_index();
        let mut next = reader.known_object()?;
        while let Some(key) = next {
            let name = recognize(key, names, spelling)?;
            let peek = reader.peek()?;
            let start = reader.current_index();
            is_notable |= skip(&mut reader, peek, 1, lookout.as_ref())?;
            let end = reader.current_index();
            let span = separator + 1..json.len() - json[end..].trim_ascii_start().len();
            separator = span.end;
            if let Some(name) = name {
                if members.iter().any(|member| member.name == name) {
                    return Err(JsonError::Repeated(name.into()));
                }
                members.push(Member { name, span, value: start..end });
            }
            next = reader.next_key()?;
        }
        let closing_brace = reader.current_index() - 1;
        reader.finish()?;
        Ok(Self { json, members, closing_brace, is_notable })
    }

    /// The JSON of a member's value, unless it is absent or null.
    pub(crate) fn get(&self, name: &str) -> Option<&'a [u8]> {
        let member = self.members.iter().find(|member| member.name == name)?;
        Some(&self.json[member.value.clone()]).filter(|value| *value != b"null")
    }

    /// Whether it has the member, even as null.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.name == name)
    }

    /// The object's own bytes with `edits` spliced in. Of two for one member, the first counts.
    pub(crate) fn edited(&self, edits: &[(&str, Edit<'_>)]) -> Vec<u8> {
        let is_replaced = |member: &&Member<'_>| edits.iter().any(|(name, _)| *name == member.name);
        let replaced: usize =
            self.members.iter().filter(is_replaced).map(|member| member.value.len()).sum();
        let mut out = Vec::with_capacity(self.json.len() - replaced + 192);
        let mut copied = 0;
        for member in &self.members {
            match edits.iter().find(|(name, _)| *name == member.name) {
                Some((_, Edit::Set(value))) => {
                    out.extend_from_slice(&self.json[copied..member.value.start]);
                    out.extend_from_slice(value);
                    copied = member.value.end;
                }
                Some((_, Edit::Remove)) => {
                    out.extend_from_slice(&self.json[copied..member.span.start]);
                    copied = member.span.end;
                    // A member takes one comma with it: the one after it, or else the one before.
                    if self.json[copied] == b',' {
                        copied += 1;
                    } else {
                        out.pop_if(|last| *last == b',');
                    }
                }
                None => {}
            }
        }
        out.extend_from_slice(&self.json[copied..self.closing_brace]);
        for (name, edit) in edits {
            if let Edit::Set(value) = edit
                && !self.has(name)
            {
                let opening: &[u8] =
                    if out.trim_ascii_end().ends_with(b"{") { b"\"" } else { b",\"" };
                for piece in [opening, name.as_bytes(), b"\":", value] {
                    out.extend_from_slice(piece);
                }
            }
        }
        out.extend_from_slice(&self.json[self.closing_brace..]);
        out
    }
}

fn recognize<'a>(
    key: &str,
    names: &[&'a str],
    spelling: Spelling,
) -> Result<Option<&'a str>, JsonError> {
    if let Some(name) = names.iter().find(|name| **name == key) {
        return Ok(Some(name));
    }
    let folds_to = |name: &str| key.chars().map(fold).eq(name.chars().map(fold));
    match names.iter().find(|name| spelling == Spelling::Unmistakable && folds_to(name)) {
        Some(name) => Err(JsonError::Miscased((*name).into())),
        None => Ok(None),
    }
}

/// Unicode's simple case folding, as far as it leads to ASCII.
fn fold(letter: char) -> char {
    match letter {
        '\u{17f}' => 's',
        '\u{212a}' => 'k',
        other => other.to_ascii_lowercase(),
    }
}
