use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{InvalidModuleId, ModuleId, Name};

/// A name in which one `*` may stand for any text.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pattern(Name);

impl Pattern {
    /// Nothing if `text` has more than one `*`.
    pub fn new(text: &str) -> Option<Self> {
        (text.matches('*').count() <= 1).then(|| Self(text.into()))
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether it matches just itself.
    pub fn is_exact(&self) -> bool {
        !self.as_str().contains('*')
    }

    /// Whether it matches `name`.
    pub fn matches(&self, name: &str) -> bool {
        match self.as_str().split_once('*') {
            Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => self.as_str() == name,
        }
    }

    /// The entry whose pattern matches `name` and says the most.
    pub fn best<'a, T>(entries: &'a [(Self, T)], name: &str) -> Option<&'a T> {
        let matching = entries.iter().filter(|(pattern, _)| pattern.matches(name));
        matching.max_by_key(|(pattern, _)| pattern.as_str().len()).map(|(_, entry)| entry)
    }
}

/// Reads a module id, or a template such as `saas-*`.
impl FromStr for Pattern {
    type Err = InvalidModuleId;

    fn from_str(text: &str) -> Result<Self, InvalidModuleId> {
        text.replace('*', "x").parse::<ModuleId>()?;
        Self::new(text).ok_or(InvalidModuleId)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
