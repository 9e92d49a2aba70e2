//! Reads the chain in order and checks each link. Lines are hashed on all cores.

use std::path::PathBuf;

use super::days::{Day, Days};
use super::{parallel::map_in_order, reader::Reader};
use crate::error::{Damage, LedgerError};
use crate::format::line::{self, Link};
use crate::format::position::Position;

/// A line that follows the one before.
pub(crate) struct Step<'a> {
    pub(crate) day: &'a Day,
    pub(crate) line: &'a [u8],
    pub(crate) end: &'a Position,
    /// How much of the day's file has been read.
    pub(crate) bytes_read: u64,
}

impl Step<'_> {
    pub(crate) fn fault(&self, damage: Damage) -> LedgerError {
        damage.at(&self.day.path, self.end.lines)
    }
}

/// The beginning of a line at the very end of the ledger: a crash cut it, or it is being written.
pub(crate) struct Torn {
    pub(crate) path: PathBuf,
    pub(crate) offset: u64,
    pub(crate) bytes: Vec<u8>,
}

impl Days {
    /// Gives the `seq` of the last entry.
    pub(crate) fn check_chain(&self) -> Result<u64, LedgerError> {
        let mut end = self.first_position()?;
        self.walk(&mut end, |_| Ok(()), |_, ()| Ok(())).map(|_| end.seq)
    }

    /// Gives `each` the lines after `position`, which it advances, with what `inspect` made of them.
    pub(crate) fn walk<T: Send>(
        &self,
        position: &mut Position,
        inspect: impl Fn(&[u8]) -> Result<T, Damage> + Sync,
        mut each: impl FnMut(Step<'_>, T) -> Result<(), LedgerError>,
    ) -> Result<Option<Torn>, LedgerError> {
        let check = |block: &Block<'_>| -> Vec<Result<_, Damage>> {
            let lines: Vec<_> = line::lines(&block.bytes).collect();
            let links = Link::of_each(&lines).zip(&lines);
            links.map(|(link, line)| Ok((link?, line.len(), inspect(line)?))).collect()
        };
        let mut torn = None;
        let days = &self.files[self.files.partition_point(|day| day.date < position.day)..];
        map_in_order(
            Blocks { days, from: *position, reader: None },
            |block| block.map(|block| (check(&block), block)),
            |checked| {
                let (lines, Block { day, bytes, bytes_read, is_torn }) = checked?;
                let mut end = *position;
                end.enter(day.date);
                if is_torn {
                    if line::has_a_changed_end(&bytes)
                        || days.last().is_some_and(|last| last.date > day.date)
                    {
                        return Err(Damage::Torn.at(&day.path, end.lines + 1));
                    }
                    torn = Some(Torn { path: day.path.clone(), offset: end.offset, bytes });
                    return Ok(());
                }
                let mut rest = &bytes[..];
                for checked in lines {
                    let followed = checked.and_then(|(link, length, made)| {
                        end.follow(&link, length).map(|()| (length, made))
                    });
                    let (length, made) =
                        followed.map_err(|damage| damage.at(&day.path, end.lines + 1))?;
                    let line = rest.split_off(..length).unwrap_or_default();
                    each(Step { day, line, end: &end, bytes_read }, made)?;
                }
                *position = end;
                Ok(())
            },
        )?;
        Ok(torn)
    }
}

struct Block<'a> {
    day: &'a Day,
    bytes: Vec<u8>,
    bytes_read: u64,
    /// Whether it is what follows the day's last whole line.
    is_torn: bool,
}

struct Blocks<'a> {
    days: &'a [Day],
    from: Position,
    reader: Option<Reader>,
}

impl<'a> Blocks<'a> {
    fn read(&mut self) -> Result<Option<Block<'a>>, LedgerError> {
        while let Some(day) = self.days.first() {
            let offset = if day.date == self.from.day { self.from.offset } else { 0 };
            let mut reader = self.reader.take().map_or_else(|| day.read_from(offset), Ok)?;
            let (bytes, bytes_read) = (reader.next_block()?, reader.bytes_read());
            if let Some(bytes) = bytes {
                self.reader = Some(reader);
                return Ok(Some(Block { day, bytes, bytes_read, is_torn: false }));
            }
            self.days = &self.days[1..];
            let bytes = reader.into_rest();
            if !bytes.is_empty() {
                return Ok(Some(Block { day, bytes, bytes_read, is_torn: true }));
            }
        }
        Ok(None)
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Result<Block<'a>, LedgerError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.days = &[]).transpose()
    }
}
