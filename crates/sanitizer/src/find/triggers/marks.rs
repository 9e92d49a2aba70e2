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

    /// Takes out the places in order, each as that of its block and its bit.
    ///
    /// A loop for each block would end where the processor cannot foresee. This is one loop.
    #[inline(always)]
    pub(super) fn drain(&mut self, mut visit: impl FnMut(usize, usize, &T)) {
        let count = std::mem::take(&mut self.count);
        let (mut index, mut mask) = (0, self.blocks[0].1);
        while index < count {
            let (base, _, note) = &self.blocks[index % CAPACITY];
            let bit = mask.trailing_zeros() as usize;
            let (rest, next) = (mask & mask.wrapping_sub(1), self.blocks[(index + 1) % CAPACITY].1);
            mask = select_unpredictable(rest == 0, next, rest);
            index += usize::from(rest == 0);
            visit(*base, bit, note);
        }
    }
}

impl Marks {
    /// Takes out the places, and visits those that pass `test`, which should have no branches.
    ///
    /// Tests of many places then overlap, and no wrong guess has to wait for one.
    #[inline(never)]
    pub(super) fn sift(&mut self, test: impl Fn(usize) -> bool, mut visit: impl FnMut(usize)) {
        let (mut passed, mut count) = ([0; CAPACITY], 0);
        let mut visit_all = |places: &[usize]| places.iter().for_each(|&at| visit(at));
        self.drain(|base, bit, ()| {
            let at = base + bit;
            passed[count % CAPACITY] = at;
            count += usize::from(test(at));
            if count == CAPACITY {
                visit_all(&passed);
                count = 0;
            }
        });
        visit_all(&passed[..count]);
    }
}
