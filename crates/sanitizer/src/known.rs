//! Values that a request has shown to be private, found again where nothing else marks them.
//!
//! A restored password comes back in the next turn's history without its label. So a value is hidden
//! from its first finding onward. Earlier texts are left alone: they were sent in earlier turns, and
//! changing them would break prompt caches and signatures.

use std::collections::HashMap;

use crate::{Finding, Kind};

const START_BYTES: usize = 3;

/// Longer values, such as private keys, are known by their own form.
const MOST_BYTES: usize = 255;

/// A secret this long is no accident even inside a word, as in `mysql -pSECRET`.
const UNMISTAKABLE_BYTES: usize = 8;

/// Default passwords that are also everyday words of code. Hiding each use would mangle a prompt.
const STOCK_SECRETS: [&str; 14] = [
    "admin", "default", "example", "guest", "mongo", "mysql", "pass", "password", "postgres",
    "redis", "root", "secret", "test", "user",
];

const FILTER_WORDS: usize = 1024;

#[derive(Default)]
pub(crate) struct Known {
    kinds: HashMap<Box<[u8]>, Kind>,
    /// The lengths of the values that begin with each start.
    lengths: HashMap<[u8; START_BYTES], Vec<u8>>,
    /// A bit for each start, so that nearly every place is dismissed with one load.
    filter: Option<Box<[u64; FILTER_WORDS]>>,
}

impl Known {
    /// Notes `value`, and gives the kind under which it was first seen.
    pub(crate) fn learn(&mut self, kind: Kind, value: &str) -> Kind {
        let is_stock = kind == Kind::Secret
            && STOCK_SECRETS.iter().any(|word| word.eq_ignore_ascii_case(value));
        let Some(start) =
            value.as_bytes().first_chunk().filter(|_| value.len() <= MOST_BYTES && !is_stock)
        else {
            return kind;
        };
        if let Some(first) = self.kinds.get(value.as_bytes()) {
            return *first;
        }
        self.kinds.insert(value.as_bytes().into(), kind);
        let lengths = self.lengths.entry(*start).or_default();
        if !lengths.contains(&(value.len() as u8)) {
            lengths.push(value.len() as u8);
        }
        let (word, bit) = slot(start);
        self.filter.get_or_insert_with(|| Box::new([0; FILTER_WORDS]))[word] |= bit;
        kind
    }

    /// Adds each use of a known value in `text` to `found`, in order of their starts.
    pub(crate) fn find(&self, text: &str, found: &mut Vec<Finding>) {
        let Some(filter) = &self.filter else { return };
        let mut resume = 0;
        for (at, start) in text.as_bytes().array_windows().enumerate() {
            let (word, bit) = slot(start);
            if filter[word] & bit != 0
                && at >= resume
                && let Some(finding) = self.longest_at(text, at, start)
            {
                resume = finding.end;
                found.push(finding);
            }
        }
    }

    fn longest_at(&self, text: &str, at: usize, start: &[u8; START_BYTES]) -> Option<Finding> {
        let splits_a_word = |at| {
            text[..at].ends_with(char::is_alphanumeric)
                && text[at..].starts_with(char::is_alphanumeric)
        };
        let uses = self.lengths.get(start)?.iter().filter_map(|length| {
            let range = at..at + usize::from(*length);
            let kind = *self.kinds.get(text.as_bytes().get(range.clone())?)?;
            let is_unmistakable = kind == Kind::Secret && range.len() >= UNMISTAKABLE_BYTES;
            (is_unmistakable || !(splits_a_word(range.start) || splits_a_word(range.end)))
                .then(|| kind.at(range))
        });
        uses.max_by_key(|finding| finding.end)
    }
}

fn slot(&[a, b, c]: &[u8; START_BYTES]) -> (usize, u64) {
    let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> 16;
    (hash as usize / 64, 1 << (hash % 64))
}
