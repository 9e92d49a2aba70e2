use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Format, ModuleId, Name, Refusal};

/// Replaces secrets and personal data before they leave.
pub trait Sanitizer: Send + Sync {
    /// Scrubs a request, or refuses one that cannot be scanned.
    fn scrub(
        &self,
        request: Draft<'_>,
        module: &ModuleId,
        leeway: &Leeway,
    ) -> Result<Scrub, Refusal>;

    /// What the ledger keeps in place of an end user or record id that holds personal data.
    fn conceal(&self, id: &str) -> Option<String>;
}

/// A request as its upstream would get it, but for scrubbing.
#[derive(Debug, Clone, Copy)]
pub struct Draft<'a> {
    /// Its body.
    pub json: &'a [u8],
    /// The shape of that.
    pub format: Format,
    /// What it carries on from earlier calls.
    pub carried: &'a Carried,
}

impl<'a> Draft<'a> {
    /// One that follows no earlier call.
    pub fn new(format: Format, json: &'a [u8]) -> Self {
        static NOTHING: Carried = Carried { issued: BTreeSet::new(), earlier: None };
        Self { json, format, carried: &NOTHING }
    }
}

/// What a request carries on from earlier calls.
#[derive(Debug, Default, Clone)]
pub struct Carried {
    /// JSON values that this upstream itself issued to this module. They go back unchanged.
    pub issued: BTreeSet<Vec<u8>>,
    /// What [`Originals::export`] gave in the turn before, if the provider holds the conversation.
    pub earlier: Option<Vec<u8>>,
}

/// What a workflow may send as it is.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Leeway {
    /// Kinds of personal data.
    pub keep: Vec<Name>,
    /// Kinds of content that would be refused.
    pub allow_unscanned: Vec<Unscannable>,
}

impl Leeway {
    /// Nothing goes as it is.
    pub const NONE: &Self = &Self { keep: Vec::new(), allow_unscanned: Vec::new() };
}

/// Content that does not leave unless its workflow allows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unscannable {
    /// A picture.
    Image,
    /// A recording.
    Audio,
    /// A document, a video, or a part of a type that Doorman does not know.
    File,
    /// Text given as token ids.
    Tokens,
    /// Many structured personal records. Where allowed, they are still scrubbed.
    Bulk,
}

/// A scrubbed request.
#[derive(Default)]
pub struct Scrub {
    /// Its JSON, unless nothing changed.
    pub body: Option<Vec<u8>>,
    /// What was replaced, if anything.
    pub originals: Option<Arc<dyn Originals>>,
    /// What the ledger says of it.
    pub tally: Tally,
}

/// What the sanitizer did to one request, told without the values.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// How many replacements of each kind it made.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sanitized_counts: BTreeMap<Name, u64>,
    /// What it let through because the workflow allows it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unscanned: BTreeSet<Unscannable>,
}

/// The values behind one request's placeholders.
pub trait Originals: Send + Sync {
    /// For one text of the answer. `is_json` if that text must be valid JSON, as tool arguments must.
    fn restorer(self: Arc<Self>, is_json: bool) -> Box<dyn Restorer>;

    /// All of them in clear, to be sealed and kept for the conversation's next turn.
    fn export(&self) -> Vec<u8>;
}

/// Puts originals back into one text, which may come in pieces.
pub trait Restorer: Send {
    /// Gives what can be let through after `piece`: all but what may be the start of a placeholder.
    fn push(&mut self, piece: &str, is_last: bool) -> String;
}
