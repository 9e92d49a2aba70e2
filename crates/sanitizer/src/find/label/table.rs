//! CSV, TSV and Markdown tables, where a heading labels every cell below it.

use std::ops::Range;

use super::Label;
use crate::find::Finding;
use crate::find::spelling::{is_one_of, run, run_back};
use crate::find::word::Word;

const MAX_COLUMNS: usize = 64;
const MAX_HEADER: usize = 1024;
const MAX_HEADING: usize = 48;
const DELIMITERS: [u8; 4] = *b"\t|;,";

/// Whether the label that ends with `word` is at the end of a cell, or nearly so.
pub(crate) fn may_head_a_column(word: &Word) -> bool {
    let right = word.right().as_bytes();
    let suffix = run(right, 8, |byte| byte.is_ascii_alphanumeric() || is_one_of(byte, b"_ \""));
    let padding = run(&right[suffix..], MAX_HEADING, |byte| byte == b' ');
    match right[suffix + padding..] {
        // A line of code.
        [b',' | b';', b'\n', ..] => false,
        [delimiter, ..] => is_one_of(delimiter, b"\t|;,\r\n"),
        [] => false,
    }
}

/// Reads the table whose header line holds `at`, if it is one. Returns how far it looked.
pub(crate) fn read(text: &str, at: usize, found: &mut Vec<Finding>) -> usize {
    let bytes = text.as_bytes();
    let in_header = |byte| !matches!(byte, b'\n' | b'=' | b'{' | b'<' | b':' | b'&' | b'[' | b'`');
    let reach = bytes.len().min(at + MAX_HEADER);
    let Some(len) = memchr::memchr(b'\n', &bytes[at..reach]) else { return reach };
    let mut end = at + len;
    // A line of code or prose ends with a delimiter, or with a long stretch that has none.
    let dangles = matches!(bytes[at..end].trim_ascii_end(), [.., b',' | b';']);
    let last_heading = run_back(&bytes[..end], MAX_HEADING + 1, |byte| {
        in_header(byte) && !is_one_of(byte, &DELIMITERS)
    });
    if dangles || last_heading > MAX_HEADING {
        return end;
    }
    let start = end - run_back(&bytes[..end], MAX_HEADER, in_header);
    if start > at {
        return start;
    }
    if !(start == 0 || matches!(bytes[start - 1], b'\n' | b':')) {
        return end;
    }
    let is_in_line = |delimiter: &u8| memchr::memchr(*delimiter, &bytes[start..end]).is_some();
    let Some(delimiter) = DELIMITERS.into_iter().find(is_in_line) else {
        return end;
    };
    let header = start..end;
    let width = cells(text, header.clone(), delimiter).count();
    let row_after = |end: usize| {
        let rest = bytes.get(end + 1..)?;
        let row = end + 1..end + 1 + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        (cells(text, row.clone(), delimiter).count() == width).then_some(row)
    };
    let is_heading = |cell: Range<usize>| cell.len() <= MAX_HEADING;
    if !cells(text, header.clone(), delimiter).all(is_heading) || row_after(end).is_none() {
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

/// The cells of a line, without their padding and quotes.
fn cells(text: &str, line: Range<usize>, delimiter: u8) -> impl Iterator<Item = Range<usize>> {
    let (mut start, mut quoted) = (line.start, false);
    let ends_a_cell = move |&byte: &u8| {
        quoted ^= byte == b'"';
        byte == delimiter && !quoted
    };
    text.as_bytes()[line].split(ends_a_cell).map(move |cell| {
        let is_padding = |byte| matches!(byte, b' ' | b'"' | b'\r');
        let before = run(cell, cell.len(), is_padding);
        let after = run_back(&cell[before..], cell.len(), is_padding);
        let span = start + before..start + cell.len() - after;
        start += cell.len() + 1;
        span
    })
}
