use std::io::{Write, stdout};

use clap::Subcommand;
use comfy_table::{Table, presets};
use doorman::ports::{ClientKey, KeyId, ModuleId, Name};
use doorman::{Admin, Rights};
use jiff::Timestamp;
use serde::Serialize;

use crate::report;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a client key and print it, this once
    Create {
        /// A module that it may call as; repeat for several
        #[arg(long = "module", value_name = "M", required = true)]
        modules: Vec<ModuleId>,
        /// A workflow that it may declare; a key with none never reaches an external model
        #[arg(long = "workflow", value_name = "W")]
        workflows: Vec<Name>,
        /// A label for people
        #[arg(long)]
        name: Option<String>,
        /// The end user of calls that name none
        #[arg(long)]
        user: Option<String>,
    },
    /// List the client keys
    List {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Revoke a client key for good
    Revoke {
        /// Its id, as `key list` shows it
        id: String,
    },
}

impl Command {
    pub(crate) async fn run(self, admin: &Admin) -> anyhow::Result<()> {
        match self {
            Self::Create { modules, workflows, name, user } => {
                let (text, key, reached) =
                    admin.create_key(Rights { name, modules, workflows, user }).await?;
                writeln!(stdout(), "{text}")?;
                eprintln!("Created {}. The key cannot be shown again.", key.id);
                report(reached);
            }
            Self::List { json } => {
                let rows: Vec<Row> = admin.keys().await?.into_iter().map(Row::from).collect();
                writeln!(
                    stdout(),
                    "{}",
                    if json { serde_json::to_string_pretty(&rows)? } else { table(&rows) }
                )?;
            }
            Self::Revoke { id } => match admin.revoke_key(&id).await? {
                Some(reached) => {
                    writeln!(stdout(), "revoked {id}")?;
                    report(reached);
                }
                None => writeln!(stdout(), "{id} was revoked already")?,
            },
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Row {
    id: KeyId,
    name: Option<String>,
    modules: Vec<ModuleId>,
    workflows: Vec<Name>,
    user: Option<String>,
    created_at: Timestamp,
    revoked_at: Option<Timestamp>,
}

impl From<ClientKey> for Row {
    fn from(
        ClientKey { id, name, modules, workflows, user, created_at, revoked_at, hash: _ }: ClientKey,
    ) -> Self {
        Self { id, name, modules, workflows, user, created_at, revoked_at }
    }
}

fn table(rows: &[Row]) -> String {
    let day = |moment: Timestamp| doorman::ports::utc_day(moment).to_string();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header([
        "ID",
        "NAME",
        "MODULES",
        "WORKFLOWS",
        "USER",
        "CREATED",
        "REVOKED",
    ]);
    table.add_rows(rows.iter().map(|row| {
        [
            row.id.to_string(),
            row.name.clone().unwrap_or_default(),
            row.modules.iter().map(ModuleId::as_str).collect::<Vec<_>>().join(", "),
            row.workflows.iter().map(Name::as_str).collect::<Vec<_>>().join(", "),
            row.user.clone().unwrap_or_default(),
            day(row.created_at),
            row.revoked_at.map(day).unwrap_or_default(),
        ]
    }));
    table.trim_fmt()
}
