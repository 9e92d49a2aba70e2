//! What changed between two configurations, told without their values.

use std::collections::BTreeMap;

use doorman_core::ledger::{SectionChange, SectionEdit};
use toml::{Table, Value};

const GROUPS: [&str; 7] =
    ["prices", "webhooks", "upstreams", "deployments", "models", "workflows", "modules"];
const READ_ONLY_AT_START: [&str; 7] =
    ["listen", "tls", "node", "data_dir", "limits", "ledger", "jobs"];

/// A digest of each section's settings, blind to comments, order and layout.
#[derive(Debug, Clone)]
pub(crate) struct Sections(pub(crate) BTreeMap<String, String>);

impl Sections {
    pub(super) fn of(file: Table) -> Self {
        let digest =
            |value: &Value| blake3::hash(value.to_string().as_bytes()).to_hex()[..16].to_owned();
        let mut digests = BTreeMap::new();
        for (key, value) in file {
            match value.as_table().filter(|_| GROUPS.contains(&key.as_str())) {
                Some(group) => digests
                    .extend(group.iter().map(|(name, one)| (format!("{key}.{name}"), digest(one)))),
                None => _ = digests.insert(key, digest(&value)),
            }
        }
        Self(digests)
    }

    pub(crate) fn changes_since(&self, earlier: &Self) -> Vec<SectionChange> {
        let change = |section: &String, edit, digest| SectionChange {
            section: section.clone(),
            edit,
            digest,
        };
        let present = self.0.iter().filter_map(|(section, digest)| match earlier.0.get(section) {
            Some(same) if same == digest => None,
            Some(_) => Some(change(section, SectionEdit::Changed, Some(digest.clone()))),
            None => Some(change(section, SectionEdit::Added, Some(digest.clone()))),
        });
        let gone = earlier.0.keys().filter(|section| !self.0.contains_key(*section));
        present.chain(gone.map(|section| change(section, SectionEdit::Removed, None))).collect()
    }

    /// The settings that differ from those at the start, and that only a restart puts in force.
    pub(crate) fn needing_restart(&self, at_start: &Self) -> Vec<String> {
        let differs = |section: &&str| self.0.get(*section) != at_start.0.get(*section);
        READ_ONLY_AT_START.into_iter().filter(differs).map(Into::into).collect()
    }
}
