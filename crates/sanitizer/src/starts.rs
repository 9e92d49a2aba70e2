//! The first bytes of some values, by which nearly every place in a text is dismissed.

use memchr::memmem::Finder;

pub(crate) type Start = [u8; 3];

/// Up to this many, a vectorised search for each is faster than one look at every byte.
const FEW: usize = 16;

const FILTER_WORDS: usize = 1024;

#[derive(Default)]
pub(crate) struct Starts {
    few: Vec<Finder<'static>>,
    /// A bit for each start, once they are more than a few.
    filter: Option<Box<[u64; FILTER_WORDS]>>,
}

impl Starts {
    pub(crate) fn is_empty(&self) -> bool {
        self.few.is_empty() && self.filter.is_none()
    }

    pub(crate) fn insert(&mut self, start: &Start) {
        if self.filter.is_none() && self.few.iter().any(|known| known.needle() == start) {
            return;
        }
        self.few.push(Finder::new(start).into_owned());
        if self.filter.is_some() || self.few.len() > FEW {
            let filter = self.filter.get_or_insert_with(|| Box::new([0; FILTER_WORDS]));
            for (word, bit) in
                self.few.drain(..).filter_map(|one| one.needle().first_chunk().map(slot))
            {
                filter[word] |= bit;
            }
        }
    }

    /// Calls `visit` wherever a value may begin, and goes on from the later place that it gives.
    pub(crate) fn visit(&self, text: &[u8], mut visit: impl FnMut(usize) -> usize) {
        let mut from = 0;
        if let Some(filter) = &self.filter {
            let may_begin = |(word, bit): (usize, u64)| filter[word] & bit != 0;
            while let Some(skipped) = text[from..].array_windows().map(slot).position(may_begin) {
                from = visit(from + skipped);
            }
            return;
        }
        let mut ahead: Vec<_> =
            self.few.iter().filter_map(|one| Some((one.find(text)?, one))).collect();
        while let Some(at) = ahead.iter().map(|(at, _)| *at).min() {
            from = visit(at);
            ahead.retain_mut(|(at, one)| {
                *at >= from || one.find(&text[from..]).map(|skipped| *at = from + skipped).is_some()
            });
        }
    }
}

fn slot(&[a, b, c]: &Start) -> (usize, u64) {
    let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> 16;
    (hash as usize / 64, 1 << (hash % 64))
}
