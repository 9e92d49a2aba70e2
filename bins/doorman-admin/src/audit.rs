use std::io::{Write, stdout};

use clap::Subcommand;
use doorman::Home;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check every entry's hash and its place in the chain
    Verify,
}

impl Command {
    pub(crate) fn run(self, home: &Home) -> anyhow::Result<()> {
        let Self::Verify = self;
        let folder = home.ledger_dir()?;
        let verified = doorman_audit_ledger::verify(&folder)?;
        match verified.entries {
            0 => writeln!(stdout(), "ok: {} has no entries", folder.display())?,
            entries => writeln!(
                stdout(),
                "ok: {entries} entries; the last hash is {}",
                verified.last_hash
            )?,
        }
        Ok(())
    }
}
