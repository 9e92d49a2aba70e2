//! CSV, TSV and Markdown tables, where a heading labels every cell below it.

use std::ops::Range;

use super::Label;
use crate::find::Finding;
use crate::find::lanes::{alphanumeric, any_of, padded, span, span_back};
use crate::find::spelling::{is_one_of, run, run_back};
use crate::find::word::Word;

const MAX_COLUMNS: usize = 64;
const MAX_HEADER: usize = 1024;
const MAX_HEADING: usize = 48;
const DELIMITERS: [u8; 4] = *b"\t|;,";

/// Whether the label that ends with `word` is at the end of a cell, or nearly so.
pub(crate) fn may_head_a_column(word: &Word) -> bool {
    let right = word.bytes_after();
    let suffix = span(right, 8, |lane| alphanumeric(lane) | any_of(lane, b"_ \""));
    let padding = span(&right[suffix..], MAX_HEADING, |lane| any_of(lane, b" "));
    let [delimiter, next] = padded(right, suffix + padding);
    let ends_a_line_of_code = is_one_of(delimiter, b",;") & (next == b'\n');
    is_one_of(delimiter, b"\t|;,\r\n") & !ends_a_line_of_code
}

/// The line that holds `at`, if it may be a table's header. Otherwise, how far none can be.
pub(crate) fn header_around(text: &str, at: usize) -> Result<Range<usize>, usize> {
    let bytes = text.as_bytes();
    let in_header = |lane| !any_of(lane, b"\n={<:&[`");
    let len = span(&bytes[at..], MAX_HEADER, in_header);
    let end = at + len;
    if len == MAX_HEADER || bytes.get(end) != Some(&b'\n') {
        return Err(end);
    }
    let start = at - span_back(&bytes[..at], MAX_HEADER - len, in_header);
    // A line of code or prose ends with a delimiter, or with a long stretch that has none.
    let dangles = matches!(bytes[at..end].trim_ascii_end(), [.., b',' | b';']);
    let last_heading = span_back(&bytes[..end], MAX_HEADING + 1, |lane| !any_of(lane, &DELIMITERS));
    let is_whole = start == 0 || matches!(bytes[start - 1], b'\n' | b':');
    let is_parted = last_heading < (end - start).min(MAX_HEADING + 1);
    if is_whole && is_parted && !dangles { Ok(start..end) } else { Err(end) }
}

/// Reads the table under `header`, if there is one. Returns how far it looked.
#[inline(never)]
pub(crate) fn read(text: &str, header: Range<usize>, found: &mut Vec<Finding>) -> usize {
    let (bytes, Range { start, mut end }) = (text.as_bytes(), header.clone());
    let is_in_line = |delimiter: &u8| memchr::memchr(*delimiter, &bytes[start..end]).is_some();
    let Some(delimiter) = DELIMITERS.into_iter().find(is_in_line) else {
        return end;
    };
    let width_of = |line: Range<usize>| {
        let mut ends = ends_a_cell(delimiter);
        let line = &bytes[line];
        memchr::memchr2_iter(delimiter, b'"', line).filter(|&at| ends(&line[at])).count()
    };
    let width = width_of(header.clone());
    let row_after = |end: usize| {
        let rest = bytes.get(end + 1..)?;
        let row = end + 1..end + 1 + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        (width_of(row.clone()) == width).then_some(row)
    };
    let is_heading = |cell: Range<usize>| cell.len() <= MAX_HEADING;
    if row_after(end).is_none() || !cells(text, header.clone(), delimiter).all(is_heading) {
        return end;
    }

    let mut labels = [None; MAX_COLUMNS];
    for (label, heading) in labels.iter_mut().zip(cells(text, header, delimiter)) {
        *label = Label::of_key(&text[heading]);
    }
    while let Some(row) = row_after(end) {
        end = row.end;
        for (label, cell) in labels.iter().zip(cells(text, row, delimiter)) {
            found.extend(label.and_then(|label| label.read_whole(text, cell)));
        }
    }
    end
}

/// A test for each byte of a line in turn.
fn ends_a_cell(delimiter: u8) -> impl FnMut(&u8) -> bool {
    let mut quoted = false;
    move |&byte| {
        quoted ^= byte == b'"';
        byte == delimiter && !quoted
    }
}

/// The cells of a line, without their padding and quotes.
fn cells(text: &str, line: Range<usize>, delimiter: u8) -> impl Iterator<Item = Range<usize>> {
    let mut start = line.start;
    text.as_bytes()[line].split(ends_a_cell(delimiter)).map(move |cell| {
        let is_padding = |byte| matches!(byte, b' ' | b'"' | b'\r');
        let before = run(cell, cell.len(), is_padding);
        let after = run_back(&cell[before..], cell.len(), is_padding);
        let span = start + before..start + cell.len() - after;
        start += cell.len() + 1;
        span
    })
}
