use std::{borrow::Borrow, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use uuid::Uuid;

// Short names are kept inline: with many keys, each pointer followed is a cache miss.
macro_rules! shared_text {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(SmolStr);

        impl $name {
            /// The text itself.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

shared_text! {
    /// A name that the operator chose: an upstream, deployment, model, workflow or credential.
    Name
}

shared_text! {
    /// The public id of a client key. It opens nothing.
    KeyId
}

shared_text! {
    /// The tenant that a call belongs to.
    ModuleId
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<&str> for KeyId {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

/// Text that cannot be a [`ModuleId`].
#[derive(Debug, thiserror::Error)]
#[error("a module id is 1 to 64 characters of a-z, 0-9, - and _")]
pub struct InvalidModuleId;

impl FromStr for ModuleId {
    type Err = InvalidModuleId;

    fn from_str(text: &str) -> Result<Self, InvalidModuleId> {
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        let valid = (1..=64).contains(&text.len()) && text.bytes().all(allowed);
        valid.then(|| Self(text.into())).ok_or(InvalidModuleId)
    }
}

/// Ties a reply to its ledger entries. Always Doorman's own, never the caller's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub(crate) Uuid);

impl RequestId {
    /// A new id, which says nothing about other callers' traffic.
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }

    /// In the usual form, with hyphens.
    pub fn spelled(&self) -> [u8; 36] {
        let mut text = [0; _];
        self.0.hyphenated().encode_lower(&mut text);
        text
    }

    /// Its 128 bits.
    pub fn as_bytes(&self) -> &[u8; 16] {
        self.0.as_bytes()
    }
}

impl FromStr for RequestId {
    type Err = uuid::Error;

    fn from_str(text: &str) -> Result<Self, uuid::Error> {
        text.parse().map(Self)
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
