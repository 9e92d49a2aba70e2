//! Where secrets come from, and where copies of the ledger go.

use std::{fmt, path::PathBuf};

use serde::de::{self, MapAccess, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer};

use super::{Command, Named, Text, Wait};
use crate::config::Sent;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { command = [\"program\"] }")]
pub(in crate::config) struct FromCommand {
    pub(in crate::config) command: Command,
}

pub(in crate::config) enum Credential {
    Name(String),
    Token(Token),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct Token {
    pub(in crate::config) command: Command,
    pub(in crate::config) refresh: Option<Wait>,
}

// An untagged enum would lose the line of a fault inside the table.
impl<'de> Deserialize<'de> for Credential {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> de::Visitor<'de> for Either {
            type Value = Credential;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name in the vault, or { command = [...] }")
            }

            fn visit_str<E>(self, name: &str) -> Result<Credential, E> {
                Ok(Credential::Name(name.into()))
            }

            fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<Credential, M::Error> {
                Token::deserialize(MapAccessDeserializer::new(table)).map(Credential::Token)
            }
        }

        from.deserialize_any(Either)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::config) struct Ledger {
    pub(in crate::config) copies: Named<LedgerCopy>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::config) struct LedgerCopy {
    pub(in crate::config) send: Sent,
    pub(in crate::config) command: Option<Command>,
    pub(in crate::config) url: Option<Text>,
    pub(in crate::config) credential: Option<Text>,
    pub(in crate::config) ca_file: Option<PathBuf>,
    pub(in crate::config) every: Option<Wait>,
}
