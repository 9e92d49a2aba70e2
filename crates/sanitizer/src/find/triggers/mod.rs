//! The pass over every byte, which marks where something could start.
//!
//! Wrongly guessed branches and waits for memory cost the most. So places are first marked, a
//! window at a time, and then sifted in batches, both nearly without branches.

mod digits;
mod grounds;
mod marks;
mod masks;
mod sieve;

use super::secret;
use super::word::Word;
use marks::Marks;
use masks::{STRIDE, Window};

/// What is told of each place. Places of one sort come in order.
pub(super) trait Visitor {
    /// A word, or a part of an identifier, that may be a name, a label or a street.
    fn word(&mut self, word: &Word);
    /// The first of some digits.
    fn digit(&mut self, at: usize);
    /// A word or a number that starts a long run of token characters.
    fn long_run(&mut self, at: usize);
}

pub(super) fn visit(text: &str, visitor: &mut impl Visitor) {
    let bytes = text.as_bytes();
    let (mut words, mut digits, mut long_runs) =
        (Marks::default(), Marks::default(), Marks::default());
    let mut window = Window::before(bytes);
    for base in (0..text.len()).step_by(STRIDE) {
        let masks = window.advance(bytes, base);
        digits.add(base, masks.first_digits, ());
        long_runs.add(base, masks.long_runs, ());
        let woken = sieve::waking(bytes, base, masks.other_words, masks.lengths);
        words.add(base, masks.capitalised | woken, masks.lengths);

        let is_last = base + STRIDE >= text.len();
        if words.is_full() | is_last {
            sieve::sift(text, &mut words, |word| visitor.word(word));
        }
        if digits.is_full() | is_last {
            digits.sift(|at| digits::hold(bytes, at), |at| visitor.digit(at));
        }
        if long_runs.is_full() | is_last {
            long_runs.sift(|at| secret::may_open_a_token(bytes, at), |at| visitor.long_run(at));
        }
    }
}
