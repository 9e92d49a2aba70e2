use std::io::{Write, stdout};

use clap::{Args, Subcommand};
use doorman::Admin;
use doorman::ports::{KeyId, ModuleId, Name, Override, Pattern, Pause, RequestId, Usd};
use serde_json::json;

use crate::listing::print_rows;
use crate::values::Moment;
use crate::{report, report_unless_idle};

#[derive(Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Scope {
    /// Every call to an external model
    #[arg(long)]
    external: bool,
    /// Every call of this module, or of a template's modules
    #[arg(long, value_name = "M")]
    module: Option<Pattern>,
}

impl Scope {
    pub(crate) async fn pause(self, admin: &Admin) -> anyhow::Result<()> {
        let reached = admin.pause(self.module.map_or(Pause::External, Pause::Module)).await?;
        Ok(report_unless_idle(reached, "paused", "it was paused already")?)
    }

    pub(crate) async fn resume(self, admin: &Admin) -> anyhow::Result<()> {
        let reached = admin.resume(self.module.map_or(Pause::External, Pause::Module)).await?;
        report_unless_idle(reached, "resumed", "it was not paused")?;
        for pause in admin.pauses().await? {
            eprintln!("Still paused: {pause}.");
        }
        Ok(())
    }
}

#[derive(Subcommand)]
pub(crate) enum OverrideCommand {
    /// Give a module fast capacity for a while, whatever its usual rules, and print the override's id
    Grant {
        /// Whose it is
        #[arg(long, value_name = "M")]
        module: ModuleId,
        /// For this workflow only
        #[arg(long, value_name = "W")]
        workflow: Option<Name>,
        /// For this key only
        #[arg(long, value_name = "ID")]
        key: Option<KeyId>,
        /// Why it is needed; this goes into the ledger
        #[arg(long)]
        reason: String,
        /// Who asked for it [default: you]
        #[arg(long, value_name = "WHO")]
        requester: Option<String>,
        /// Who agreed; someone other than the requester
        #[arg(long, value_name = "WHO")]
        approver: String,
        /// The most that it pays for in all
        #[arg(long, value_name = "USD")]
        budget: Usd,
        /// When it ends by itself: 2h, 2027-03-01 or 2027-03-01T09:00:00Z
        #[arg(long, value_name = "WHEN")]
        expires: Moment,
    },
    /// List the overrides, ended ones too
    List {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// End an override early
    Revoke {
        /// Its id, as `override list` shows it
        id: String,
    },
}

impl OverrideCommand {
    /// `person` is who runs the command.
    pub(crate) async fn run(self, admin: &Admin, person: String) -> anyhow::Result<()> {
        match self {
            Self::Grant {
                module,
                workflow,
                key,
                reason,
                requester,
                approver,
                budget,
                expires: Moment(expires_at),
            } => {
                let id =
                    Name::from(&*format!("override_{}", &RequestId::random().to_string()[24..]));
                let requester = requester.unwrap_or(person);
                let grant = Override {
                    id: id.clone(),
                    module,
                    workflow,
                    key,
                    reason,
                    requester,
                    approver,
                    budget_usd: budget,
                    expires_at,
                };
                let reached = admin.grant_override(grant).await?;
                writeln!(stdout(), "{id}")?;
                report(reached);
            }
            Self::List { json } => {
                let row = |(grant, is_in_force): (Override, bool)| {
                    let mut row = json!(grant);
                    row["in_force"] = is_in_force.into();
                    row
                };
                let rows: Vec<_> = admin.overrides().await?.into_iter().map(row).collect();
                let columns = [
                    "id",
                    "in_force",
                    "module",
                    "workflow",
                    "key",
                    "budget_usd",
                    "expires_at",
                    "requester",
                    "approver",
                    "reason",
                ];
                print_rows(&rows, &columns, json)?;
            }
            Self::Revoke { id } => {
                let reached = admin.revoke_override(&id).await?;
                report_unless_idle(
                    reached,
                    &format!("revoked {id}"),
                    &format!("{id} had ended already"),
                )?;
            }
        }
        Ok(())
    }
}
