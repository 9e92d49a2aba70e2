//! Private keys in PEM, OpenSSH, PGP and PuTTY files.

use crate::find::spelling::{is_one_of, run, run_back};
use crate::find::word::Word;
use crate::find::{Finding, Kind};

/// Shorter than any key, and longer than the `...` that stands for one in documentation.
const MIN_BODY: usize = 16;

/// The key whose first line holds `word`. One that was cut short ends with its last line of base64.
#[inline(never)]
pub(crate) fn private_key(word: &Word) -> Option<Finding> {
    let (text, bytes) = (word.text, word.text.as_bytes());
    if text[word.start..].starts_with("TTY-User-Key-File-") {
        return putty_key(text, word.left().strip_suffix("Pu")?.len());
    }
    let dashes = run_back(word.bytes_before(), 5, |byte| byte == b'-' || byte == b' ');
    let in_title = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ';
    let title_end = word.end + run(&bytes[word.end..], 40, in_title);
    if dashes < 4 || !text[word.end..title_end].contains("PRIVATE KEY") {
        return None;
    }
    let body = title_end + run(&bytes[title_end..], 5, |byte| byte == b'-');
    let mut end = body;
    let mut at = body;
    // Between two lines of base64 may stand headers, indentation, quotes and escapes.
    while at < bytes.len() && at - end < 120 && !bytes[at..].starts_with(b"----") {
        let len =
            run(&bytes[at..], usize::MAX, |b| b.is_ascii_alphanumeric() || is_one_of(b, b"+/="));
        at += len.max(1);
        if len >= MIN_BODY {
            end = at;
        }
    }
    if end == body {
        return None;
    }
    let footer = at + run(&bytes[at..], 6, |byte| byte == b'-' || byte == b' ');
    if bytes[footer..].starts_with(b"END") {
        end = footer + run(&bytes[footer..], 40, in_title);
        end += run(&bytes[end..], 5, |byte| byte == b'-');
    }
    Some(Kind::Secret.at(word.start - dashes..end))
}

fn putty_key(text: &str, start: usize) -> Option<Finding> {
    let is_part = |line: &&str| line.contains(": ") || !line.trim().contains(' ');
    let mut end = start;
    for line in text[start..].split_inclusive('\n').take_while(is_part) {
        end += line.len();
        if line.contains("Private-MAC") {
            break;
        }
    }
    // A line that only mentions the format is hidden too, so that none is read twice.
    let line_end = || text[start..].find('\n').map_or(text.len(), |len| start + len);
    let end = if end == start { line_end() } else { text[..end].trim_end().len() };
    Some(Kind::Secret.at(start..end))
}
