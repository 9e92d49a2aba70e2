//! Sends the ledger's checkpoints or entries elsewhere, at least once.

use std::{io, path::Path, process::Stdio, sync::Arc, time::Duration};

use doorman_audit_ledger::{Batch, Feed, FileLedger};
use doorman_core::ledger::{Hash, Ledger};
use doorman_core::{Credentials, Name, Program};
use doorman_egress::{LedgerLines, Webhook};
use http::Uri;
use serde::Deserialize;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::{io::AsyncWriteExt, process::Command, sync::watch, time::timeout};

use super::next_look;
use crate::Error;
use crate::config::{Destination, LedgerCopy, Sent};

/// Under the limit of common collectors, which is a megabyte or more.
const BATCH_BYTES: usize = 768 << 10;
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_WAIT_TO_RETRY: Duration = Duration::from_secs(10);

/// What a stop has not sent by then goes after the next start.
const LAST_DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(crate) fn webhook(name: &Name, url: &Uri, ca_file: Option<&Path>) -> Result<Webhook, Error> {
    Webhook::new(url, ca_file)
        .map_err(|fault| Error::Refused(format!("the copy `{name}`: {fault}")))
}

pub(super) struct Shippers {
    ready: Vec<Shipper>,
    tasks: JoinSet<()>,
    /// Closing it has each send what is left, and end.
    running: watch::Sender<()>,
}

impl Shippers {
    pub(super) fn prepare(
        copies: &[LedgerCopy],
        ledger: Option<Arc<FileLedger>>,
        credentials: &Arc<dyn Credentials>,
    ) -> Result<Self, Error> {
        let prepare = |copy: &LedgerCopy| {
            let other =
                || Error::Refused("`[ledger.copies]` works only with the standard ledger".into());
            let sink = match &copy.to {
                Destination::Command(program) => Sink::Command(program.clone()),
                Destination::Url { url, ca_file } => {
                    Sink::Webhook(webhook(&copy.name, url, ca_file.as_deref())?.into())
                }
            };
            let (ledger, credentials) = (ledger.clone().ok_or_else(other)?, credentials.clone());
            Ok(Shipper { copy: copy.clone(), sink, ledger, credentials, sent_through: 0 })
        };
        let ready = copies.iter().map(prepare).collect::<Result<_, Error>>()?;
        Ok(Self { ready, tasks: JoinSet::new(), running: watch::channel(()).0 })
    }

    pub(super) fn start(&mut self) {
        for shipper in self.ready.drain(..) {
            self.tasks.spawn(shipper.run(self.running.subscribe()));
        }
    }

    /// For after the ledger is closed, so that its last checkpoint goes too.
    pub(super) async fn finish(self) {
        drop(self.running);
        if timeout(LAST_DELIVERY_TIMEOUT, self.tasks.join_all()).await.is_err() {
            tracing::warn!("a copy of the ledger is behind, and goes on at the next start");
        }
    }
}

enum Sink {
    Command(Program),
    Webhook(Box<Webhook>),
}

struct Shipper {
    copy: LedgerCopy,
    sink: Sink,
    ledger: Arc<FileLedger>,
    credentials: Arc<dyn Credentials>,
    sent_through: u64,
}

impl Shipper {
    async fn run(mut self, mut running: watch::Receiver<()>) {
        let (mut was_failing, mut is_running) = (false, true);
        loop {
            let outcome = match self.copy.sent {
                Sent::Checkpoints => self.send_checkpoint().await,
                Sent::Entries => self.send_entries().await,
            };
            match (&outcome, was_failing) {
                (Err(fault), false) => {
                    tracing::error!("the copy `{}` is falling behind: {fault}", self.copy.name)
                }
                (Ok(()), true) => tracing::info!("the copy `{}` has caught up", self.copy.name),
                _ => {}
            }
            was_failing = outcome.is_err();
            if !is_running {
                return;
            }
            let most = if was_failing { LONGEST_WAIT_TO_RETRY } else { Duration::MAX };
            is_running = next_look(&mut running, self.copy.every.min(most)).await;
        }
    }

    /// The newest covers all that an outage held back.
    async fn send_checkpoint(&mut self) -> Result<(), Fault> {
        #[derive(Deserialize)]
        struct Place {
            seq: u64,
            hash: Hash,
        }

        let Some(line) = self.ledger.checkpoint() else { return Ok(()) };
        let Place { seq, hash } = serde_json::from_str(&line)?;
        if seq > self.sent_through {
            self.deliver(Batch {
                lines: line.as_bytes().into(),
                first_seq: seq,
                last_seq: seq,
                last_hash: hash,
            })
            .await?;
            self.sent_through = seq;
        }
        Ok(())
    }

    /// Only what is synced, so that no crash can take back an entry that was sent.
    async fn send_entries(&mut self) -> Result<(), Fault> {
        let last_seq = self.ledger.synced_seq();
        if last_seq == self.sent_through {
            return Ok(());
        }
        let (ledger, name) = (self.ledger.clone(), self.copy.name.clone());
        let mut feed =
            spawn_blocking(move || Feed::at_bookmark(ledger.folder(), name.as_str())).await??;
        loop {
            let (batch, read) =
                spawn_blocking(move || (feed.next(last_seq, BATCH_BYTES), feed)).await?;
            let Some(batch) = batch? else { break };
            self.deliver(batch).await?;
            let name = self.copy.name.clone();
            feed = spawn_blocking(move || read.bookmark(name.as_str()).map(|()| read)).await??;
        }
        self.sent_through = last_seq;
        Ok(())
    }

    async fn deliver(&self, batch: Batch) -> Result<(), Fault> {
        let delivery = async {
            match &self.sink {
                Sink::Command(program) => Ok(self.pipe(program, batch).await?),
                Sink::Webhook(webhook) => self.post(webhook, batch).await,
            }
        };
        timeout(DELIVERY_TIMEOUT, delivery)
            .await
            .map_err(|_| "a delivery took more than a minute")?
    }

    async fn pipe(&self, program: &Program, batch: Batch) -> io::Result<()> {
        let mut child = Command::from(program.command())
            .env("DOORMAN_NODE", self.ledger.node())
            .env("DOORMAN_FIRST_SEQ", batch.first_seq.to_string())
            .env("DOORMAN_LAST_SEQ", batch.last_seq.to_string())
            .env("DOORMAN_LAST_HASH", batch.last_hash.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            // Ctrl-C at the server's terminal must not end it.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let written =
            child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&batch.lines).await;
        match child.wait().await? {
            status if status.success() => written,
            status => Err(io::Error::other(format!("its command ended with {status}"))),
        }
    }

    async fn post(&self, webhook: &Webhook, batch: Batch) -> Result<(), Fault> {
        let find = |name| {
            self.credentials.current(name).ok_or(format!("the vault has no credential `{name}`"))
        };
        let credential = self.copy.credential.as_ref().map(find).transpose()?;
        let lines = LedgerLines::new(batch.lines.into())
            .ok_or("the ledger gave something other than entries")?;
        match webhook
            .post(lines, credential)
            .await
            .map_err(|error| format!("its webhook {error}"))?
        {
            200..300 => Ok(()),
            status => Err(format!("its webhook answered with status {status}").into()),
        }
    }
}
