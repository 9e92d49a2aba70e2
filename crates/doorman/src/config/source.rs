//! The text of the file, and faults that point into it.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use doorman_core::{Name, Program};
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::names::{check_credential_name, is_plain_name, nearest, not_among};

/// A fault in the configuration. It never shows the line itself, which may hold a pasted secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigError {
    /// The file.
    pub path: PathBuf,
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

impl Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}: {}", self.path.display(), self.line, self.message)
    }
}

impl std::error::Error for ConfigError {}

pub(super) struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl<'a> Source<'a> {
    pub(super) fn new(path: &'a Path, bytes: &'a [u8]) -> Result<Self, ConfigError> {
        let text = str::from_utf8(bytes).map_err(|error| {
            fault(path, &bytes[..error.valid_up_to()], "the file must be saved as UTF-8")
        })?;
        Ok(Self { path, text })
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(self.text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            fault(
                self.path,
                &self.text.as_bytes()[..at],
                with_suggestion(&without_value(error.message())),
            )
        })
    }

    pub(super) fn fault<T>(&self, at: &Spanned<T>, message: impl Display) -> ConfigError {
        fault(self.path, &self.text.as_bytes()[..at.span().start], message)
    }

    pub(super) fn name(&self, name: &Spanned<String>) -> Result<Name, ConfigError> {
        let message = "a name is 1 to 128 characters of ASCII, with no space, quote or comma";
        is_plain_name(name.get_ref())
            .then(|| name.get_ref().as_str().into())
            .ok_or_else(|| self.fault(name, message))
    }

    /// What `name` refers to, among the `known` things of its `kind`.
    pub(super) fn find<T: Clone>(
        &self,
        kind: &str,
        name: &Spanned<String>,
        known: &BTreeMap<&str, T>,
    ) -> Result<T, ConfigError> {
        let dangling = || self.fault(name, not_among(kind, name.get_ref(), known.keys().copied()));
        known.get(name.get_ref().as_str()).cloned().ok_or_else(dangling)
    }

    /// A program and its arguments, to run in the file's folder.
    pub(super) fn program(&self, written: &Spanned<Vec<String>>) -> Result<Program, ConfigError> {
        let form = "a command is a list of a program and its arguments";
        let (path, arguments) =
            written.get_ref().split_first().ok_or_else(|| self.fault(written, form))?;
        Ok(Program {
            path: if path.contains('/') { self.path(Path::new(path)) } else { path.into() },
            arguments: arguments.to_vec(),
            folder: self.folder().to_owned(),
        })
    }

    /// The vault's name for a credential.
    pub(super) fn credential<T>(&self, at: &Spanned<T>, name: &str) -> Result<Name, ConfigError> {
        check_credential_name(name).map(|()| name.into()).map_err(|fault| self.fault(at, fault))
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }

    /// A path as the file means it: from its own folder, or with `~/` from the user's.
    pub(super) fn path(&self, written: &Path) -> PathBuf {
        match (written.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.folder().join(written),
        }
    }
}

fn fault(path: &Path, before: &[u8], message: impl Display) -> ConfigError {
    let line = 1 + before.iter().filter(|byte| **byte == b'\n').count();
    ConfigError { path: path.to_owned(), line, message: message.to_string() }
}

/// Serde's message for an unknown name lists the known ones, each in backticks.
fn with_suggestion(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    let unknown = names.next().filter(|_| message.starts_with("unknown "));
    let message = message.replacen("unknown field", "unknown key", 1).replacen(
        "unknown variant",
        "unknown value",
        1,
    );
    match unknown.and_then(|unknown| nearest(unknown, names)) {
        Some(known) => format!("{message}; the nearest is `{known}`"),
        None => message,
    }
}

/// Serde quotes a string that stands where something else belongs, and it may be a secret.
fn without_value(message: &str) -> String {
    let quoted = message
        .split_once("string \"")
        .and_then(|(before, rest)| Some((before, rest.rsplit_once("\", expected")?.1)));
    quoted.map_or_else(
        || message.to_owned(),
        |(before, after)| format!("{before}a string, expected{after}"),
    )
}
