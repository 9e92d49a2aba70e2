//! Where each value of a document stands, found in one pass. Nothing is copied or decoded.

use std::{borrow::Cow, ops::Range};

use bytes::BytesMut;
use jiter::{Jiter, Peek};

use super::{Json, JsonError, MAX_DEPTH, MAX_VALUES, place_in, unescape};

pub(crate) struct Tree<'a> {
    json: &'a str,
    nodes: Vec<Node>,
}

/// A [`Tree`] kept apart from its text.
pub(crate) struct Outline(Vec<Node>);

/// Each is followed by those that it holds.
struct Node {
    key: Range<u32>,
    value: Range<u32>,
    /// With those that it holds.
    size: u32,
    has_escaped_key: bool,
}

/// One value of a [`Tree`], or none. Asking for what is not there gives none again.
#[derive(Clone, Copy, Default)]
pub(crate) struct Value<'a> {
    json: &'a str,
    nodes: &'a [Node],
}

impl<'a> Tree<'a> {
    pub(crate) fn of(json: &'a str) -> Result<Self, JsonError> {
        u32::try_from(json.len()).map_err(|_| JsonError::TooMany)?;
        let mut tree = Self { json, nodes: Vec::with_capacity(32) };
        let mut reader = Jiter::new(json.as_bytes());
        tree.add(&mut reader, 0..0, 0)?;
        reader.finish()?;
        Ok(tree)
    }

    pub(crate) fn of_bytes(json: &'a [u8]) -> Result<Self, JsonError> {
        let text = simdutf8::basic::from_utf8(json);
        Self::of(text.map_err(|_| JsonError::Malformed("it is not UTF-8".into()))?)
    }

    pub(crate) fn root(&self) -> Value<'_> {
        Value { json: self.json, nodes: &self.nodes }
    }

    fn add(
        &mut self,
        reader: &mut Jiter<'_>,
        key: Range<usize>,
        depth: usize,
    ) -> Result<(), JsonError> {
        let (peek, own) = (reader.peek()?, self.nodes.len());
        let start = reader.current_index() as u32;
        let has_escaped_key = self.json.as_bytes()[key.clone()]
            .iter()
            .fold(false, |any, byte| any | (*byte == b'\\'));
        self.nodes.push(Node {
            has_escaped_key,
            key: key.start as u32..key.end as u32,
            value: start..start,
            size: 1,
        });
        match peek {
            _ if own == MAX_VALUES => return Err(JsonError::TooMany),
            Peek::Array | Peek::Object if depth == MAX_DEPTH => return Err(JsonError::TooDeep),
            Peek::Array => {
                let mut next = reader.known_array()?;
                while next.is_some() {
                    self.add(reader, 0..0, depth + 1)?;
                    next = reader.array_step()?;
                }
            }
            Peek::Object => {
                let mut next = reader.next_object_bytes()?;
                while let Some(key) = next {
                    let key = place_in(self.json.as_bytes(), key);
                    self.add(reader, key, depth + 1)?;
                    next = reader.next_key_bytes()?;
                }
            }
            _ => super::skip_scalar(reader, peek)?,
        }
        self.nodes[own].value.end = reader.current_index() as u32;
        self.nodes[own].size = (self.nodes.len() - own) as u32;
        Ok(())
    }
}

impl Outline {
    pub(crate) fn of(json: &str) -> Result<Self, JsonError> {
        Tree::of(json).map(|tree| Self(tree.nodes))
    }

    /// `json` must be the text that it was made of.
    pub(crate) fn root<'a>(&'a self, json: &'a str) -> Value<'a> {
        Value { json, nodes: &self.0 }
    }
}

impl<'a> Value<'a> {
    pub(crate) fn exists(self) -> bool {
        !self.nodes.is_empty()
    }

    pub(crate) fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    /// Where it stands in the document.
    pub(crate) fn range(self) -> Range<usize> {
        self.nodes.first().map_or(0..0, |node| node.value.start as usize..node.value.end as usize)
    }

    /// Where its key is spelled.
    pub(crate) fn key_range(self) -> Range<usize> {
        self.nodes.first().map_or(0..0, |node| node.key.start as usize..node.key.end as usize)
    }

    /// Its JSON.
    pub(crate) fn raw(self) -> &'a str {
        &self.json[self.range()]
    }

    pub(crate) fn key_spelling(self) -> &'a str {
        &self.json[self.key_range()]
    }

    pub(crate) fn key(self) -> Cow<'a, str> {
        let spelling = self.key_spelling();
        if self.nodes.first().is_some_and(|node| node.has_escaped_key) {
            decoded(spelling)
        } else {
            spelling.into()
        }
    }

    /// The member `key`, unless it is null. Of two, the last counts, as it does for most servers.
    pub(crate) fn get(self, key: &str) -> Self {
        let is_it = |member: &Self| match member.nodes {
            [Node { has_escaped_key: true, .. }, ..] => member.key() == key,
            _ => {
                member.key_range().len() == key.len()
                    && &self.json.as_bytes()[member.key_range()] == key.as_bytes()
            }
        };
        // An item has an empty key, which nobody asks for.
        self.children()
            .filter(is_it)
            .last()
            .filter(|member| !member.begins_with(b'n'))
            .unwrap_or_default()
    }

    fn begins_with(self, byte: u8) -> bool {
        self.nodes
            .first()
            .is_some_and(|node| self.json.as_bytes()[node.value.start as usize] == byte)
    }

    /// Its items or its members.
    pub(crate) fn children(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = self.nodes.get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let nodes = rest.split_off(..rest.first()?.size as usize)?;
            Some(Self { nodes, ..self })
        })
    }

    /// Its items if it is an array, and else itself.
    pub(crate) fn each(self) -> impl Iterator<Item = Self> + Clone {
        let alone = Some(self).filter(|value| value.exists() && !value.is_array());
        self.children().take_while(move |_| alone.is_none()).chain(alone)
    }

    pub(crate) fn is_object(self) -> bool {
        self.begins_with(b'{')
    }

    pub(crate) fn is_array(self) -> bool {
        self.begins_with(b'[')
    }

    /// How it is spelled between its quotes, if it is a string.
    pub(crate) fn spelling(self) -> Option<&'a str> {
        self.raw().strip_prefix('"')?.strip_suffix('"')
    }

    /// The same, unless that is nothing.
    pub(crate) fn filled(self) -> Option<&'a str> {
        self.spelling().filter(|spelling| !spelling.is_empty())
    }

    /// Its text. Empty unless it is a string.
    pub(crate) fn text(self) -> Cow<'a, str> {
        decoded(self.spelling().unwrap_or_default())
    }

    /// The text of its member `type`.
    pub(crate) fn kind(self) -> Cow<'a, str> {
        self.get("type").text()
    }

    pub(crate) fn count(self) -> Option<u64> {
        self.raw().parse().ok()
    }

    /// The count in its member `key`, or zero.
    pub(crate) fn count_of(self, key: &str) -> u64 {
        self.get(key).count().unwrap_or(0)
    }

    pub(crate) fn flag(self) -> Option<bool> {
        self.raw().parse().ok()
    }
}

impl Json for Value<'_> {
    fn write(self, out: &mut BytesMut) {
        out.extend_from_slice(self.raw().as_bytes());
    }

    fn is_absent(&self) -> bool {
        !self.exists()
    }
}

fn decoded(spelling: &str) -> Cow<'_, str> {
    let text = memchr::memchr(b'\\', spelling.as_bytes()).and_then(|_| unescape(spelling));
    text.map_or(spelling.into(), Cow::Owned)
}
