//! The bytes of one entry: `{"v":1,"node":…,"seq":…,"timestamp":…,FIELDS,"prev":"…","hash":"…"}`.

use std::sync::LazyLock;

use doorman_core::Hex;
use doorman_core::ledger::{Entry, Hash};
use jiff::{Timestamp, fmt::temporal::DateTimePrinter};
use memchr::memmem::Finder;
use serde::Deserialize;

use crate::Damage;

const OPENING: &[u8] = br#"{"v":1,"node":"#;
const SEQ: &[u8] = br#","seq":"#;
const TIMESTAMP: &[u8] = br#","timestamp":""#;
const TYPE: &[u8] = br#","entry_type":""#;
const PREV: &[u8] = br#","prev":""#;
const HASH: &[u8] = br#","hash":""#;
const CLOSING: &[u8] = b"\"}\n";
const DIGITS: usize = 64;

/// How many bytes end a line after the last one that is hashed.
pub(crate) const ENDING_BYTES: usize = HASH.len() + DIGITS + CLOSING.len();

pub(crate) const TIME: DateTimePrinter = DateTimePrinter::new().precision(Some(6));

/// Adds a line to `out` and gives its hash. `node` is a JSON string.
pub(crate) fn write(
    node: &str,
    (seq, prev): (u64, &Hash),
    time: Timestamp,
    entry: &Entry,
    out: &mut Vec<u8>,
) -> Hash {
    let start = out.len();
    let mut number = itoa::Buffer::new();
    put(out, [OPENING, node.as_bytes(), SEQ, number.format(seq).as_bytes(), TIMESTAMP]);
    TIME.print_timestamp(&time, &mut *out).expect("writing to memory cannot fail");
    out.push(b'"');
    // The entry's own braces give way, so that its fields join the line's.
    let brace = out.len();
    serde_json::to_writer(&mut *out, entry).expect("an entry is plain data");
    out[brace] = b',';
    out.pop();
    put(out, [PREV, &digits(prev), b"\""]);
    let hash = Hex(blake3::hash(&out[start..]).into());
    put(out, [HASH, &digits(&hash), CLOSING]);
    hash
}

/// A line's place in the chain.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Link {
    pub(crate) seq: u64,
    pub(crate) prev: Hash,
    pub(crate) hash: Hash,
}

impl Link {
    /// Checks `line` against its own hash. The rest is read from its fixed places, without parsing.
    pub(crate) fn of(line: &[u8]) -> Result<Self, Damage> {
        let split = line.len().checked_sub(ENDING_BYTES).ok_or(Damage::Unreadable)?;
        let (hashed, ending) = line.split_at(split);
        let hash = Hex(blake3::hash(hashed).into());
        if !states(ending, &hash) {
            return Err(if ending.starts_with(HASH) {
                Damage::Changed
            } else {
                Damage::Unreadable
            });
        }
        let read = || {
            let (before, prev) = hashed.strip_suffix(b"\"")?.split_last_chunk::<DIGITS>()?;
            let prev = const_hex::decode_to_array(prev).ok().filter(|_| before.ends_with(PREV));
            Some(Self { seq: head(hashed)?.0, prev: Hex(prev?), hash })
        };
        read().ok_or(Damage::Unreadable)
    }
}

/// Whether `ending` is that of the line with this hash.
pub(crate) fn states(ending: &[u8], hash: &Hash) -> bool {
    ending.strip_prefix(HASH).and_then(|rest| rest.strip_suffix(CLOSING)) == Some(&digits(hash))
}

/// A line's `seq` and `entry_type`.
pub(crate) fn head(line: &[u8]) -> Option<(u64, &[u8])> {
    // A quote inside a string is escaped, so the first match is the field itself.
    static SEQ_FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(SEQ));
    let rest = line.strip_prefix(OPENING)?;
    let (seq, rest) = split_before(b',', &rest[SEQ_FINDER.find(rest)? + SEQ.len()..])?;
    let (_, rest) = split_before(b',', rest.strip_prefix(TIMESTAMP)?)?;
    let (entry_type, _) = split_before(b'"', rest.strip_prefix(TYPE)?)?;
    Some((str::from_utf8(seq).ok()?.parse().ok()?, entry_type))
}

pub(crate) fn entry_type(line: &[u8]) -> &[u8] {
    head(line).map_or(b"", |(_, entry_type)| entry_type)
}

/// Whether `rest`, which has no line end, is a whole entry and then some other byte. A crash leaves
/// only the beginning of a line, never that.
pub(crate) fn has_a_changed_end(rest: &[u8]) -> bool {
    rest.split_last().is_some_and(|(_, whole)| Link::of(&[whole, b"\n"].concat()).is_ok())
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

/// Each line of `bytes`, with its end.
pub(crate) fn lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        bytes.split_off(..end).filter(|line| !line.is_empty())
    })
}

fn split_before(mark: u8, bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    Some(bytes.split_at(bytes.iter().position(|byte| *byte == mark)?))
}

fn digits(hash: &Hash) -> [u8; DIGITS] {
    let mut digits = [0; DIGITS];
    const_hex::encode_to_slice(hash.0, &mut digits).expect("32 bytes make 64 digits");
    digits
}

fn put<const N: usize>(out: &mut Vec<u8>, pieces: [&[u8]; N]) {
    pieces.iter().for_each(|piece| out.extend_from_slice(piece));
}
