//! Finds entries: by the index where there is one, and by reading where there is none.

use std::collections::{BTreeSet, HashMap};
use std::{io, ops::Range};

use doorman_core::{ledger::Hash, utc_day};

use super::days::{Day, Days};
use super::filter::{Fields, Filter, Matcher};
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

    /// Gives `each` the `call` of every request that `filter` wants. Where that does not say when
    /// it was sent, its last `dispatch` does: before the `call` of one that was interrupted, and
    /// last of all for one that is still open or ends after the period.
    pub fn requests(
        &self,
        filter: &Filter,
        mut each: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<(), LedgerError> {
        let filter = Filter { types: vec!["call".into(), "dispatch".into()], ..filter.clone() };
        let mut open = HashMap::new();
        let searched = self.search(&filter, |line, fields| match line::head(line) {
            Some((seq, b"dispatch")) => {
                Ok(_ = open.insert(fields.request_id, (seq, line.to_vec())))
            }
            _ => {
                let dispatch = open.remove(&fields.request_id);
                let dispatch = dispatch.filter(|_| fields.completion_status == Some("interrupted"));
                dispatch.map_or(Ok(()), |(_, dispatch)| each(&dispatch)).and_then(|()| each(line))
            }
        });
        let open: BTreeSet<_> = open.into_values().collect();
        searched.and(open.iter().try_for_each(|(_, line)| each(line)).map_err(LedgerError::Output))
    }

    /// A gap between two days is an error, after all that is here has been given.
    fn search(
        &self,
        filter: &Filter,
        mut each: impl FnMut(&[u8], Fields<'_>) -> io::Result<()>,
    ) -> Result<(), LedgerError> {
        let (matcher, mut outcome) = (filter.matcher(), Ok(()));
        let mut later_days = self.files.iter().skip(1);
        for days in self.files.chunk_by(|one, next| one.folder() == next.folder()) {
            let listing =
                if self.uses_index { index::listing(days[0].folder()) } else { BTreeSet::new() };
            for day in days {
                let next = later_days.next();
                let last_hash = next.map(prev_of_first_line).transpose()?.flatten();
                let reader = day.read_from(0)?;
                let mut search = Search {
                    day,
                    reader,
                    matcher: &matcher,
                    each: &mut each,
                    last_hash,
                    is_whole: false,
                };
                search.run(
                    filter,
                    listing.range((day.date, 0)..=(day.date, u64::MAX)).map(|(_, start)| *start),
                )?;
                // What is missing before a day is older than that day.
                let may_matter =
                    |next: &&Day| filter.since.is_none_or(|since| utc_day(since) < next.date);
                let has_gap = last_hash.is_some() && !search.is_whole;
                if let Some(next) = next.filter(may_matter).filter(|_| has_gap) {
                    outcome = outcome.and(Err(LedgerError::Refused(format!(
                        "entries are missing before {}, so the answer may lack some; --archive adds a folder of days",
                        next.path.display()
                    ))));
                }
            }
        }
        outcome
    }
}

/// Nothing if that line is torn.
fn prev_of_first_line(day: &Day) -> Result<Option<Hash>, LedgerError> {
    let line = Some(day.first_line()?).filter(|line| !line.is_empty());
    let link =
        line.map(|line| Link::of(&line)).transpose().map_err(|damage| damage.at(&day.path, 1))?;
    Ok(link.map(|link| link.prev))
}

struct Search<'a, F> {
    day: &'a Day,
    reader: Reader,
    matcher: &'a Matcher<'a>,
    each: &'a mut F,
    /// That of the day's last entry, as the next day has it.
    last_hash: Option<Hash>,
    /// Whether that entry has been reached.
    is_whole: bool,
}

impl<F: FnMut(&[u8], Fields<'_>) -> io::Result<()>> Search<'_, F> {
    fn run(
        &mut self,
        filter: &Filter,
        stretches: impl Iterator<Item = u64>,
    ) -> Result<(), LedgerError> {
        let (terms, mut covered) = (filter.terms(), 0);
        for start in stretches {
            let Some(stretch) = Stretch::open(self.day, &self.reader, start) else { continue };
            let is_in_period =
                stretch.times().is_none_or(|times| filter.overlaps(*times.start(), *times.end()));
            let found = match &terms {
                _ if !is_in_period => Some(BTreeSet::new()),
                Some(terms) => stretch.find(terms),
                None => None,
            };
            let Some(offsets) = found else { continue };
            self.read(covered..start)?;
            for offset in offsets.range(covered..) {
                self.read(*offset..offset + 1)?;
            }
            covered = covered.max(stretch.end());
            self.is_whole |= self.last_hash == Some(stretch.last_hash());
        }
        // Finding the end of a compressed day takes unpacking all of it.
        if self.is_whole { Ok(()) } else { self.read(covered..u64::MAX) }
    }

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
            self.is_whole |= self.last_hash.is_some_and(|last| line::ends_with_hash(&block, &last));
            for line in line::lines(&block) {
                let Some(fields) = self.matcher.wanted(line) else { continue };
                Link::of(line).map_err(|damage| damage.somewhere_in(&self.day.path))?;
                (self.each)(line, fields).map_err(LedgerError::Output)?;
            }
        }
        Ok(())
    }
}
