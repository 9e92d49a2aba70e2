use std::io::{Write, stdout};
use std::{fs, path::PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use doorman::ports::ledger::PublicKey;
use doorman::{Admin, Home};
use doorman_audit_ledger::{Exported, Trust, Verified, verify_export};

use super::{Place, progress_bar};
use crate::with_admin;

#[derive(Args)]
pub(crate) struct Verify {
    /// Checkpoints that were kept elsewhere, which the ledger must still agree with; repeat for several
    #[arg(long, value_name = "FILE")]
    against: Vec<PathBuf>,
    /// The public key that must have signed, or a file that holds it [default: this deployment's, if it is here]
    #[arg(long, value_name = "KEY")]
    key: Option<String>,
    /// Check this output of `audit export` instead of a ledger
    #[arg(long, value_name = "FILE", conflicts_with_all = ["against", "ledger", "archive"])]
    export: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
}

impl Verify {
    pub(super) async fn run(self, home: &Home) -> anyhow::Result<()> {
        // An auditor's machine has no store.
        let look = async |admin: &Admin| {
            anyhow::Ok((admin.ledger_keys().await?, admin.has_recorded().await?))
        };
        let own = if self.key.is_none() { with_admin(home.clone(), look).await.ok() } else { None };
        let (own_keys, has_recorded) = own.unwrap_or_default();
        let key = self.key.as_deref().map(read_key).transpose()?.or(own_keys.first().copied());
        let mut trust = Trust { key, ..Trust::default() };
        self.against.iter().try_for_each(|file| trust.add_anchors(file))?;

        let (mut lines, signer) = match &self.export {
            Some(file) => {
                let Exported { entries, signed } = verify_export(file, &trust)?;
                let (size, time) = (signed.checkpoint.size, signed.timestamp.escape_debug());
                let verdict = format!(
                    "ok: these {entries} entries are among the {size} that were signed at {time}"
                );
                (vec![verdict], Some(signed.checkpoint.public_key))
            }
            None => {
                let days = self.place.days(home)?;
                let must_have_entries = has_recorded || self.key.is_some();
                ensure!(
                    days.bytes() > 0 || !must_have_entries,
                    "{} has no entries, so it was emptied or is the wrong folder",
                    self.place.folder(home)?.display()
                );
                let bar = progress_bar(&days);
                let verified = days.verify(&trust, |done| bar.set_position(done));
                bar.finish_and_clear();
                let verified = verified?;
                (describe(&verified, &trust), verified.keys.last().map(|key| key.public_key))
            }
        };
        if let Some((signer, newest)) =
            signer.zip(own_keys.last()).filter(|(signer, newest)| signer != *newest)
        {
            ensure!(
                own_keys.contains(&signer),
                "it was last signed by the key {signer}, which this store has never held"
            );
            // An export or an archive is never signed again.
            let is_live = self.export.is_none() && self.place.ledger.is_none();
            lines.extend(is_live.then(|| {
                format!("warning: it was last signed by a retired key, and not yet by {newest}")
            }));
        }
        lines.extend(signer.map(|signer| match key {
            Some(_) => format!("key: {signer}"),
            None => {
                format!("key: {signer}, on its own word; --key holds it to the one that you trust")
            }
        }));
        Ok(writeln!(stdout(), "{}", lines.join("\n"))?)
    }
}

fn describe(found: &Verified, trust: &Trust) -> Vec<String> {
    let Verified {
        entries, moved, signed, unsigned, anchored, unanchored, losses, is_torn, ..
    } = *found;
    let anchors = match trust.anchors.is_empty() {
        true => format!(
            "anchored: none, so {unanchored} not yet anchored; only --against shows a cut end or a rewrite by the key's holder"
        ),
        false => format!("anchored: the first {anchored}; {unanchored} not yet anchored"),
    };
    let lines = [
        (true, format!("ok: {entries} entries")),
        (
            moved > 0,
            format!(
                "moved: the first {moved} are elsewhere, on the record, and were not read; --archive adds their folder"
            ),
        ),
        (entries > 0, format!("signed: the first {signed}; {unsigned} not yet signed")),
        (unsigned > 0, "warning: nothing vouches for unsigned entries; a running server signs them within seconds".into()),
        (entries > 0, anchors),
        (
            losses > 0,
            format!(
                "warning: {losses} of its starts found that synced entries were gone; see `audit query --type recovery`"
            ),
        ),
        (
            is_torn,
            "warning: it ends in part of a line, which is being written or was cut by a crash"
                .into(),
        ),
    ];
    lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect()
}

fn read_key(given: &str) -> anyhow::Result<PublicKey> {
    let from_file =
        || fs::read_to_string(given).ok()?.trim_start_matches('\u{feff}').trim().parse().ok();
    let key = given.trim().parse().ok().or_else(from_file);
    key.context(
        "--key takes the 64 hex digits that `audit key` prints, or a file in UTF-8 that holds them",
    )
}
