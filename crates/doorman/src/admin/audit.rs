//! The work on the ledger that needs the store or the master key.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{sync::Arc, time::Duration};

use doorman_audit_ledger::{Days, Feed, FileLedger, Filter, Latest, OldDays, has_writer};
use doorman_core::ledger::{Change, Ledger};
use doorman_core::{Mutation, Sanitizer, Store, SystemClock};
use doorman_sanitizer::{Airlock, Detector, Rules, hashed_id};
use jiff::civil::Date;
use tokio::time::{Instant, sleep};

use crate::keys::DataKeys;
use crate::{Admin, Config, Error, Home, Reached, config::Sent, node::Outbox};

/// A gateway signs every three seconds.
const WAIT_FOR_CHECKPOINT: Duration = Duration::from_secs(10);

impl Admin {
    /// The newest checkpoint in `folder`. If a gateway is writing there, it waits for one that
    /// covers all that has happened so far, and says whether it got one.
    pub async fn checkpoint(folder: &Path) -> Result<(Latest, bool), Error> {
        let deadline = Instant::now() + WAIT_FOR_CHECKPOINT;
        let mut wanted = None;
        loop {
            let none = || Error::Refused(format!("{} has no entries yet", folder.display()));
            let latest = Days::in_folder(folder)?.latest()?.ok_or_else(none)?;
            let is_covered =
                latest.signed.checkpoint.size >= *wanted.get_or_insert(latest.last_news);
            if is_covered || !has_writer(folder) || Instant::now() > deadline {
                return Ok((latest, is_covered));
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// Each way in which `days` may spell an end user's or a record's id: as it is, or hashed. An id
    /// that does not look like personal data can do without the master key.
    pub async fn spellings(home: &Home, days: &Days, id: &str) -> Result<Vec<String>, Error> {
        let keys = async {
            let store = home.open_store().await?;
            let own_key = store.signing_keys().await?.first().map(|key| key.public.public_key);
            match days.first_key()?.is_none_or(|key| Some(key) == own_key) {
                true => DataKeys::unlock(home, &*store).await,
                false => Err(Error::Refused("this ledger is another deployment's".into())),
            }
        };
        let error = match keys.await {
            Ok(keys) => return Ok(vec![id.into(), hashed_id(&keys.placeholders.into_bytes(), id)]),
            Err(error) => error,
        };
        let detector = Config::load(home)
            .map(|config| config.detector)
            .or_else(|_| Detector::new(&Rules::default()));
        let detector = detector.map_err(|fault| Error::Refused(fault.to_string()))?;
        match Airlock::new(detector, [0; 32].into(), Airlock::BULK_RECORDS).conceal(id) {
            Some(_) => Err(Error::Refused(format!(
                "the ledger keeps such an id as a hash, which takes the master key to find: {error}"
            ))),
            None => Ok(vec![id.into()]),
        }
    }

    /// Compresses the ledger's days before `date`. Gives the first and the last, unless there are none.
    pub async fn compress_ledger(
        &self,
        date: Date,
    ) -> Result<Option<(Date, Date, Reached)>, Error> {
        let old = OldDays::before(&self.own_ledger()?, date)?.uncompressed();
        let Some((first, last)) = old.range() else { return Ok(None) };
        old.compress()?;
        let reached = self
            .apply(Mutation::Note, "ledger_compress", &format!("{first}..{last}"), None)
            .await?;
        Ok(Some((first, last, reached)))
    }

    /// Moves the ledger's days before `date` to `archive`. They leave only once the entry that says
    /// so is signed. Gives the first and the last, unless there are none.
    pub async fn archive_ledger(
        &self,
        date: Date,
        archive: &Path,
    ) -> Result<Option<(Date, Date)>, Error> {
        let (folder, config) = (self.own_ledger()?, Config::load(&self.home)?);
        let old = OldDays::before(&folder, date)?;
        let Some((first, last)) = old.range() else { return Ok(None) };
        let last_seq = old.copy_to(archive)?;
        let mut shipped = config.copies.iter().filter(|copy| copy.sent == Sent::Entries);
        if let Some(copy) =
            shipped.find(|copy| Feed::bookmarked_seq(&folder, copy.name.as_str()) < last_seq)
        {
            return Err(Error::Refused(format!(
                "the copy `{}` has not been sent these days yet, so they stay",
                copy.name
            )));
        }

        let change = Change {
            detail: Some(std::path::absolute(archive).unwrap_or_default().display().to_string()),
            moved_through_seq: Some(last_seq),
            ..self.change("ledger_archive", &format!("{first}..{last}"))
        };
        if self.make(Mutation::Note, change.clone()).await? == Reached::NextStart {
            self.record_without_gateway().await?;
        }
        if !is_signed(&folder, &change).await? {
            return Err(Error::Refused(format!(
                "the move is not signed in {}, so the days stay there too; see the server's log",
                folder.display()
            )));
        }
        old.remove()?;
        Ok(Some((first, last)))
    }

    /// Builds the ledger's index anew.
    pub fn reindex_ledger(&self) -> Result<(), Error> {
        Ok(doorman_audit_ledger::reindex(&self.own_ledger()?)?)
    }

    /// Files made by another user would be closed to the gateway.
    fn own_ledger(&self) -> Result<PathBuf, Error> {
        let folder = self.home.ledger_dir()?;
        let owner = folder.metadata().map_err(|error| Error::Io(folder.clone(), error))?.uid();
        match owner == rustix::process::geteuid().as_raw() {
            true => Ok(folder),
            false => {
                Err(Error::Refused(format!("run this as the user who owns {}", folder.display())))
            }
        }
    }

    /// Becomes the ledger's one writer, which is possible only while no gateway is.
    pub async fn open_ledger(&self) -> Result<FileLedger, Error> {
        let (folder, node) = (self.own_ledger()?, Config::load(&self.home)?.node);
        let signer = self.signer().await?;
        Ok(FileLedger::open(&folder, node.as_deref(), signer, Arc::new(SystemClock))?)
    }

    async fn record_without_gateway(&self) -> Result<(), Error> {
        let ledger = Arc::new(self.open_ledger().await?);
        let mut outbox = Outbox::new(self.store.clone(), ledger.clone());
        loop {
            let changes = outbox.append_some().await?;
            if outbox.confirm(&changes).await? {
                return Ok(ledger.close().await?);
            }
        }
    }
}

async fn is_signed(folder: &Path, change: &Change) -> Result<bool, Error> {
    let size = Admin::checkpoint(folder).await?.0.signed.checkpoint.size;
    // The server's clock may differ a little from this one.
    let since = change.made_at.checked_sub(Duration::from_hours(1)).ok();
    let mut is_signed = false;
    Days::in_folder(folder)?.query(
        &Filter { types: vec!["admin".into()], since, ..Filter::default() },
        |line| {
            let entry: serde_json::Value = serde_json::from_slice(line)?;
            is_signed |=
                entry["change_id"] == change.change_id && entry["seq"].as_u64() <= Some(size);
            Ok(())
        },
    )?;
    Ok(is_signed)
}
