//! Checks the chain, the checkpoints, and the copies of checkpoints that were kept elsewhere.

use doorman_core::ledger::{Checkpoint, Entry, Hash, LedgerKey, Recovery};

use super::{days::Days, trail::Trail, trust::Trust, walk::Step};
use crate::error::{Damage, LedgerError};
use crate::format::{line, signing::Signed};
use crate::write::resume;

/// A ledger that verified.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Verified {
    /// How many entries it has had.
    pub entries: u64,
    /// How many of the first were moved away, on the record, and so were not read.
    pub moved: u64,
    /// The keys that have signed it, oldest first.
    pub keys: Vec<LedgerKey>,
    /// How many entries its last checkpoint covers.
    pub signed: u64,
    /// How many come after those, checkpoints aside.
    pub unsigned: u64,
    /// How many entries the last anchor covers.
    pub anchored: u64,
    /// How many come after those, checkpoints aside.
    pub unanchored: u64,
    /// How many starts found that entries which had been synced were gone.
    pub losses: u64,
    /// Whether it ends in the beginning of a line, which a crash cut or which is being written.
    pub is_torn: bool,
}

impl Days {
    /// Checks every entry that is here. `progress` hears how many [`Days::bytes`] have been read.
    pub fn verify(
        &self,
        trust: &Trust,
        progress: impl FnMut(u64),
    ) -> Result<Verified, LedgerError> {
        self.verify_each(trust, progress, |_| false, |_, _| Ok(()))
    }

    /// Also gives `each` every line, with the word of `select` on it.
    pub(crate) fn verify_each(
        &self,
        trust: &Trust,
        mut progress: impl FnMut(u64),
        select: impl Fn(&[u8]) -> bool + Sync,
        mut each: impl FnMut(&Step<'_>, bool) -> Result<(), LedgerError>,
    ) -> Result<Verified, LedgerError> {
        // Read first, since a writer may move it past the days that were listed.
        let synced = resume::synced_position(&self.folder).filter(|synced| {
            self.files.last().is_none_or(|last| synced.day <= last.date)
                || !crate::has_writer(&self.folder)
        });
        let mut end = self.first_position()?;
        let mut audit = Audit::new(trust, end.seq)?;
        let (mut earlier_days, mut this_day, mut bytes_read) = (0, 0, 0);
        let inspect = |line: &[u8]| Ok((Notable::of(line)?, select(line)));
        let torn = self.walk(&mut end, inspect, |step, (notable, is_selected)| {
            if step.end.lines == 1 {
                earlier_days += std::mem::replace(&mut this_day, step.day.bytes);
            }
            if std::mem::replace(&mut bytes_read, step.bytes_read) != step.bytes_read {
                progress(earlier_days + bytes_read);
            }
            audit.take(&step, notable).map_err(|damage| step.fault(damage))?;
            each(&step, is_selected)
        })?;

        let last = self.on(end.day).map_or(&self.folder, |day| &day.path);
        audit.grow_to(end.seq).map_err(|damage| damage.at(last, end.lines))?;
        let known = synced.filter(|synced| synced.seq > audit.found.moved && !self.hold(synced));
        if let Some(seq) =
            audit.anchors.last().map(|(size, _)| *size).or(known.map(|known| known.seq))
        {
            return Err(Damage::Cut(seq).at(last, end.lines + 1));
        }
        if let Some(first) =
            self.files.first().filter(|_| audit.found.moved > audit.moved_on_record)
        {
            let (gone, last) = (audit.moved_on_record + 1, audit.found.moved);
            return Err(Damage::Missing { first: gone, last }.at(&first.path, 1));
        }
        trust.check_key(&audit.found.keys)?;
        Ok(Verified { entries: end.seq, is_torn: torn.is_some(), ..audit.found })
    }
}

/// An entry that a verifier must understand.
enum Notable {
    Checkpoint(Box<Checkpoint>),
    Move { through_seq: u64 },
    Loss,
}

impl Notable {
    fn of(line: &[u8]) -> Result<Option<Self>, Damage> {
        Ok(match line::entry_type(line) {
            b"checkpoint" => Some(Self::Checkpoint(Signed::of(line)?.checkpoint.into())),
            b"admin" | b"recovery" => match line::parse(line)?.1 {
                Entry::Admin(change) => {
                    change.moved_through_seq.map(|through_seq| Self::Move { through_seq })
                }
                Entry::Recovery(Recovery::MissingEntries { .. }) => Some(Self::Loss),
                _ => None,
            },
            _ => None,
        })
    }
}

struct Audit {
    found: Verified,
    trail: Trail,
    /// Those not yet reached, the next one last.
    anchors: Vec<(u64, Hash)>,
    /// The size of the last anchor that held.
    held: u64,
    /// The `seq` of the last entry about a move, and how far that move went.
    last_move: (u64, u64),
    /// How far the last move that is signed went.
    moved_on_record: u64,
}

impl Audit {
    fn new(trust: &Trust, moved: u64) -> Result<Self, LedgerError> {
        let mut anchors = trust.anchors.clone();
        anchors.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
        // Passing over them would let a move hide a rewrite.
        if let old @ 1.. = anchors.iter().filter(|(size, _)| *size < moved).count() {
            return Err(LedgerError::Refused(format!(
                "{old} of the checkpoints cannot be checked without the first {moved} entries, which are not here; add their folder with --archive. Once that has passed, only the newest checkpoint need be kept"
            )));
        }
        let anchored = anchors.first().map_or(0, |(size, _)| *size);
        let found = Verified { moved, anchored, ..Verified::default() };
        Ok(Self {
            found,
            trail: Trail::empty(),
            anchors,
            held: 0,
            last_move: (0, 0),
            moved_on_record: 0,
        })
    }

    fn take(&mut self, step: &Step<'_>, notable: Option<Notable>) -> Result<(), Damage> {
        let (seq, opens_a_day) = (step.end.seq, step.end.lines == 1);
        match notable {
            Some(Notable::Checkpoint(checkpoint)) => self.check(*checkpoint, seq, opens_a_day)?,
            _ if opens_a_day => return Err(Damage::NoOpening),
            other => {
                match other {
                    Some(Notable::Move { through_seq }) => self.last_move = (seq, through_seq),
                    Some(Notable::Loss) => self.found.losses += 1,
                    _ => {}
                }
                self.found.unsigned += 1;
                self.found.unanchored += u64::from(seq > self.found.anchored);
            }
        }
        self.trail.push(step.end.hash);
        self.trail.overdue().map_or(Ok(()), |size| self.grow_to(size))
    }

    fn check(&mut self, checkpoint: Checkpoint, seq: u64, opens_a_day: bool) -> Result<(), Damage> {
        let size = checkpoint.size;
        if opens_a_day && size + 1 != seq {
            return Err(Damage::NoOpening);
        }
        if seq == self.found.moved + 1 {
            self.trail = Trail::from_opening(&checkpoint).ok_or(Damage::NoOpening)?;
        }
        if !checkpoint.keys.is_empty() && checkpoint.keys.starts_with(&self.found.keys) {
            self.found.keys = checkpoint.keys;
        }
        if self.found.keys.last().is_none_or(|key| key.public_key != checkpoint.public_key) {
            return Err(Damage::ForeignKey);
        }
        self.grow_to(size.min(seq - 1))?;
        match self.trail.grow_to(size).filter(|tree| tree.root() == checkpoint.root) {
            None => return Err(Damage::Rewritten { first: self.found.signed + 1, last: size }),
            Some(tree) if opens_a_day && tree.peaks() != checkpoint.peaks => {
                return Err(Damage::NoOpening);
            }
            Some(_) => {}
        }
        (self.found.signed, self.found.unsigned) = (size, seq - 1 - size);
        if self.last_move.0 <= size {
            self.moved_on_record = self.moved_on_record.max(self.last_move.1);
        }
        Ok(())
    }

    /// Checks each anchor on the way.
    fn grow_to(&mut self, size: u64) -> Result<(), Damage> {
        while let Some((last, root)) = self.anchors.pop_if(|(next, _)| *next <= size) {
            if self.trail.grow_to(last).is_none_or(|tree| tree.root() != root) {
                return Err(Damage::Rewritten { first: self.held + 1, last });
            }
            self.held = last;
        }
        self.trail.grow_to(size);
        Ok(())
    }
}
