//! Places that wait to be visited.

use std::hint::select_unpredictable;

const CAPACITY: usize = 32;

/// The masks of some blocks, each with the place of its first byte and a note.
#[derive(Default)]
pub(super) struct Marks<T = ()> {
    blocks: [(usize, u64, T); CAPACITY],
    count: usize,
}

impl<T> Marks<T> {
    #[inline(always)]
    pub(super) fn add(&mut self, base: usize, mask: u64, note: T) {
        self.blocks[self.count % CAPACITY] = (base, mask, note);
        self.count += usize::from(mask != 0);
    }

    pub(super) fn is_full(&self) -> bool {
        self.count == CAPACITY
    }

    /// Takes out the places, in order.
    ///
    /// A loop for each block would end where the processor cannot foresee. This is one loop.
    #[inline(always)]
    pub(super) fn drain(&mut self, mut visit: impl FnMut(usize, &T)) {
        let count = std::mem::take(&mut self.count);
        let (mut index, mut mask) = (0, self.blocks[0].1);
        while index < count {
            let (base, _, note) = &self.blocks[index % CAPACITY];
            let at = base + mask.trailing_zeros() as usize;
            let (rest, next) = (mask & mask.wrapping_sub(1), self.blocks[(index + 1) % CAPACITY].1);
            mask = select_unpredictable(rest == 0, next, rest);
            index += usize::from(rest == 0);
            visit(at, note);
        }
    }
}
