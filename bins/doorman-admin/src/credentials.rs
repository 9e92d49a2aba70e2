use clap::Subcommand;
use doorman::{Admin, CredentialState};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{listing::print_rows, report_unless_idle};

const COLUMNS: [&str; 8] = [
    "name",
    "state",
    "version",
    "fingerprint",
    "age_days",
    "created_at",
    "last_used_at",
    "rollback_version",
];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the credentials, without their secrets
    List {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Destroy a credential's secrets, so that no more calls carry them
    Revoke {
        /// Its name, as `credential list` shows it
        name: String,
    },
}

impl Command {
    pub(crate) async fn run(self, admin: &Admin) -> anyhow::Result<()> {
        match self {
            Self::List { json } => print_rows(
                &admin.credentials().await?.iter().map(row).collect::<Vec<_>>(),
                &COLUMNS,
                json,
            )?,
            Self::Revoke { name } => {
                let reached = admin.revoke_credential(&name).await?;
                report_unless_idle(
                    reached,
                    &format!("revoked {name}"),
                    &format!("{name} was revoked already"),
                )?;
            }
        }
        Ok(())
    }
}

fn row(credential: &CredentialState) -> Value {
    let mut row = json!(credential);
    row["age_days"] =
        json!(Timestamp::now().duration_since(credential.created_at).as_hours().max(0) / 24);
    row
}
