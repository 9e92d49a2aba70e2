//! Many modules and keys for one Doorman.

use std::fmt::Write;
use std::{fs, path::Path, process::Command};

use anyhow::Result;

use crate::process::Run;

const MODULES: usize = 10_000;
const KEYS: usize = 100_000;

/// `key create` syncs each key, so these go into the store directly, as copies of the first.
const INSERT: &str = "
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as store:
    store.executemany(
        '''INSERT INTO client_keys (id, hash, modules, workflows, limits, created_at)
           SELECT ?, ?, ?, workflows, limits, created_at FROM client_keys WHERE rowid = 1''',
        ((key, bytes.fromhex(hash), modules) for key, hash, modules in map(str.split, open(sys.argv[2]))),
    )
";

pub(super) fn modules() -> String {
    (0..MODULES)
        .map(|module| format!("[modules.m{module}]\nmonthly_budget_usd = 1000000\n"))
        .collect()
}

/// Adds the keys to `store`, and gives them in random order.
pub(super) fn keys(python: &Path, store: &Path) -> Result<Vec<String>> {
    let mut keys: Vec<_> = (0..KEYS).map(|key| format!("dmk_{key:064x}")).collect();
    let mut rows = String::new();
    for (index, key) in keys.iter().enumerate() {
        writeln!(
            rows,
            "key_{index:012x} {} [\"m{}\"]",
            blake3::hash(key.as_bytes()),
            index % MODULES
        )?;
    }
    let listing = store.with_extension("keys");
    fs::write(&listing, rows)?;
    Command::new(python).args(["-c", INSERT]).arg(store).arg(listing).run()?;
    fastrand::Rng::with_seed(1).shuffle(&mut keys);
    Ok(keys)
}
