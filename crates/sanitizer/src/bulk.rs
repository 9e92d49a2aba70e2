//! Counts structured personal records: the rows of a pasted table, or like objects.
//!
//! Only different values count, so that a long transcript of two people is no bulk.

use std::collections::{HashMap, HashSet};

use doorman_wire::chat::Text;

use crate::{Finding, Kind};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub(crate) struct Bulk {
    pub(crate) most_records: usize,
    /// The values seen under each key of each of the request's own arrays.
    columns: HashMap<(usize, String), HashSet<String>>,
}

impl Bulk {
    pub(crate) fn new(most_records: usize) -> Self {
        Self { most_records, columns: HashMap::new() }
    }

    /// Whether this text takes some table past the limit.
    pub(crate) fn is_passed_by(&mut self, text: Text<'_>, found: &[Finding]) -> bool {
        // A log is full of addresses and tokens, and is no list of people.
        let personal = || {
            found.iter().filter(|one| !matches!(one.kind, Kind::Secret | Kind::Ip | Kind::Custom))
        };
        if let Some((table, first)) = text.table.zip(personal().next()) {
            let column = self.columns.entry((table, text.label.to_owned())).or_default();
            column.insert(text.text[first.start..first.end].to_owned());
            if column.len() > self.most_records {
                return true;
            }
        }
        found.len() > self.most_records && {
            let personal: Vec<_> = personal().copied().collect();
            like_objects(text.text, &personal).max(like_rows(text.text, &personal))
                > self.most_records
        }
    }
}

/// The most values under one quoted key, as JSON and Python write them, or in one XML element.
fn like_objects(text: &str, found: &[Finding]) -> usize {
    let mut columns: HashMap<&str, HashSet<&str>> = HashMap::new();
    for finding in found {
        let before =
            &text[text.ceil_char_boundary(finding.start.saturating_sub(80))..finding.start];
        let quoted_key = || {
            let key = before
                .trim_end_matches(['"', '\'', ' '])
                .strip_suffix(':')?
                .strip_suffix(['"', '\''])?;
            key.rsplit(['"', '\'']).next()
        };
        let element = || before.strip_suffix('>')?.rsplit_once('<').map(|(_, name)| name);
        if let Some(key) = quoted_key().or_else(element).filter(|key| !key.starts_with('/')) {
            columns.entry(key).or_default().insert(&text[finding.start..finding.end]);
        }
    }
    columns.values().map(HashSet::len).max().unwrap_or(0)
}

/// The most people in one run of lines that have the same number of one separator.
fn like_rows(text: &str, mut found: &[Finding]) -> usize {
    let mut runs: [(usize, HashSet<Vec<&str>>); 4] = Default::default();
    let (mut start, mut most) = (0, 0);
    for line in text.split_inclusive('\n') {
        let row = found
            .split_off(..found.partition_point(|one| one.start < start + line.len()))
            .unwrap_or_default();
        let counts = separators(line, start, row);
        start += line.len();
        if line.trim().is_empty() {
            continue;
        }
        for ((columns, people), count) in runs.iter_mut().zip(counts) {
            if std::mem::replace(columns, count) != count {
                *people = HashSet::new();
            }
            if count > 0 && !row.is_empty() {
                people.insert(row.iter().map(|one| &text[one.start..one.end]).collect());
                most = most.max(people.len());
            }
        }
    }
    most
}

/// How many of each separator a line has, outside quotes and outside its findings.
fn separators(line: &str, start: usize, mut found: &[Finding]) -> [usize; 4] {
    let (mut counts, mut is_quoted) = ([0; 4], false);
    for (at, byte) in (start..).zip(line.bytes()) {
        if found.first().is_some_and(|one| one.end <= at) {
            found = &found[1..];
        }
        is_quoted ^= byte == b'"';
        // A comma may belong to an address; the other separators part cells even so.
        let is_in_value = is_quoted
            || (byte == b','
                && found.first().is_some_and(|one| one.start <= at)
                && line[at - start + 1..].starts_with(' '));
        for (count, separator) in counts.iter_mut().zip(SEPARATORS) {
            *count += usize::from(byte == separator && !is_in_value);
        }
    }
    counts
}
