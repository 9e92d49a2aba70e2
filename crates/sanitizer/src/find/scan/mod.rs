//! Hands each trigger to the readers that could start there.

mod rewritten;
pub(super) mod typography;

use super::label::table::{self, Table};
use super::label::{self, Label, sql};
use super::lexicon::Class;
use super::person::Names;
use super::triggers::{self, Visitor};
use super::word::Word;
use super::{Finding, Kind, address, email, number, secret};

pub(super) use rewritten::Rewritten;

/// Adds what the built-in detectors find, in no order and with overlaps.
pub(super) fn scan(text: &str, found: &mut Vec<Finding>) {
    scan_with(text, found, Done::default());
}

fn scan_with(text: &str, found: &mut Vec<Finding>, done: Done) {
    let mut scan = Scan { text, found, names: Names::default(), done };
    triggers::visit(text, &mut scan);
    // The bytes C2 and E2 start typeset spaces and hyphens.
    for at in memchr::memchr3_iter(b'@', 0xc2, 0xe2, text.as_bytes()) {
        if text.as_bytes()[at] == b'@' { scan.at_sign(at) } else { scan.symbol(at) }
    }
}

struct Scan<'a> {
    text: &'a str,
    found: &'a mut Vec<Finding>,
    names: Names,
    done: Done,
}

/// How far each reader has read. None goes over the same text twice, which keeps time linear, and
/// none skips text because of another, so a greedy reader cannot leave half a finding in clear.
#[derive(Default)]
struct Done {
    armour: usize,
    commands: usize,
    labels: usize,
    numbers: usize,
    statements: usize,
    streets: usize,
    house_numbers: usize,
    tables: usize,
    tokens: usize,
    typography: usize,
}

impl Scan<'_> {
    fn label(&mut self, word: &Word) {
        if word.start >= self.done.labels
            && label::may_lead(word)
            && let Some(value) = Label::ending_with(word).and_then(|label| label.read_after(word))
        {
            self.done.labels = value.end;
            if value.kind == Kind::Person {
                self.names.recent.add(self.text, value.start..value.end);
            }
            self.found.push(value);
        }
    }

    fn heading(&mut self, word: &Word) {
        if word.start >= self.done.tables && table::may_head_a_column(word) {
            match Table::around(self.text, word.start) {
                Ok(table) if Label::ending_with(word).is_some() => {
                    self.done.tables = table.read(self.text, self.found);
                }
                Ok(_) => {}
                Err(looked) => self.done.tables = looked,
            }
        }
    }

    fn at_sign(&mut self, at: usize) {
        let text = self.text;
        self.found.extend(secret::url_credentials(text, at).or_else(|| email::around(text, at)));
    }

    fn symbol(&mut self, at: usize) {
        if at >= self.done.typography
            && let Some(lines) = typography::lines_around(self.text, at, self.done.typography)
            && let Some(plain) = typography::plain(self.text, lines.clone())
        {
            self.done.typography = lines.end;
            let done = Done { typography: usize::MAX, ..Done::default() };
            plain.read(self.found, |text, found| scan_with(text, found, done));
        }
    }
}

impl Visitor for Scan<'_> {
    #[inline(never)]
    fn word(&mut self, word: &Word) {
        let at = word.start;
        if word.is(label::ENDS_A_LABEL) {
            self.label(word);
            self.heading(word);
        }
        if word.is(Class::ARMOUR) && at >= self.done.armour {
            add(secret::private_key(word), &mut self.done.armour, self.found);
        }
        if word.is(Class::COMMAND) && at >= self.done.commands {
            add(secret::of_command(word), &mut self.done.commands, self.found);
        }
        if word.is(Class::INSERT) && at >= self.done.statements {
            self.done.statements = sql::read(self.text, word.end, self.found);
        }
        if word.is(Class::NAME_CUE) {
            self.found.extend(self.names.read_after_cue(word));
        }
        if address::may_start_with(word) && at >= self.done.streets {
            add(address::from_street_type(word), &mut self.done.streets, self.found);
        }
        if let Some(name) = self.names.read(word) {
            self.found.push(name);
        }
    }

    #[inline(never)]
    fn digit(&mut self, at: usize) {
        if at < self.done.numbers {
            return;
        }
        let token = number::token_around(self.text, at);
        self.done.numbers = token.end;
        if let Some(number) = number::read(self.text, token.clone()) {
            add(Some(number), &mut self.done.numbers, self.found);
            if number.kind == Kind::Postcode && at >= self.done.house_numbers {
                let address = address::from_postcode(self.text, number);
                add(address, &mut self.done.house_numbers, self.found);
            }
        } else if at == token.start && at >= self.done.house_numbers {
            add(address::from_number(self.text, token), &mut self.done.house_numbers, self.found);
        }
    }

    #[inline]
    fn long_run(&mut self, at: usize) {
        if at >= self.done.tokens {
            add(secret::token(self.text, at), &mut self.done.tokens, self.found);
        }
    }
}

fn add(finding: Option<Finding>, done: &mut usize, found: &mut Vec<Finding>) {
    if let Some(finding) = finding {
        *done = finding.end.max(*done);
        found.push(finding);
    }
}
