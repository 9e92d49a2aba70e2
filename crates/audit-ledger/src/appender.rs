//! Chains entries and writes them to the day's file.

use std::collections::VecDeque;
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::{os::unix::fs::MetadataExt, path::Path, sync::Arc};

use doorman_core::ledger::{Entry, History};
use doorman_core::utc_day;
use jiff::{Timestamp, civil::Date, tz::Offset};

use crate::{folder, resume::ResumePoint, walk::Position};

/// Bounds what a start after a crash has to read.
const BYTES_BETWEEN_RESUME_POINTS: u64 = 16 << 20;

/// A large resume point is saved less often, so that it adds little to the cost of a call.
const BYTES_PER_THING_KEPT: u64 = 4 << 10;

pub(crate) type Backlog = VecDeque<(Timestamp, Entry)>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    /// Nothing was lost, and the same bytes can be written later.
    #[error("{0}; calls are refused until it can write again")]
    Passing(io::Error),
    /// After a failed sync nobody knows what the disk holds, so only reading it again will do.
    #[error("{0}; calls are refused until Doorman is restarted")]
    Lasting(io::Error),
}

pub(crate) struct Appender {
    folder: Arc<Path>,
    quoted_node: String,
    file: Arc<File>,
    day_ends: Timestamp,
    /// Where the chain ends once `unwritten` is written.
    end: Position,
    last_sync_asked: Position,
    history: History,
    unwritten: Vec<u8>,
    bytes_since_resume_point: u64,
}

impl Appender {
    pub(crate) fn open(
        folder: &Path,
        node: &str,
        end: ResumePoint,
        now: Timestamp,
    ) -> io::Result<Self> {
        let ResumePoint { position: mut end, history } = end;
        if end == Position::START {
            end.begin_day(utc_day(now));
        }
        Ok(Self {
            folder: folder.into(),
            quoted_node: serde_json::to_string(node)?,
            file: folder::open_to_append(&folder::day_file(folder, end.day))?.into(),
            day_ends: end_of(end.day),
            end,
            history,
            last_sync_asked: Position::START,
            unwritten: Vec::new(),
            // What recovery has just read need not be read again.
            bytes_since_resume_point: u64::MAX / 2,
        })
    }

    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    /// Writes all of `backlog` and returns the last `seq`. After trouble, call it again.
    pub(crate) fn write(&mut self, backlog: &mut Backlog) -> Result<u64, Trouble> {
        loop {
            // An entry from before today's file, after the clock was set back, goes into it too.
            while let Some((time, entry)) = backlog.pop_front_if(|(time, _)| *time < self.day_ends)
            {
                self.chain(time, entry);
            }
            self.drain().map_err(Trouble::Passing)?;
            match backlog.front() {
                Some((time, _)) => self.change_day(utc_day(*time))?,
                None => return Ok(self.end.tip.seq),
            }
        }
    }

    fn chain(&mut self, time: Timestamp, entry: Entry) {
        let before = self.unwritten.len();
        self.end.tip.extend(&self.quoted_node, time, &entry, &mut self.unwritten);
        let length = (self.unwritten.len() - before) as u64;
        self.end.lines += 1;
        self.end.offset += length;
        self.bytes_since_resume_point += length;
        self.history.absorb(entry, time);
    }

    fn drain(&mut self) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            match (&*self.file).write(&self.unwritten)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => _ = self.unwritten.drain(..written),
            }
        }
        Ok(())
    }

    fn change_day(&mut self, day: Date) -> Result<(), Trouble> {
        // So that only the last file can ever have a torn end.
        self.file.sync_data().map_err(Trouble::Lasting)?;
        let file = folder::open_to_append(&folder::day_file(&self.folder, day));
        self.file = file.map_err(Trouble::Passing)?.into();
        self.day_ends = end_of(day);
        self.end.begin_day(day);
        self.history.forget_before(day);
        Ok(())
    }

    /// The blocking work that makes all that was written durable, and gives its last `seq`.
    /// Call it only after a successful [`Appender::write`].
    pub(crate) fn sync(&mut self, is_last: bool) -> impl FnOnce() -> Result<u64, Trouble> + use<> {
        let (folder, file, end) = (self.folder.clone(), self.file.clone(), self.end);
        let kept = (self.history.spending.len() + self.history.open_calls.len()) as u64;
        let is_due = is_last
            || self.bytes_since_resume_point
                >= BYTES_BETWEEN_RESUME_POINTS.max(kept * BYTES_PER_THING_KEPT);
        let resume_point = (is_due && end.lines > 0).then(|| {
            self.bytes_since_resume_point = 0;
            ResumePoint { position: end, history: self.history.clone() }
        });
        let has_news = std::mem::replace(&mut self.last_sync_asked, end) != end;
        move || {
            if has_news {
                file.sync_data().map_err(Trouble::Lasting)?;
            }
            if !is_at(&file, &folder::day_file(&folder, end.day)) {
                return Err(Trouble::Lasting(io::Error::other(
                    "its file was deleted, moved or replaced",
                )));
            }
            if let Some(Err(error)) = resume_point.map(|point| point.save(&folder)) {
                tracing::warn!(%error, "the ledger's resume point was not saved; the next start reads more");
            }
            Ok(end.tip.seq)
        }
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
    file.metadata()
        .is_ok_and(|open| path.metadata().is_ok_and(|named| identity(open) == identity(named)))
}

fn end_of(day: Date) -> Timestamp {
    let midnight = day.tomorrow().and_then(|next| Offset::UTC.to_timestamp(next.into()));
    midnight.unwrap_or(Timestamp::MAX)
}
