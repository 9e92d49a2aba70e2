//! The bytes of one entry: `{"v":1,"node":…,"seq":…,"timestamp":…,FIELDS,"prev":"…","hash":"…"}`.

use std::{ops::Range, sync::LazyLock};

use doorman_core::Hex;
use doorman_core::ledger::{Entry, Hash};
use jiff::{Timestamp, fmt::temporal::DateTimePrinter};
use memchr::memmem::Finder;
use serde::Deserialize;

use super::{fields, lanes};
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

/// Adds a line for each of `entries` to `out`, after the entry with this `seq` and hash. Gives each
/// one's hash and length. `node` is a JSON string.
pub(crate) fn write<'a>(
    node: &str,
    (last_seq, mut prev): (u64, Hash),
    entries: impl Iterator<Item = &'a (Timestamp, Entry)>,
    out: &mut Vec<u8>,
) -> Vec<(Hash, usize)> {
    // A line is hashed up to its `prev` before that is known, so that many can be hashed at once.
    let draft = |((time, entry), seq)| {
        let start = out.len();
        begin(node, seq, time, entry, out);
        let beginning = start..out.len();
        put(out, [&[0; DIGITS], b"\"", HASH, &[0; DIGITS], CLOSING]);
        beginning
    };
    let beginnings: Vec<_> =
        entries.map(|(time, entry)| (*time, entry)).zip(last_seq + 1..).map(draft).collect();
    let begun =
        lanes::begin(&beginnings.iter().map(|range| &out[range.clone()]).collect::<Vec<_>>());
    let finish = |(Range { start, end }, begun): (Range<usize>, lanes::Begun)| {
        let ending = end + DIGITS + 1;
        out[end..][..DIGITS].copy_from_slice(&digits(&prev));
        prev = begun.finish(&out[start..ending]);
        out[ending + HASH.len()..][..DIGITS].copy_from_slice(&digits(&prev));
        (prev, ending + ENDING_BYTES - start)
    };
    beginnings.into_iter().zip(begun).map(finish).collect()
}

/// Writes a line as far as the digits of its `prev`.
fn begin(node: &str, seq: u64, time: Timestamp, entry: &Entry, out: &mut Vec<u8>) {
    put(
        out,
        [OPENING, node.as_bytes(), SEQ, itoa::Buffer::new().format(seq).as_bytes(), TIMESTAMP],
    );
    TIME.print_timestamp(&time, &mut *out).expect("writing to memory cannot fail");
    out.push(b'"');
    fields::write(entry, out);
    out.extend_from_slice(PREV);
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
        Self::with_hash(line, Hex(blake3::hash(hashed(line)).into()))
    }

    /// The same for many lines, and faster.
    pub(crate) fn of_each<'a>(lines: &'a [&'a [u8]]) -> impl Iterator<Item = Result<Self, Damage>> {
        let all_but_last =
            |line: &&'a [u8]| hashed(line).split_last().map_or(&[][..], |(_, rest)| rest);
        let begun = lanes::begin(&lines.iter().map(all_but_last).collect::<Vec<_>>());
        lines
            .iter()
            .zip(begun)
            .map(|(line, begun)| Self::with_hash(line, begun.finish(hashed(line))))
    }

    fn with_hash(line: &[u8], hash: Hash) -> Result<Self, Damage> {
        let (hashed, ending) = line.split_at(hashed(line).len());
        if !ends_with_hash(ending, &hash) {
            return Err(match ending {
                [.., b'\r', b'\n'] => Damage::LineEnds,
                _ if ending.starts_with(HASH) => Damage::Changed,
                _ => Damage::Unreadable,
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

/// Ends any JSON object as a line ends, with the hash of the rest.
pub(crate) fn with_own_hash(mut object: Vec<u8>) -> Vec<u8> {
    object.pop();
    let hash = digits(&Hex(blake3::hash(&object).into()));
    put(&mut object, [HASH, &hash, CLOSING]);
    object
}

pub(crate) fn has_own_hash(object: &[u8]) -> bool {
    ends_with_hash(object, &Hex(blake3::hash(hashed(object)).into()))
}

/// Whether `lines` end as the line with this hash does.
pub(crate) fn ends_with_hash(lines: &[u8], hash: &Hash) -> bool {
    let ending = &lines[hashed(lines).len()..];
    ending.strip_prefix(HASH).and_then(|rest| rest.strip_suffix(CLOSING)) == Some(&digits(hash))
}

fn hashed(line: &[u8]) -> &[u8] {
    &line[..line.len().saturating_sub(ENDING_BYTES)]
}

/// A line's `seq` and `entry_type`.
pub(crate) fn head(line: &[u8]) -> Option<(u64, &[u8])> {
    // A quote inside a string is escaped, so the first match is the field itself.
    static SEQ_FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(SEQ));
    let rest = line.strip_prefix(OPENING)?;
    let (seq, rest) = split_before(b',', &rest[SEQ_FINDER.find(rest)? + SEQ.len()..])?;
    let (_, rest) = split_before(b',', rest.strip_prefix(TIMESTAMP)?)?;
    let (entry_type, _) = split_before(b'"', rest.strip_prefix(TYPE)?)?;
    let digit = |byte: &u8| char::from(*byte).to_digit(10).map(u64::from);
    Some((
        seq.iter().try_fold(0u64, |seq, byte| seq.checked_mul(10)?.checked_add(digit(byte)?))?,
        entry_type,
    ))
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
    Some(bytes.split_at(memchr::memchr(mark, bytes)?))
}

fn digits(hash: &Hash) -> [u8; DIGITS] {
    let mut digits = [0; DIGITS];
    const_hex::encode_to_slice(hash.0, &mut digits).expect("32 bytes make 64 digits");
    digits
}

fn put<const N: usize>(out: &mut Vec<u8>, pieces: [&[u8]; N]) {
    pieces.iter().for_each(|piece| out.extend_from_slice(piece));
}
