//! Puts originals back, spelled to suit where they land.

use std::sync::Arc;

use doorman_core::{Originals, Restorer};
use doorman_wire::json::escape;

use crate::quoting::Quoting;
use crate::table::{Original, Table};

impl Originals for Table {
    fn restorer(self: Arc<Self>, is_json: bool) -> Box<dyn Restorer> {
        let position = if is_json { Position::BetweenStrings } else { Position::FreeText };
        Box::new(TextRestorer {
            table: self,
            held: String::new(),
            position,
            quoting: Quoting::default(),
        })
    }

    fn export(&self) -> Vec<u8> {
        self.exported()
    }
}

struct TextRestorer {
    table: Arc<Table>,
    held: String,
    position: Position,
    /// Of the free text, or of the JSON string that we are in, which may itself hold a JSON file.
    quoting: Quoting,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    FreeText,
    BetweenStrings,
    InString,
    AfterBackslash,
}

impl Restorer for TextRestorer {
    fn push(&mut self, piece: &str, is_last: bool) -> String {
        let mut text = std::mem::take(&mut self.held) + piece;
        if !is_last && let Some(start) = self.table.unfinished(&text) {
            self.held = text.split_off(start);
        }
        let table = self.table.clone();
        let (mut out, mut copied) = (String::new(), 0);
        for (range, original) in table.found_in(&text) {
            self.read(&text[copied..range.start]);
            out.push_str(&text[copied..range.start]);
            self.write(original, &mut out);
            copied = range.end;
        }
        self.read(&text[copied..]);
        if copied == 0 { text } else { out + &text[copied..] }
    }
}

impl TextRestorer {
    fn read(&mut self, text: &str) {
        if self.position == Position::FreeText {
            return self.quoting.read(text.as_bytes());
        }
        for byte in text.bytes() {
            self.position = match (self.position, byte) {
                (Position::BetweenStrings, b'"') => {
                    self.quoting = Quoting::default();
                    Position::InString
                }
                (Position::FreeText | Position::BetweenStrings, _) => self.position,
                (Position::InString, b'"') => Position::BetweenStrings,
                (Position::InString, b'\\') => Position::AfterBackslash,
                (position, byte) => {
                    self.quoting.read(&[match (position, byte) {
                        (Position::AfterBackslash, b'n') => b'\n',
                        (Position::AfterBackslash, b't' | b'r') => b' ',
                        _ => byte,
                    }]);
                    Position::InString
                }
            };
        }
    }

    fn write(&mut self, original: &Original, out: &mut String) {
        let spelling = original.spelling(self.quoting.is_inside());
        self.quoting.pass_placeholder();
        match self.position {
            Position::FreeText => out.push_str(&spelling),
            Position::BetweenStrings if is_number(&original.value) => out.push_str(&original.value),
            Position::BetweenStrings => out.extend(["\"", &escape(&original.value), "\""]),
            Position::InString => out.push_str(&escape(&spelling)),
            Position::AfterBackslash => {
                // The model's backslash escaped nothing, so it is completed to stand for itself.
                out.extend(["\\", &escape(&spelling)]);
                self.position = Position::InString;
            }
        }
    }
}

/// Whether `text` is a number by JSON's grammar, which is stricter than Rust's.
fn is_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let digits = unsigned.split(['e', 'E']).next().unwrap_or_default();
    digits.split('.').all(|part| part.starts_with(|first: char| first.is_ascii_digit()))
        && !matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..])
        && text.parse::<f64>().is_ok()
}
