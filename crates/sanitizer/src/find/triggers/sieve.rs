//! Dismisses most words, with no branch that depends on them.
//!
//! Each step is a short loop over many words, so that their waits for memory overlap.

use std::hint::select_unpredictable;

use super::grounds::Grounds;
use super::marks::Marks;
use super::masks::{Lengths, MAX_LEN};
use crate::find::lanes::{BLOCK, bits, mask_within, padded, window};
use crate::find::lexicon::{self, Entry};
use crate::find::spelling::other_letters;
use crate::find::word::{Shape, Word};

const BATCH: usize = u64::BITS as usize;

/// Which of the `words` of the block at `base` pass the wake filter.
#[inline(always)]
pub(super) fn waking(text: &[u8], base: usize, words: u64, lengths: Lengths) -> u64 {
    let mut spare = None;
    let bytes: &[u8; BLOCK + 8] = window(text, base, &mut spare);
    let wakes = |bit| lexicon::wakes(padded(bytes, bit), lengths.at(bit));
    bits(words).fold(0, |woken, bit| woken | u64::from(wakes(bit)) << bit)
}

/// Takes out the `words`, and visits those for which there are grounds.
#[inline(never)]
pub(super) fn sift(text: &str, words: &mut Marks<Lengths>, mut visit: impl FnMut(&Word)) {
    let mut batch = [Marked::default(); BATCH];
    let mut count = 0;
    words.drain(|base, bit, lengths| {
        batch[count % BATCH] = Marked::at(text, base + bit, lengths.at(bit));
        count += 1;
        if count % BATCH == 0 {
            look_up(text, &mut batch, &mut visit);
        }
    });
    look_up(text, &mut batch[..count % BATCH], &mut visit);
}

#[inline(never)]
fn look_up(text: &str, batch: &mut [Marked], visit: &mut impl FnMut(&Word)) {
    let kept = batch.iter_mut().rev().fold(0, |kept, word| {
        word.entry = Entry::of_key(word.key);
        kept << 1 | u64::from(word.grounds.hold_for(word.entry))
    });
    for word in bits(kept).filter_map(|index| batch[index].word(text)) {
        visit(&word);
    }
}

/// A word that waits for its look-up.
#[derive(Default, Clone, Copy)]
struct Marked {
    start: usize,
    key: u64,
    len: u8,
    is_plain: bool,
    grounds: Grounds,
    entry: Entry,
}

impl Marked {
    #[inline(always)]
    fn at(text: &str, start: usize, len: usize) -> Self {
        let mut spare = None;
        let bytes = window(text.as_bytes(), start, &mut spare);
        let is_plain = is_plain(padded(bytes, 0), len);
        let key = lexicon::key(lexicon::pack_ascii(padded(bytes, 0), len));
        let grounds = select_unpredictable(is_plain, Grounds::of(bytes, len), Grounds::ALL);
        Self { start, key, len: len as u8, is_plain, grounds, entry: Entry::default() }
    }

    #[inline(always)]
    fn word<'t>(&self, text: &'t str) -> Option<Word<'t>> {
        let (start, len) = (self.start, usize::from(self.len));
        if !self.is_plain {
            return Word::part_at(text, start);
        }
        let all = (1 << len) - 1;
        let capitals = mask_within(padded(text.as_bytes(), start), b'A', b'Z');
        let shape = Shape::of(all, capitals & all, 0);
        Some(Word { text, start, end: start + len, shape, class: self.entry.class() })
    }
}

/// Whether the word was looked up as it is, having neither an accent nor more letters.
fn is_plain(bytes: [u8; 16], len: usize) -> bool {
    len < (other_letters(bytes) | 1 << MAX_LEN).trailing_zeros() as usize
}
