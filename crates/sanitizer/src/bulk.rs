//! Counts structured personal records, by the different values in each column.
//!
//! Only values that fill a cell count, so a transcript, a log or a changelog is no bulk.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use doorman_wire::texts::Text;

use crate::{Finding, Kind, cell::Cell};

/// Prose sets off a name with commas now and then. Such cells count only while they are this close.
const LOOSE_REACH: usize = 1024;

pub(crate) struct Bulk {
    pub(crate) most_records: usize,
    /// Of the request's own arrays and objects.
    data: Columns,
}

impl Bulk {
    pub(crate) fn new(most_records: usize) -> Self {
        Self { most_records, data: Columns::default() }
    }

    /// Whether this text takes some table past the limit.
    pub(crate) fn is_passed_by(&mut self, offered: Text<'_>, found: &[Finding]) -> bool {
        let Text { text, label, table, position, .. } = offered;
        // A log is full of addresses and tokens, and is no list of people.
        let personal =
            found.iter().filter(|one| !matches!(one.kind, Kind::Secret | Kind::Ip | Kind::Custom));
        let in_data = table.zip(personal.clone().next()).map_or(0, |(table, first)| {
            self.data.add((table, first.kind), (label, position), &text[first.start..first.end])
        });
        in_data > self.most_records
            || found.len() > self.most_records
                && records(text, personal).any(|count| count > self.most_records)
    }
}

/// For each of the findings that fills a cell, how many records its table has by then.
fn records<'a>(
    text: &str,
    found: impl Iterator<Item = &'a Finding>,
) -> impl Iterator<Item = usize> {
    let (mut firm, mut loose) = (Columns::default(), Columns::default());
    let (mut in_row, mut last_end) = ([0; Kind::ALL.len()], 0);
    found.filter_map(move |&Finding { kind, start, end }| {
        let cell = Cell::between(&text[..start], &text[end..])?;
        let gap = &text[std::mem::replace(&mut last_end, end)..start];
        if gap.contains(['\n', '[', '{', '(']) || gap.contains("\\n") {
            in_row.fill(0);
        }
        if gap.len() > LOOSE_REACH {
            loose = Columns::default();
        }
        in_row[kind as usize] += 1;
        let column = cell.key.ok_or(in_row[kind as usize]);
        let loosely = loose.add(kind, column, &text[start..end]);
        Some(if cell.is_firm {
            firm.add(kind, column, &text[start..end]).max(loosely)
        } else {
            loosely
        })
    })
}

/// The hashes of the values in each column, under the hash of its name.
#[derive(Default)]
struct Columns(HashMap<u64, HashSet<u64>>);

impl Columns {
    /// Gives the table's size as far as `value` shows it: down its column, or across the columns,
    /// since a flat list or an object keyed by id has a column for each record.
    fn add(&mut self, table: impl Hash, column: impl Hash, value: &str) -> usize {
        let value = self.0.hasher().hash_one(value);
        let mut add_to = |column| {
            let values = self.0.entry(self.0.hasher().hash_one((&table, column))).or_default();
            values.insert(value);
            values.len()
        };
        match add_to(Some(&column)) {
            1 => add_to(None),
            down => down,
        }
    }
}
