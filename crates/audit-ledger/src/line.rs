//! The bytes of one entry: `{"v":1,"node":…,"seq":…,"timestamp":…,FIELDS,"prev":"…","hash":"…"}`.

use std::fmt;

use doorman_core::ledger::Entry;
use jiff::{Timestamp, fmt::temporal::DateTimePrinter};
use serde::Deserialize;

use crate::Damage;

const OPENING: &[u8] = br#"{"v":1,"node":"#;
const SEQ: &[u8] = br#","seq":"#;
const PREV: &[u8] = br#","prev":""#;
const HASH: &[u8] = br#","hash":""#;
const CLOSING: &[u8] = b"\"}\n";
const HEX: usize = 64;

/// How many bytes end a line after the last one that is hashed.
pub(crate) const ENDING_BYTES: usize = HASH.len() + HEX + CLOSING.len();

/// A hash as lines spell it, since it is written twice and compared, and never used as bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Hash(pub(crate) [u8; HEX]);

impl Hash {
    fn of(bytes: &[u8]) -> Self {
        let mut digits = [0; HEX];
        let hash = blake3::hash(bytes);
        const_hex::encode_to_slice(hash.as_bytes(), &mut digits).expect("32 bytes make 64 digits");
        Self(digits)
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}

/// The last link of a chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Tip {
    pub(crate) seq: u64,
    pub(crate) hash: Hash,
}

impl Tip {
    pub(crate) const EMPTY: Self = Self { seq: 0, hash: Hash([b'0'; HEX]) };

    /// Adds the line that follows this tip to `out`. `node` is a JSON string.
    pub(crate) fn extend(&mut self, node: &str, at: Timestamp, entry: &Entry, out: &mut Vec<u8>) {
        const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(6));
        self.seq += 1;
        let start = out.len();
        let mut digits = itoa::Buffer::new();
        put(
            out,
            [
                OPENING,
                node.as_bytes(),
                SEQ,
                digits.format(self.seq).as_bytes(),
                br#","timestamp":""#,
            ],
        );
        PRINTER.print_timestamp(&at, &mut *out).expect("writing to memory cannot fail");
        out.push(b'"');
        // The entry's own braces give way, so that its fields join the line's.
        let brace = out.len();
        serde_json::to_writer(&mut *out, entry).expect("an entry is plain data");
        out[brace] = b',';
        out.pop();
        put(out, [PREV, &self.hash.0, b"\""]);
        self.hash = Hash::of(&out[start..]);
        put(out, [HASH, &self.hash.0, CLOSING]);
    }

    /// Moves on to `line`, if that is the one that follows this tip.
    pub(crate) fn follow(&mut self, line: &[u8]) -> Result<(), Damage> {
        let split = line.len().checked_sub(ENDING_BYTES).ok_or(Damage::Unreadable)?;
        let (hashed, ending) = line.split_at(split);
        let hash = Hash::of(hashed);
        if stated_hash(ending).ok_or(Damage::Unreadable)? != hash.0 {
            return Err(Damage::Changed);
        }
        let (seq, prev) = place(hashed).ok_or(Damage::Unreadable)?;
        if seq != self.seq + 1 {
            return Err(Damage::OutOfOrder { expected: self.seq + 1, found: seq });
        }
        if prev != self.hash.0 {
            return Err(Damage::Unchained);
        }
        *self = Self { seq, hash };
        Ok(())
    }
}

/// The hash in a line's last [`ENDING_BYTES`].
pub(crate) fn stated_hash(ending: &[u8]) -> Option<&[u8]> {
    ending.strip_prefix(HASH)?.strip_suffix(CLOSING)
}

/// A line's `seq` and `prev`, read from their fixed places without parsing the rest.
fn place(hashed: &[u8]) -> Option<(u64, &[u8])> {
    let fields = hashed.strip_prefix(OPENING)?.strip_suffix(b"\"")?;
    let (fields, prev) = fields.split_at(fields.len().checked_sub(HEX)?);
    let fields = fields.strip_suffix(PREV)?;
    let seq = &fields[memchr::memmem::find(fields, SEQ)? + SEQ.len()..];
    let seq = &seq[..memchr::memchr(b',', seq)?];
    Some((str::from_utf8(seq).ok()?.parse().ok()?, prev))
}

/// What a line says, and when.
pub(crate) fn parse(line: &[u8]) -> Result<(Timestamp, Entry), Damage> {
    #[derive(Deserialize)]
    struct Stamped {
        timestamp: Timestamp,
        #[serde(flatten)]
        entry: Entry,
    }

    let stamped: Stamped = serde_json::from_slice(line).map_err(|_| Damage::Unreadable)?;
    Ok((stamped.timestamp, stamped.entry))
}

fn put<const N: usize>(out: &mut Vec<u8>, pieces: [&[u8]; N]) {
    pieces.iter().for_each(|piece| out.extend_from_slice(piece));
}
