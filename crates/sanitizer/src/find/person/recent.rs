//! The latest words that were parts of names, since `Ms Okonjo` is soon just `Okonjo`.

use std::ops::Range;

use crate::find::edges::word_after;
use crate::find::lexicon;
use crate::find::spelling::Spelling;
use crate::find::word::Word;

const CAPACITY: usize = 32;

#[derive(Default)]
pub(crate) struct Recent {
    keys: [u32; CAPACITY],
    count: usize,
}

impl Recent {
    /// Takes the words of `name`.
    pub(crate) fn add(&mut self, text: &str, name: Range<usize>) {
        let (text, mut next) = (&text[..name.end], Some(name.start));
        while let Some(start) = next
            && let Spelling { len: len @ 1.., packed, .. } = Spelling::at::<false>(text, start)
        {
            if len > 2 && !self.has_key(key(packed)) {
                self.keys[self.count % CAPACITY] = key(packed);
                self.count += 1;
            }
            next = word_after(text, start + len);
        }
    }

    pub(super) fn has(&self, word: &Word) -> bool {
        self.count > 0 && self.has_key(key(word.packed()))
    }

    fn has_key(&self, key: u32) -> bool {
        self.keys.iter().fold(false, |has, &known| has | (known == key))
    }
}

fn key(packed: u128) -> u32 {
    lexicon::key(packed) as u32
}
