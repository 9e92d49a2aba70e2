//! CSV, TSV and Markdown tables, where a heading labels every cell below it.

use std::ops::Range;

use super::Label;
use crate::find::Finding;
use crate::find::lanes::{BLOCK, Block, alphanumeric, any_of, padded, span, span_back};
use crate::find::spelling::{is_one_of, run, run_back};
use crate::find::word::Word;

const MAX_COLUMNS: usize = 64;
const MAX_HEADER: usize = 1024;
const MAX_HEADING: usize = 48;
const DELIMITERS: [u8; 4] = *b"\t|;,";

/// Whether the label that ends with `word` is at the end of a cell, or nearly so.
pub(crate) fn may_head_a_column(word: &Word) -> bool {
    let right = word.bytes_after();
    let block = Block::<16>::at(right, 0);
    let in_suffix = block.mask(|lane| alphanumeric(lane) | any_of(lane, b"_ \""));
    let suffix = (in_suffix & 0xff).trailing_ones() as usize;
    let padding = match (block.mask(|lane| any_of(lane, b" ")) >> suffix).trailing_ones() {
        8.. => span(&right[suffix..], MAX_HEADING, |lane| any_of(lane, b" ")),
        few => few as usize,
    };
    let [delimiter, next] = padded(right, suffix + padding);
    let ends_a_line_of_code = is_one_of(delimiter, b",;") & (next == b'\n');
    is_one_of(delimiter, b"\t|;,\r\n") & !ends_a_line_of_code
}

/// The line that holds `at`, if it may be a table's header. Otherwise, how far none can be.
fn header_around(text: &str, at: usize) -> Result<Range<usize>, usize> {
    let bytes = text.as_bytes();
    let in_header = |lane| !any_of(lane, b"\n={<:&[`");
    let len = span(&bytes[at..], MAX_HEADER, in_header);
    let end = at + len;
    if len == MAX_HEADER || bytes.get(end) != Some(&b'\n') {
        return Err(end);
    }
    // A line of code or prose ends with a delimiter, or with a long stretch that has none.
    let dangles = matches!(bytes[at..end].trim_ascii_end(), [.., b',' | b';']);
    let last_heading = span_back(&bytes[..end], MAX_HEADING + 1, |lane| !any_of(lane, &DELIMITERS));
    if dangles || last_heading > MAX_HEADING {
        return Err(end);
    }
    let start = at - span_back(&bytes[..at], MAX_HEADER - len, in_header);
    let is_whole = start == 0 || matches!(bytes[start - 1], b'\n' | b':');
    if is_whole && last_heading < end - start { Ok(start..end) } else { Err(end) }
}

/// A header with a row of the same width under it.
pub(crate) struct Table {
    header: Range<usize>,
    delimiter: u8,
    width: usize,
}

impl Table {
    /// The one whose header holds `at`. Otherwise, how far none can be.
    #[inline(never)]
    pub(crate) fn around(text: &str, at: usize) -> Result<Self, usize> {
        let (bytes, header) = (text.as_bytes(), header_around(text, at)?);
        let is_in_line = |&mark: &u8| memchr::memchr(mark, &bytes[header.clone()]).is_some();
        let delimiter = DELIMITERS.into_iter().find(is_in_line).ok_or(header.end)?;
        let (end, width) = measure_line(bytes, header.start, delimiter);
        let table = Self { header, delimiter, width };
        let is_heading = |cell: Range<usize>| cell.len() <= MAX_HEADING;
        let is_table = table.row_after(bytes, end).is_some()
            && cells(text, table.header.clone(), delimiter).all(is_heading);
        if is_table { Ok(table) } else { Err(end) }
    }

    /// Reads the rows. Returns how far it looked.
    #[inline(never)]
    pub(crate) fn read(&self, text: &str, found: &mut Vec<Finding>) -> usize {
        let (mut labels, mut end) = ([None; MAX_COLUMNS], self.header.end);
        let headings = cells(text, self.header.clone(), self.delimiter);
        for (label, heading) in labels.iter_mut().zip(headings) {
            *label = Label::of_key(&text[heading]);
        }
        while let Some(row) = self.row_after(text.as_bytes(), end) {
            end = row.end;
            for (label, cell) in labels.iter().zip(cells(text, row, self.delimiter)) {
                found.extend(label.and_then(|label| label.read_whole(text, cell)));
            }
        }
        end
    }

    fn row_after(&self, bytes: &[u8], end: usize) -> Option<Range<usize>> {
        let start = (end < bytes.len()).then_some(end + 1)?;
        let (end, width) = measure_line(bytes, start, self.delimiter);
        (width == self.width).then_some(start..end)
    }
}

/// The end of the line at `start`, and the count of its delimiters that are outside quotes.
fn measure_line(bytes: &[u8], start: usize, delimiter: u8) -> (usize, usize) {
    let (mut width, mut quoted) = (0, 0_u64);
    for base in (start..bytes.len()).step_by(BLOCK) {
        let block = <Block>::at(bytes, base);
        let mask = |byte| block.mask(|lane| any_of(lane, &[byte]));
        // Each quote flips all the bits after it.
        let flips = mask(b'"') ^ quoted >> (BLOCK - 1);
        quoted = (0..BLOCK.ilog2()).fold(flips, |quoted, step| quoted ^ quoted << (1 << step));
        let ends = mask(b'\n');
        width += (mask(delimiter) & !quoted & !ends & ends.wrapping_sub(1)).count_ones() as usize;
        if ends != 0 {
            return (base + ends.trailing_zeros() as usize, width);
        }
    }
    (bytes.len(), width)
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
