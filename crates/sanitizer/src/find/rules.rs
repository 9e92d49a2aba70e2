//! What an operator adds to the built-in detectors, and exempts from them.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::{Finding, Kind};

/// An operator's own rules. Terms match whole words, in any case.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rules {
    /// Regular expressions whose matches are found as [`Kind::Custom`].
    pub patterns: Vec<String>,
    /// Terms that are found as [`Kind::Custom`].
    pub hide: Vec<String>,
    /// Terms inside which nothing is found.
    pub leave: Vec<String>,
}

/// Why [`Rules`] cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RulesError {
    /// A pattern is no regular expression, or is too big.
    #[error("the pattern `{pattern}` cannot be used: {reason}")]
    Pattern {
        /// The pattern as given.
        pattern: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A list of terms is too big.
    #[error("the terms cannot be used: {0}")]
    Terms(String),
}

#[derive(Debug, Clone)]
pub(super) struct CompiledRules {
    patterns: Vec<Regex>,
    hide: Terms,
    leave: Terms,
}

impl CompiledRules {
    pub(super) fn new(rules: &Rules) -> Result<Self, RulesError> {
        let compile = |pattern: &String| {
            Regex::new(pattern).map_err(|error| RulesError::Pattern {
                pattern: pattern.clone(),
                reason: error.to_string(),
            })
        };
        Ok(Self {
            patterns: rules.patterns.iter().map(compile).collect::<Result<_, _>>()?,
            hide: Terms::new(&rules.hide)?,
            leave: Terms::new(&rules.leave)?,
        })
    }

    pub(super) fn add_matches(&self, text: &str, found: &mut Vec<Finding>) {
        for pattern in &self.patterns {
            let matches = pattern.find_iter(text).filter(|matched| !matched.is_empty());
            found.extend(matches.map(|matched| Kind::Custom.at(matched.range())));
        }
        self.hide.for_each_in(text, |term| found.push(Kind::Custom.at(term)));
    }

    /// Drops the sorted findings that lie wholly inside a term to leave.
    pub(super) fn drop_exempt(&self, text: &str, found: &mut Vec<Finding>) {
        self.leave.for_each_in(text, |term| {
            let first = found.partition_point(|finding| finding.start < term.start);
            for finding in found[first..].iter_mut().take_while(|f| f.start < term.end) {
                if finding.end <= term.end {
                    finding.end = finding.start;
                }
            }
        });
        found.retain(|finding| finding.start < finding.end);
    }
}

#[derive(Debug, Clone)]
struct Terms(Option<AhoCorasick>);

impl Terms {
    fn new(terms: &[String]) -> Result<Self, RulesError> {
        if terms.is_empty() {
            return Ok(Self(None));
        }
        let terms = terms.iter().map(|term| term.trim()).filter(|term| !term.is_empty());
        let searcher =
            AhoCorasick::builder().ascii_case_insensitive(true).build(terms.flat_map(spellings));
        searcher.map(Some).map(Self).map_err(|error| RulesError::Terms(error.to_string()))
    }

    fn for_each_in(&self, text: &str, visit: impl FnMut(Range<usize>)) {
        let Some(searcher) = &self.0 else { return };
        let splits_a_word = |at: usize| {
            // Scripts without case are mostly written without spaces too.
            let in_word = |c: char| c.is_lowercase() || c.is_uppercase() || c.is_ascii_digit();
            text[..at].ends_with(in_word) && text[at..].starts_with(in_word)
        };
        let spans = searcher.find_overlapping_iter(text).map(|matched| matched.range());
        spans.filter(|span| !splits_a_word(span.start) && !splits_a_word(span.end)).for_each(visit);
    }
}

/// The searcher folds only ASCII, so other terms are given in each usual case.
fn spellings(term: &str) -> Vec<String> {
    if term.is_ascii() {
        return vec![term.to_owned()];
    }
    let capitalise = |word: &str| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_uppercase() + &rest.to_lowercase()
    };
    let capitalised = term.split_inclusive(' ').map(capitalise).collect();
    vec![term.to_owned(), term.to_lowercase(), term.to_uppercase(), capitalised]
}
