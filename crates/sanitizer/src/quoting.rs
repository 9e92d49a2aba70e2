//! Guesses whether a place in free text is inside a string literal, where a value must be escaped.
//!
//! Scrubbing and restoring make the same guess from the same line. So even a wrong guess gives back
//! exactly what was there, whichever lines the model copies.

#[derive(Debug, Default, Clone)]
pub(crate) struct Quoting {
    is_inside: bool,
    is_after_backslash: bool,
    /// Whether the line has had a bracket or a literal, after which a comma is no longer prose.
    is_code: bool,
    is_indented: bool,
    /// The line's last bytes outside literals, less white space.
    recent: [Option<u8>; 2],
}

impl Quoting {
    pub(crate) fn is_inside(&self) -> bool {
        self.is_inside
    }

    /// Takes the text up to the next placeholder.
    pub(crate) fn read(&mut self, mut text: &[u8]) {
        if let Some(end) = memchr::memrchr(b'\n', text) {
            (*self, text) = (Self::default(), &text[end + 1..]);
        }
        while !text.is_empty() {
            let read =
                if self.is_inside { self.read_inside(text) } else { self.read_outside(text) };
            text = &text[read..];
        }
    }

    /// Takes a placeholder, whatever it stands for.
    pub(crate) fn pass_placeholder(&mut self) {
        self.read(b"_");
    }

    fn read_inside(&mut self, text: &[u8]) -> usize {
        if std::mem::take(&mut self.is_after_backslash) {
            return 1;
        }
        let Some(at) = memchr::memchr2(b'"', b'\\', text) else { return text.len() };
        self.is_after_backslash = text[at] == b'\\';
        self.is_inside = self.is_after_backslash;
        at + 1
    }

    fn read_outside(&mut self, text: &[u8]) -> usize {
        let quote = memchr::memchr(b'"', text);
        self.note(&text[..quote.unwrap_or(text.len())]);
        let Some(at) = quote else { return text.len() };
        self.is_inside = match self.recent {
            [_, Some(b'{' | b'[' | b'(' | b'=')] | [Some(b'"'), Some(b':')] => true,
            [_, Some(b',')] => self.is_code,
            // A key or an item of pretty-printed JSON.
            [_, None] => self.is_indented,
            _ => false,
        };
        self.is_code |= self.is_inside;
        self.note(b"\"");
        at + 1
    }

    fn note(&mut self, text: &[u8]) {
        self.is_code = self.is_code || memchr::memchr3(b'{', b'[', b'(', text).is_some();
        self.is_indented |= !text.is_empty();
        let mut newest_first = text.iter().rev().copied().filter(|byte| !b" \t\r".contains(byte));
        if let Some(last) = newest_first.next() {
            self.recent = [newest_first.next().or(self.recent[1]), Some(last)];
        }
    }
}
