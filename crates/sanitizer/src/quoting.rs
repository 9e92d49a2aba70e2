//! Guesses whether a place in free text is inside a JSON string, where a value must be escaped.
//!
//! Scrubbing and restoring make the same guess from the same text, so even a wrong guess gives back
//! exactly what was there.

#[derive(Debug, Default, Clone)]
pub(crate) struct Quoting {
    is_inside: bool,
    is_after_backslash: bool,
    has_seen_json: bool,
    /// The last bytes outside strings, less white space.
    recent: [u8; 6],
}

impl Quoting {
    pub(crate) fn is_inside(&self) -> bool {
        self.is_inside
    }

    /// Takes the text up to the next placeholder.
    pub(crate) fn read(&mut self, mut text: &[u8]) {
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
        let Some(at) = memchr::memchr3(b'"', b'\\', b'\n', text) else { return text.len() };
        self.is_after_backslash = text[at] == b'\\';
        self.is_inside = self.is_after_backslash;
        at + 1
    }

    fn read_outside(&mut self, text: &[u8]) -> usize {
        let quote = memchr::memchr(b'"', text);
        self.note(&text[..quote.unwrap_or(text.len())]);
        let Some(at) = quote else { return text.len() };
        self.is_inside = match &self.recent {
            [.., b'{' | b'['] | [.., b'"', b':'] => true,
            [before @ .., b','] => {
                self.has_seen_json
                    || matches!(before, [.., b'0'..=b'9' | b']' | b'}'])
                    || ["null", "true", "false"]
                        .iter()
                        .any(|word| before.ends_with(word.as_bytes()))
            }
            _ => false,
        };
        self.has_seen_json |= self.is_inside;
        self.note(b"\"");
        at + 1
    }

    fn note(&mut self, text: &[u8]) {
        let mut recent = [0; 6];
        let newest_first = text
            .iter()
            .rev()
            .filter(|byte| !byte.is_ascii_whitespace())
            .chain(self.recent.iter().rev());
        recent.iter_mut().rev().zip(newest_first).for_each(|(slot, byte)| *slot = *byte);
        self.recent = recent;
    }
}
