//! Between a JSON string's text and its spelling.

use std::{borrow::Cow, ops::Range};

use jiter::Jiter;

/// `text` as it is spelled between the quotes of a JSON string.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.bytes().any(|byte| matches!(byte, ..0x20 | b'"' | b'\\')) {
        return text.into();
    }
    let quoted = serde_json::to_string(text).expect("a string can always be written to memory");
    quoted[1..quoted.len() - 1].to_owned().into()
}

/// The text that `spelling` stands for between quotes, if it is valid there.
pub fn unescape(spelling: &str) -> Option<String> {
    let quoted = format!("\"{spelling}\"");
    let mut reader = Jiter::new(quoted.as_bytes());
    let text = reader.next_str().ok()?.to_owned();
    reader.finish().ok().map(|()| text)
}

/// Finds where places in a string's text are in its spelling.
pub struct Spelled<'a> {
    spelling: &'a [u8],
    /// A place in the spelling, and the same place in the text.
    at: (usize, usize),
}

impl<'a> Spelled<'a> {
    /// `spelling` must be valid between quotes.
    pub fn new(spelling: &'a [u8]) -> Self {
        Self { spelling, at: (0, 0) }
    }

    /// Where `text` is spelled. Each range must come after the last, and lie between characters.
    pub fn range(&mut self, text: Range<usize>) -> Range<usize> {
        self.advance(text.start)..self.advance(text.end)
    }

    fn advance(&mut self, target: usize) -> usize {
        while let (spelled, read) = self.at
            && read < target
        {
            let ahead = &self.spelling[spelled..spelled + target - read];
            let (spelling, text) = match memchr::memchr(b'\\', ahead) {
                Some(0) => leading_escape(&self.spelling[spelled..])
                    .map_or((1, 1), |(length, meaning)| (length, meaning.len_utf8())),
                plain => (plain.unwrap_or(ahead.len()), plain.unwrap_or(ahead.len())),
            };
            self.at = (spelled + spelling, read + text);
        }
        self.at.0
    }
}

/// The length and the meaning of the escape that opens `spelling`, if a valid one does.
pub fn leading_escape(spelling: &[u8]) -> Option<(usize, char)> {
    let unit = |at: usize| {
        let digits = spelling.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
    };
    let meaning = match spelling.strip_prefix(b"\\")?.first()? {
        b'u' => {
            let meaning = char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)]).next()?.ok()?;
            return Some((6 * meaning.len_utf16(), meaning));
        }
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        mark @ (b'"' | b'\\' | b'/') => char::from(*mark),
        _ => return None,
    };
    Some((2, meaning))
}

/// Other text for a stretch of some text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Splice {
    /// The stretch.
    pub range: Range<usize>,
    /// What takes its place.
    pub with: String,
}

impl Splice {
    /// `bytes` with `splices` made, in any order. Nothing if there are none.
    pub(crate) fn apply_any(mut splices: Vec<Self>, bytes: &[u8]) -> Option<Vec<u8>> {
        splices.sort_by_key(|splice| splice.range.start);
        (!splices.is_empty()).then(|| Self::apply(&splices, bytes))
    }

    /// `bytes` with `splices` made, which are in order and disjoint.
    pub fn apply(splices: &[Self], bytes: &[u8]) -> Vec<u8> {
        let added: usize = splices.iter().map(|splice| splice.with.len()).sum();
        let (mut out, mut copied) = (Vec::with_capacity(bytes.len() + added), 0);
        for Self { range, with } in splices {
            out.extend_from_slice(&bytes[copied..range.start]);
            out.extend_from_slice(with.as_bytes());
            copied = range.end;
        }
        out.extend_from_slice(&bytes[copied..]);
        out
    }
}
