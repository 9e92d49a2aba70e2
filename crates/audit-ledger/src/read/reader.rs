//! One day's file, read forward in blocks of whole lines.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::{os::unix::fs::FileExt, path::PathBuf};

use doorman_core::ledger::Hash;
use flate2::read::MultiGzDecoder;

use super::days::Day;
use crate::error::{LedgerError, at};
use crate::format::line::{self, ENDING_BYTES};

/// Small enough to stay in a core's cache between being read and being hashed.
const BLOCK_BYTES: usize = 256 << 10;

/// Far above any entry, so that a file with no line end cannot fill the memory.
const MAX_LINE_BYTES: usize = 64 << 20;

pub(crate) struct Reader {
    path: PathBuf,
    source: Source,
    /// What was read after the last line end.
    rest: Vec<u8>,
    /// Where `rest` begins.
    offset: u64,
}

enum Source {
    Plain(File),
    Compressed(Box<MultiGzDecoder<File>>),
}

impl Reader {
    pub(super) fn open(day: &Day) -> Result<Self, LedgerError> {
        let file = File::open(&day.path).map_err(at(&day.path))?;
        let source = match day.is_compressed() {
            true => Source::Compressed(Box::new(MultiGzDecoder::new(file))),
            false => Source::Plain(file),
        };
        Ok(Self { path: day.path.clone(), source, rest: Vec::new(), offset: 0 })
    }

    /// Where the next block begins, in the day's text.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// How much of the file has been read.
    pub(crate) fn bytes_read(&self) -> u64 {
        match &self.source {
            Source::Plain(_) => self.offset,
            Source::Compressed(text) => text.get_ref().stream_position().unwrap_or(0),
        }
    }

    /// Goes forward, never back.
    pub(crate) fn skip_to(&mut self, offset: u64) -> Result<(), LedgerError> {
        let distance = offset.saturating_sub(self.offset);
        let buffered = distance.min(self.rest.len() as u64);
        self.rest.drain(..buffered as usize);
        self.offset += distance;
        match &mut self.source {
            _ if distance == buffered => Ok(0),
            Source::Plain(file) => file.seek(SeekFrom::Start(offset)),
            Source::Compressed(text) => {
                io::copy(&mut text.take(distance - buffered), &mut io::sink())
            }
        }
        .map(drop)
        .map_err(at(&self.path))
    }

    pub(crate) fn next_block(&mut self) -> Result<Option<Vec<u8>>, LedgerError> {
        self.next_lines(BLOCK_BYTES)
    }

    /// About `bytes` of whole lines, and at least one. Nothing at the end of the file.
    pub(crate) fn next_lines(&mut self, bytes: usize) -> Result<Option<Vec<u8>>, LedgerError> {
        let end = loop {
            let known = self.rest.len();
            self.rest.reserve(bytes);
            match &mut self.source {
                Source::Plain(file) => file.take(bytes as u64).read_to_end(&mut self.rest),
                Source::Compressed(text) => text.take(bytes as u64).read_to_end(&mut self.rest),
            }
            .map_err(at(&self.path))?;
            match memchr::memrchr(b'\n', &self.rest[known..]) {
                Some(last) => break known + last + 1,
                None if self.rest.len() == known => return Ok(None),
                None if self.rest.len() > MAX_LINE_BYTES => break self.rest.len(),
                None => {}
            }
        };
        self.offset += end as u64;
        let rest = self.rest.split_off(end);
        Ok(Some(std::mem::replace(&mut self.rest, rest)))
    }

    /// Whether the entry with this hash ends at `offset`. In a compressed day that is unknown,
    /// since looking would take as long as reading.
    pub(crate) fn has_entry(&self, offset: u64, hash: &Hash) -> Option<bool> {
        let Source::Plain(file) = &self.source else { return None };
        let mut ending = [0; ENDING_BYTES];
        let read = file.read_exact_at(&mut ending, offset.saturating_sub(ENDING_BYTES as u64));
        Some(read.is_ok() && line::ends_with_hash(&ending, hash))
    }

    /// What follows the last whole line.
    pub(crate) fn into_rest(self) -> Vec<u8> {
        self.rest
    }
}
