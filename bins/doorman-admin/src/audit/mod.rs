//! `doorman-admin audit`. What only reads the ledger needs no configuration and no key.

mod query;
mod selection;
mod verify;

use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use doorman::{Admin, Home, ports::utc_day};
use doorman_audit_ledger::{Days, Latest, Trust};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use crate::{report, values, with_admin};
use selection::Selection;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check every entry and checkpoint, or an export
    Verify(verify::Verify),
    /// Print a checkpoint of all that has happened, to keep elsewhere for `verify --against`
    Checkpoint,
    /// Print the public key that verifies the ledger
    Key,
    /// Find calls or other entries
    Query(query::Query),
    /// Print the last entries, and then each new one, as JSON lines
    Tail(query::Tail),
    /// Print one module's, end user's or record's entries, with a proof that the ledger holds them
    Export {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        place: Place,
    },
    /// Compress old days with gzip, where they are
    Compress(Old),
    /// Move old days to another folder, on the record
    Archive {
        #[command(flatten)]
        old: Old,
        /// The folder to move them to
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
    },
    /// Build the index that speeds up queries anew
    Reindex,
}

#[derive(Args)]
pub(crate) struct Old {
    /// The first day to leave alone: 2027-03-01, or 90d for so many days ago
    #[arg(long, value_name = "DAY", value_parser = values::past)]
    before: Timestamp,
}

#[derive(Args)]
pub(crate) struct Place {
    /// The ledger's folder [default: this deployment's]
    #[arg(long, value_name = "DIR")]
    ledger: Option<PathBuf>,
    /// A folder that old days were moved to; repeat for several
    #[arg(long, value_name = "DIR")]
    archive: Vec<PathBuf>,
}

impl Place {
    fn folder(&self, home: &Home) -> anyhow::Result<PathBuf> {
        Ok(self.ledger.clone().map_or_else(|| home.ledger_dir(), Ok)?)
    }

    fn days(&self, home: &Home) -> anyhow::Result<Days> {
        for folder in self.ledger.iter().chain(&self.archive) {
            let hint = if folder.join("audit").is_dir() {
                "; a data folder has them under audit/"
            } else {
                ""
            };
            ensure!(
                Days::in_folder(folder)?.bytes() > 0,
                "{} holds no day of a ledger{hint}",
                folder.display()
            );
        }
        let days = Days::in_folder(&self.folder(home)?)?;
        Ok(self.archive.iter().try_fold(days, |days, archive| days.and_folder(archive))?)
    }

    /// For a search, whose silence must not be taken for more than it is.
    fn days_to_search(&self, home: &Home) -> anyhow::Result<Days> {
        let days = self.days(home)?;
        if let absent @ 1.. = days.entries_elsewhere()? {
            eprintln!(
                "{absent} older entries are not here, and are not searched; --archive adds their folder."
            );
        }
        Ok(days)
    }
}

impl Command {
    pub(crate) async fn run(self, home: Home) -> anyhow::Result<()> {
        let result = match self {
            Self::Verify(verify) => return verify.run(&home).await,
            Self::Query(query) => return query.run(&home).await,
            Self::Tail(tail) => return tail.run(&home).await,
            Self::Export { selection, place } => return export(&home, selection, &place).await,
            Self::Checkpoint => checkpoint(&home.ledger_dir()?).await?.line.trim_end().to_owned(),
            Self::Key => {
                let key = with_admin(home, Admin::ledger_keys).await?.pop();
                key.context("the store has no signing key yet; run `doorman-admin init`")?
                    .to_string()
            }
            Self::Compress(Old { before }) => {
                match with_admin(home, async |admin| admin.compress_ledger(utc_day(before)).await)
                    .await?
                {
                    Some((first, last, reached)) => {
                        report(reached);
                        format!("compressed {first} to {last}")
                    }
                    None => "no day is to be compressed".into(),
                }
            }
            Self::Archive { old: Old { before }, to } => {
                match with_admin(home, async |admin| {
                    admin.archive_ledger(utc_day(before), &to).await
                })
                .await?
                {
                    Some((first, last)) => format!("moved {first} to {last} into {}", to.display()),
                    None => "no day is to be moved".into(),
                }
            }
            Self::Reindex => {
                with_admin(home, async |admin| admin.reindex_ledger()).await?;
                "the index is rebuilt".into()
            }
        };
        Ok(writeln!(stdout(), "{result}")?)
    }
}

async fn checkpoint(folder: &std::path::Path) -> anyhow::Result<Latest> {
    let (latest, is_complete) = Admin::checkpoint(folder).await?;
    if !is_complete {
        let size = latest.signed.checkpoint.size;
        eprintln!("The entries after {size} are not signed yet, and so are left out.");
    }
    Ok(latest)
}

async fn export(home: &Home, selection: Selection, place: &Place) -> anyhow::Result<()> {
    ensure!(
        selection.names_someone(),
        "say whose entries to export, with --module, --user, --record, --key or --request"
    );
    let filter = selection.filter(home, &place.days(home)?).await?;
    let latest = checkpoint(&place.folder(home)?).await?;
    let (days, mut out) = (place.days_to_search(home)?, BufWriter::new(stdout().lock()));
    let bar = progress_bar(&days);
    let exported =
        days.export((&filter, latest), &Trust::default(), |done| bar.set_position(done), &mut out);
    bar.finish_and_clear();
    let entries = exported?.entries;
    out.flush()?;
    eprintln!(
        "Exported {entries} entries. `doorman-admin audit verify --export FILE` checks them."
    );
    Ok(())
}

/// It shows only on a terminal.
fn progress_bar(days: &Days) -> ProgressBar {
    let style = ProgressStyle::with_template(
        "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
    );
    ProgressBar::new(days.bytes()).with_style(style.expect("the template is valid"))
}
