//! One stretch's index on disk: a head, and then its postings in order of term.
//!
//! The head says where each of 256 groups of postings ends, so a look-up takes two reads. It and
//! each group have a checksum, which is why the file needs no sync.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::{ops::RangeInclusive, os::unix::fs::FileExt, path::Path};

use doorman_core::{Hex, ledger::Hash};
use jiff::{Timestamp, civil::Date};
use twox_hash::XxHash3_64;

use super::{Postings, Term};
use crate::error::{LedgerError, at};
use crate::folder;
use crate::read::{days::Day, reader::Reader};

pub(crate) const FOLDER: &str = "index";
const VERSION: u64 = 1;
const GROUPS: usize = 256;

/// In words of eight bytes: the version, the end, two times and the last entry's hash.
const FIELDS: usize = 8;
/// The fields, each group's end and checksum, and the checksum of all that.
const HEAD_BYTES: usize = 8 * (FIELDS + GROUPS + 1);

impl Postings {
    pub(crate) fn save(mut self, ledger: &Path) -> io::Result<()> {
        self.named.sort_unstable();
        let body: Vec<u8> = self.named.iter().flat_map(|posting| posting.to_le_bytes()).collect();
        let times = [self.earliest, self.latest].map(|time| time.as_microsecond() as u64);
        let mut head =
            [VERSION, self.end.offset, times[0], times[1]].map(u64::to_le_bytes).concat();
        head.extend(self.end.hash.0);
        let mut from = 0;
        for group in 0..GROUPS as u64 {
            let to = self.named.partition_point(|posting| posting >> 56 <= group);
            let word = (to as u64) << 32 | u64::from(checksum(&body[8 * from..8 * to]));
            head.extend(word.to_le_bytes());
            from = to;
        }
        head.extend(XxHash3_64::oneshot_with_seed(self.start, &head).to_le_bytes());

        let index = ledger.join(FOLDER);
        folder::create_folder(&index).map_err(io::Error::other)?;
        folder::create(&index.join(name(self.end.day, self.start)))?
            .write_all(&[head, body].concat())
    }
}

/// The day and the start of each stretch that has a file beside the days in `ledger`.
pub(crate) fn listing(ledger: &Path) -> BTreeSet<(Date, u64)> {
    let read = |file: fs::DirEntry| {
        let name = file.file_name();
        let (day, start) = name.to_str()?.split_once('.')?;
        Some((day.parse().ok()?, start.parse().ok()?))
    };
    fs::read_dir(ledger.join(FOLDER)).into_iter().flatten().flatten().filter_map(read).collect()
}

/// Removes the stretches that `keeps` does not want, given their day and their start.
pub(crate) fn prune(ledger: &Path, keeps: impl Fn(Date, u64) -> bool) -> Result<(), LedgerError> {
    let unwanted = listing(ledger).into_iter().filter(|(day, start)| !keeps(*day, *start));
    let mut paths = unwanted.map(|(day, start)| ledger.join(FOLDER).join(name(day, start)));
    paths.try_for_each(|path| match fs::remove_file(&path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(at(&path)(error)),
        _ => Ok(()),
    })
}

fn name(day: Date, start: u64) -> String {
    format!("{day}.{start}")
}

fn checksum(bytes: &[u8]) -> u32 {
    XxHash3_64::oneshot(bytes) as u32
}

/// A stretch whose index can be used.
pub(crate) struct Stretch {
    file: File,
    head: [u8; HEAD_BYTES],
    start: u64,
}

impl Stretch {
    /// Nothing, unless the file is whole and describes what `day` holds now.
    pub(crate) fn open(day: &Day, reader: &Reader, start: u64) -> Option<Self> {
        let file = File::open(day.folder().join(FOLDER).join(name(day.date, start))).ok()?;
        let mut head = [0; HEAD_BYTES];
        file.read_exact_at(&mut head, 0).ok()?;
        let stretch = Self { file, head, start };
        let sum = XxHash3_64::oneshot_with_seed(start, &head[..HEAD_BYTES - 8]);
        let is_whole = stretch.word(0) == VERSION && stretch.word(FIELDS + GROUPS) == sum;
        (is_whole && reader.has_entry(stretch.end(), &stretch.last_hash()) != Some(false))
            .then_some(stretch)
    }

    /// That of its last entry.
    pub(crate) fn last_hash(&self) -> Hash {
        Hex(self.head.as_chunks().0[1])
    }

    pub(crate) fn end(&self) -> u64 {
        self.word(1)
    }

    /// From the earliest to the latest of its entries' times.
    pub(crate) fn times(&self) -> Option<RangeInclusive<Timestamp>> {
        let time = |word| Timestamp::from_microsecond(self.word(word) as i64).ok();
        Some(time(2)?..=time(3)?)
    }

    /// The offsets of the entries that may name one of `terms`, unless the file is damaged.
    pub(crate) fn find(&self, terms: &[Term]) -> Option<BTreeSet<u64>> {
        let mut offsets = BTreeSet::new();
        for Term(term) in terms {
            let group = (term >> 24) as usize;
            let from = group.checked_sub(1).map_or(0, |before| self.word(FIELDS + before) >> 32);
            let word = self.word(FIELDS + group);
            let mut bytes = vec![0; 8 * (word >> 32).checked_sub(from)? as usize];
            self.file.read_exact_at(&mut bytes, HEAD_BYTES as u64 + 8 * from).ok()?;
            if checksum(&bytes) != word as u32 {
                return None;
            }
            let postings = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
            let own = postings.filter(|posting| (posting >> 32) as u32 == *term);
            offsets.extend(own.map(|posting| self.start + u64::from(posting as u32)));
        }
        Some(offsets)
    }

    fn word(&self, index: usize) -> u64 {
        u64::from_le_bytes(self.head.as_chunks().0[index])
    }
}
