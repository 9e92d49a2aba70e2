//! Finding what must be hidden.
//!
//! Nearly all text is innocent, so the work is in two stages. [`triggers`] reads every byte, 64 at
//! a time, and marks the few places where something could start. [`scan`] visits those and hands
//! each to the readers of one kind, which look a bounded distance either way.

mod address;
mod edges;
mod email;
mod escapes;
mod finding;
mod kind;
mod label;
pub(crate) mod lanes;
mod lexicon;
mod number;
mod patterns;
mod person;
mod reading;
mod rules;
mod scan;
mod secret;
mod spelling;
mod triggers;
mod word;

pub use finding::Finding;
pub(crate) use finding::merge_overlaps;
pub use kind::{Kind, UnknownKind};
pub use rules::{Rules, RulesError};

use label::Label;
use rules::CompiledRules;

/// Whether `word` is one word, and more often an everyday one than a name: `Will`, but not `Smith`.
pub(crate) fn is_everyday_word(word: &str) -> bool {
    use lexicon::Class;
    word.chars().all(char::is_alphabetic) && {
        let class = Class::of(word);
        class.is(Class::FUNCTION | Class::CALENDAR)
            || class.is(Class::ENGLISH) && !class.is(Class::COMMON_SURNAME)
    }
}

/// Finds secrets and personal data. One serves any number of threads.
#[derive(Debug, Clone)]
pub struct Detector {
    rules: CompiledRules,
}

impl Detector {
    /// A detector of every built-in kind, and of what `rules` add.
    pub fn new(rules: &Rules) -> Result<Self, RulesError> {
        Ok(Self { rules: CompiledRules::new(rules)? })
    }

    /// Replaces the contents of `found` with the findings in `text`, sorted and disjoint.
    ///
    /// Findings that overlap become one, which is a secret if either was.
    pub fn find(&self, text: &str, found: &mut Vec<Finding>) {
        self.find_labelled("", text, found);
    }

    /// Like [`find`](Self::find), for a value kept under the key `label`, such as `first_name`.
    pub fn find_labelled(&self, label: &str, text: &str, found: &mut Vec<Finding>) {
        found.clear();
        if let Some(label) = Label::of_key(label) {
            found.extend(label.read_whole(text, 0..text.len()));
        }
        scan::scan(text, found);
        escapes::rescan(text, found);
        self.rules.add_matches(text, found);
        if !found.is_empty() {
            found.sort_by_key(|finding| finding.start);
            self.rules.drop_exempt(text, found);
            merge_overlaps(found);
        }
    }
}
