//! The first bytes of some values, by which nearly every place in a text is dismissed.

use memchr::memmem::Finder;

use crate::find::lanes::{BLOCK, Block, bits, within};

pub(crate) type Start = [u8; 3];

/// Up to this many, a vectorised search for each is faster than one look at every small letter.
const FEW: usize = 16;

const FILTER_WORDS: usize = 1024;

#[derive(Default)]
pub(crate) struct Starts {
    /// Those that begin with a small letter or a greater byte, while they are few.
    few: Vec<Finder<'static>>,
    others: Option<Filter>,
}

impl Starts {
    pub(crate) fn is_empty(&self) -> bool {
        self.few.is_empty() && self.others.is_none()
    }

    pub(crate) fn insert(&mut self, start: &Start) {
        if start[0] < b'a' || self.others.as_ref().is_some_and(|others| others.high >= b'a') {
            self.others.get_or_insert_with(Filter::new).insert(start);
        } else if !self.few.iter().any(|known| known.needle() == start) {
            self.few.push(Finder::new(start).into_owned());
        }
        if self.few.len() > FEW {
            let others = self.others.get_or_insert_with(Filter::new);
            for one in self.few.drain(..) {
                one.needle().first_chunk().into_iter().for_each(|start| others.insert(start));
            }
        }
    }

    /// Calls `visit` wherever a value may begin, and goes on from the later place that it gives.
    pub(crate) fn visit(&self, text: &[u8], mut visit: impl FnMut(usize) -> usize) {
        // The search after the few is the filter's.
        let next = |search: usize, from: usize| {
            let skipped = match self.few.get(search) {
                Some(one) => one.find(&text[from..]),
                None => self.others.as_ref()?.find(&text[from..]),
            };
            Some(from + skipped?)
        };
        let mut ahead: [_; FEW + 1] = [None; _];
        let ahead = &mut ahead[..=self.few.len()];
        (0..).zip(&mut *ahead).for_each(|(search, at)| *at = next(search, 0));
        while let Some(&at) = ahead.iter().flatten().min() {
            let from = visit(at);
            for (search, at) in (0..).zip(&mut *ahead) {
                if at.is_some_and(|at| at < from) {
                    *at = next(search, from);
                }
            }
        }
    }
}

/// A bit for each start. Most begin with a capital or a digit, so few bytes need a look.
struct Filter {
    words: Box<[u64; FILTER_WORDS]>,
    /// The least and the greatest of their first bytes.
    low: u8,
    high: u8,
}

impl Filter {
    fn new() -> Self {
        Self { words: Box::new([0; _]), low: u8::MAX, high: 0 }
    }

    fn insert(&mut self, start: &Start) {
        let (word, bit) = slot(start);
        self.words[word] |= bit;
        (self.low, self.high) = (self.low.min(start[0]), self.high.max(start[0]));
    }

    fn find(&self, text: &[u8]) -> Option<usize> {
        let may_begin = |&at: &usize| {
            let start = text.get(at..).and_then(<[u8]>::first_chunk);
            start.map(slot).is_some_and(|(word, bit)| self.words[word] & bit != 0)
        };
        (0..text.len()).step_by(BLOCK).find_map(|base| {
            let firsts = <Block>::at(text, base).mask(|lane| within(lane, self.low, self.high));
            bits(firsts).map(|bit| base + bit).find(may_begin)
        })
    }
}

fn slot(&[a, b, c]: &Start) -> (usize, u64) {
    let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> 16;
    (hash as usize / 64, 1 << (hash % 64))
}
