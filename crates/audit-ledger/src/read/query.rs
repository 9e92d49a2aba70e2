//! Finds entries: by the index where there is one, and by reading where there is none.

use std::collections::{BTreeSet, HashMap};
use std::{io, ops::Range};

use doorman_core::RequestId;
use jiff::civil::Date;

use super::days::{Day, Days};
use super::filter::{Filter, Matcher};
use super::reader::Reader;
use crate::error::LedgerError;
use crate::format::line::{self, Link};
use crate::index::{self, Stretch};

/// Enough for most entries in one read.
const ENTRY_BYTES: usize = 2 << 10;

impl Days {
    /// Gives `each` the line of every entry that `filter` wants, in order.
    pub fn query(
        &self,
        filter: &Filter,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<(), LedgerError> {
        self.search(filter, |line, _| each(line))
    }

    /// Gives `each` one line for every request that `filter` wants: its `call`, in order, or at
    /// the end its last `dispatch`, if it is still open or ends after the period.
    pub fn requests(
        &self,
        filter: &Filter,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<(), LedgerError> {
        let filter = Filter { types: vec!["call".into(), "dispatch".into()], ..filter.clone() };
        let mut open = HashMap::new();
        self.search(&filter, |line, request| match line::head(line) {
            Some((seq, b"dispatch")) => Ok(_ = open.insert(request, (seq, line.to_vec()))),
            _ => {
                open.remove(&request);
                each(line)
            }
        })?;
        let open: BTreeSet<_> = open.into_values().collect();
        open.iter().try_for_each(|(_, line)| each(line)).map_err(LedgerError::Output)
    }

    fn search(
        &self,
        filter: &Filter,
        mut each: impl FnMut(&[u8], Option<RequestId>) -> io::Result<()>,
    ) -> Result<(), LedgerError> {
        let (matcher, terms) = (filter.matcher(), filter.terms());
        for days in self.files.chunk_by(|one, next| one.folder() == next.folder()) {
            let listing = index::listing(days[0].folder());
            for day in days {
                let mut search =
                    Search { day, reader: day.read_from(0)?, matcher: &matcher, each: &mut each };
                let mut covered = 0;
                for start in starts(&listing, day.date) {
                    let Some(stretch) = Stretch::open(day, start) else { continue };
                    let is_in_period = stretch
                        .times()
                        .is_none_or(|times| filter.overlaps(*times.start(), *times.end()));
                    let found = match &terms {
                        _ if !is_in_period => Some(BTreeSet::new()),
                        Some(terms) => stretch.find(terms),
                        None => None,
                    };
                    let Some(offsets) = found else { continue };
                    search.read(covered..start)?;
                    for offset in offsets.range(covered..) {
                        search.read(*offset..offset + 1)?;
                    }
                    covered = covered.max(stretch.end());
                }
                search.read(covered..u64::MAX)?;
            }
        }
        Ok(())
    }
}

fn starts(listing: &BTreeSet<(Date, u64)>, day: Date) -> impl Iterator<Item = u64> {
    listing.range((day, 0)..=(day, u64::MAX)).map(|(_, start)| *start)
}

struct Search<'a, F> {
    day: &'a Day,
    reader: Reader,
    matcher: &'a Matcher<'a>,
    each: &'a mut F,
}

impl<F: FnMut(&[u8], Option<RequestId>) -> io::Result<()>> Search<'_, F> {
    /// Looks at the entries that begin in `range`, and perhaps at some after. None is looked at twice.
    fn read(&mut self, range: Range<u64>) -> Result<(), LedgerError> {
        if range.is_empty() {
            return Ok(());
        }
        self.reader.skip_to(range.start)?;
        while self.reader.offset() < range.end {
            let block = match range.end - self.reader.offset() {
                1 => self.reader.next_lines(ENTRY_BYTES)?,
                _ => self.reader.next_block()?,
            };
            let Some(block) = block else { break };
            for line in line::lines(&block) {
                let Some(fields) = self.matcher.wanted(line) else { continue };
                Link::of(line).map_err(|damage| {
                    let path = self.day.path.display();
                    LedgerError::Refused(format!("{path}: {damage}; `audit verify` names the line"))
                })?;
                (self.each)(line, fields.request_id).map_err(LedgerError::Output)?;
            }
        }
        Ok(())
    }
}
