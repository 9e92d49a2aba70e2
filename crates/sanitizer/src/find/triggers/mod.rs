//! The pass over every byte, which marks where something could start.
//!
//! Wrongly guessed branches and waits for memory cost the most. So places are first marked, 64
//! bytes at a time, and words are then sifted in batches, both nearly without branches.

mod grounds;
mod marks;
mod masks;
mod sieve;

use super::lanes::BLOCK;
use super::word::Word;
use marks::Marks;
use masks::Masks;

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
    let mut block = Masks::of(bytes, 0, &Masks::default());
    for base in (0..text.len()).step_by(BLOCK) {
        let after = Masks::of(bytes, base + BLOCK, &block);
        digits.add(base, block.first_digits, ());
        long_runs.add(base, block.long_runs(&after), ());
        let lengths = block.lengths(&after);
        let woken = sieve::waking(bytes, base, block.other_words(&after), &lengths);
        words.add(base, block.capitalised | woken, lengths);
        block = after;

        let is_last = base + BLOCK >= text.len();
        if words.is_full() | is_last {
            sieve::sift(text, &mut words, |word| visitor.word(word));
        }
        if digits.is_full() | is_last {
            digits.drain(|at, ()| {
                // `0x`, `[0]` and `1;` start nothing.
                if !matches!(bytes.get(at + 1), Some(b'x' | b']' | b';')) {
                    visitor.digit(at);
                }
            });
        }
        if long_runs.is_full() | is_last {
            long_runs.drain(|at, ()| visitor.long_run(at));
        }
    }
}
