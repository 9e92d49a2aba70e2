//! Dismisses most words, with no branch that depends on them.
//!
//! Each step is a short loop over many words, so that their waits for memory overlap.

use super::grounds;
use super::marks::Marks;
use super::masks::{Lengths, MAX_LEN};
use crate::find::lanes::{BLOCK, bits, mask_within, padded, window};
use crate::find::lexicon::{self, Entry};
use crate::find::spelling::other_letters;
use crate::find::word::{Shape, Word};

const BATCH: usize = u64::BITS as usize;

/// Which of the `words` of the block at `base` pass the wake filter.
#[inline(always)]
pub(super) fn waking(text: &[u8], base: usize, words: u64, lengths: &Lengths) -> u64 {
    let mut spare = None;
    let bytes: &[u8; BLOCK + 8] = window(text, base, &mut spare);
    let wakes = |bit| lexicon::wakes(padded(bytes, bit), lengths.at(bit));
    bits(words).fold(0, |woken, bit| woken | u64::from(wakes(bit)) << bit)
}

/// Takes out the `words`, and visits those for which there are grounds.
#[inline(never)]
pub(super) fn sift(text: &str, words: &mut Marks<Lengths>, mut visit: impl FnMut(&Word)) {
    let mut batch = Batch { text, starts: [0; _], lens: [0; _] };
    let mut count = 0;
    words.drain(|at, lengths| {
        (batch.starts[count % BATCH], batch.lens[count % BATCH]) = (at, lengths.at(at) as u8);
        count += 1;
        if count % BATCH == 0 {
            batch.sift(BATCH, &mut visit);
        }
    });
    batch.sift(count % BATCH, &mut visit);
}

struct Batch<'t> {
    text: &'t str,
    starts: [usize; BATCH],
    lens: [u8; BATCH],
}

impl Batch<'_> {
    #[inline(never)]
    fn sift(&self, count: usize, visit: &mut impl FnMut(&Word)) {
        let (text, count) = (self.text, count.min(BATCH));
        let word =
            |index: usize| (self.starts[index], usize::from(self.lens[index]) % (MAX_LEN + 1));
        let mut entries = [Entry::default(); BATCH];
        for (index, entry) in entries[..count].iter_mut().enumerate() {
            let (start, len) = word(index);
            *entry = Entry::of_packed(lexicon::pack_ascii(padded(text.as_bytes(), start), len));
        }
        let kept = (0..count).rev().fold(0, |kept, index| {
            let ((start, len), mut spare) = (word(index), None);
            let bytes = window(text.as_bytes(), start, &mut spare);
            let is_kept =
                grounds::hold(entries[index], bytes, len) | !is_plain(padded(bytes, 0), len);
            kept << 1 | u64::from(is_kept)
        });
        for index in bits(kept) {
            let (start, len) = word(index);
            let bytes = padded(text.as_bytes(), start);
            if is_plain(bytes, len) {
                let all = (1 << len) - 1;
                let shape = Shape::of(all, mask_within(bytes, b'A', b'Z') & all, 0);
                visit(&Word {
                    text,
                    start,
                    end: start + len,
                    shape,
                    class: entries[index].class(),
                });
            } else if let Some(word) = Word::part_at(text, start) {
                visit(&word);
            }
        }
    }
}

/// Whether the word was looked up as it is, having neither an accent nor more letters.
fn is_plain(bytes: [u8; 16], len: usize) -> bool {
    len < (other_letters(bytes) | 1 << MAX_LEN).trailing_zeros() as usize
}
