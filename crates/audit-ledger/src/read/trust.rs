use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use doorman_core::ledger::{Hash, LedgerKey, PublicKey};
use serde_json::Value;

use crate::error::{Damage, LedgerError, at};
use crate::format::signing::{Signed, includes};

/// What a verifier knows from elsewhere.
#[derive(Debug, Default, Clone)]
pub struct Trust {
    /// A key that must be among the ledger's own. Without one, any ledger that agrees with itself passes.
    pub key: Option<PublicKey>,
    /// The sizes and roots of checkpoints that were kept out of the operator's reach.
    pub anchors: Vec<(u64, Hash)>,
}

impl Trust {
    /// Adds the checkpoints in a file of JSON objects. Other entries are passed over, so a copy of
    /// the ledger will do.
    pub fn add_anchors(&mut self, path: &Path) -> Result<(), LedgerError> {
        let refused = |why: String| LedgerError::Refused(format!("{}: {why}", path.display()));
        let mut file = BufReader::new(File::open(path).map_err(at(path))?);
        if file.fill_buf().map_err(at(path))?.starts_with("\u{feff}".as_bytes()) {
            file.consume(3);
        }
        let known = self.anchors.len();
        for value in serde_json::Deserializer::from_reader(file).into_iter::<Value>() {
            let not_json = |error| {
                refused(format!(
                    "it is not JSON in UTF-8 ({error}); if a delivery was cut short there, remove that line"
                ))
            };
            let entries = match value.map_err(not_json)? {
                Value::Array(entries) => entries,
                entry => vec![entry],
            };
            for entry in entries.into_iter().filter(|entry| entry["entry_type"] == "checkpoint") {
                let signed = serde_json::from_value(entry).map_err(|_| Damage::Unreadable);
                let signed = signed
                    .and_then(Signed::checked)
                    .map_err(|why| refused(format!("{why}; keep it as it was printed")))?;
                self.anchors.push((signed.checkpoint.size, signed.checkpoint.root));
            }
        }
        match self.anchors.len() > known {
            true => Ok(()),
            false => Err(refused("it holds no checkpoint; `audit checkpoint` prints one".into())),
        }
    }

    pub(super) fn check_key(&self, keys: &[LedgerKey]) -> Result<(), LedgerError> {
        match (self.key, keys.last()) {
            (Some(trusted), Some(last)) if !includes(keys, &trusted) => {
                Err(LedgerError::OtherKey { trusted, found: last.public_key })
            }
            _ => Ok(()),
        }
    }
}
