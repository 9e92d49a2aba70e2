//! Values that a request has shown to be private, found again where nothing else marks them.
//!
//! A restored password comes back in the next turn's history without its label. So a value is hidden
//! from its first finding onward. Earlier texts are left alone: they were sent in earlier turns, and
//! changing them would break prompt caches and signatures.

use crate::find::is_everyday_word;
use crate::search::tidy;
use crate::starts::Starts;
use crate::trie::{Agreement, Trie};
use crate::unescaped::{MOST_LAYERS, Unescaped};
use crate::{Finding, Kind};

/// So much of a value is hidden even if the rest is missing. The search then goes on after it,
/// which keeps time linear however long the values are.
const TELLING_BYTES: usize = 64;

/// A secret this long is no accident even inside a word, as in `mysql -pSECRET`.
const UNMISTAKABLE_BYTES: usize = 8;

/// Default passwords that are also everyday words of code. Hiding each use would mangle a prompt.
const STOCK_SECRETS: [&str; 14] = [
    "admin", "default", "example", "guest", "mongo", "mysql", "pass", "password", "postgres",
    "redis", "root", "secret", "test", "user",
];

#[derive(Default)]
pub(crate) struct Known {
    values: Trie,
    starts: Starts,
}

impl Known {
    /// Notes `value`, and gives the kind under which it was first seen.
    pub(crate) fn learn(&mut self, kind: Kind, value: &str) -> Kind {
        let is_everyday = match kind {
            Kind::Secret => STOCK_SECRETS.iter().any(|word| word.eq_ignore_ascii_case(value)),
            Kind::Person => is_everyday_word(value),
            _ => false,
        };
        let Some(start) = value.as_bytes().first_chunk().filter(|_| !is_everyday) else {
            return kind;
        };
        self.starts.insert(start);
        self.values.insert(value.as_bytes(), kind)
    }

    /// Learns the values in `found`, and adds every other use of a value learnt so far.
    pub(crate) fn add_repeats(&mut self, text: &str, found: &mut Vec<Finding>) {
        for &Finding { kind, start, end } in found.iter() {
            let spelling = &text[start..end];
            self.learn(kind, spelling);
            let meanings =
                std::iter::successors(Unescaped::of(spelling), |last| Unescaped::of(&last.text));
            meanings.take(MOST_LAYERS).for_each(|meaning| _ = self.learn(kind, &meaning.text));
        }
        if !self.starts.is_empty() {
            self.find(text, MOST_LAYERS, found);
            tidy(found);
        }
    }

    fn find(&self, text: &str, layers: usize, found: &mut Vec<Finding>) {
        self.starts.visit(text.as_bytes(), |at| {
            let finding = self.longest_at(text, at);
            found.extend(finding);
            finding.map_or(at + 1, |finding| finding.end)
        });
        if let Some(unescaped) = (layers > 0).then(|| Unescaped::of(text)).flatten() {
            let outer = found.len();
            self.find(&unescaped.text, layers - 1, found);
            found[outer..].iter_mut().for_each(|inner| *inner = unescaped.in_source(inner));
        }
    }

    fn longest_at(&self, text: &str, at: usize) -> Option<Finding> {
        let splits_a_word =
            |at| text[..at].ends_with(is_of_a_word) && text[at..].starts_with(is_of_a_word);
        let is_use = |&Agreement { length, kind, is_whole }: &Agreement| {
            let is_unmistakable = kind == Kind::Secret && length >= UNMISTAKABLE_BYTES;
            length >= TELLING_BYTES
                || is_whole
                    && (is_unmistakable || !(splits_a_word(at) || splits_a_word(at + length)))
        };
        let longest = self.values.walk(&text.as_bytes()[at..]).filter(is_use).last()?;
        Some(longest.kind.at(at..text.floor_char_boundary(at + longest.length)))
    }
}

/// Thai, Chinese, Japanese and their neighbours put no space between a value and the next word.
fn is_of_a_word(letter: char) -> bool {
    letter.is_alphanumeric() && matches!(letter, ..'\u{e00}' | '\u{1e00}'..'\u{2000}')
}
