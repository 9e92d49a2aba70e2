use std::{sync::mpsc::sync_channel, thread};

use parking_lot::Mutex;

/// Beyond this, reading the file is what takes the time.
const MOST_WORKERS: usize = 8;

/// Does `work` on all cores, and gives its results to `each` in the order of `inputs`. Only a few
/// are in memory at a time.
pub(super) fn map_in_order<I, O: Send, E>(
    inputs: impl Iterator<Item = I> + Send,
    work: impl Fn(I) -> O + Sync,
    each: impl FnMut(O) -> Result<(), E>,
) -> Result<(), E> {
    let workers = thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS);
    let (inputs, work) = (&Mutex::new(inputs.fuse()), &work);
    thread::scope(|scope| {
        let (turns, in_order) = sync_channel(4 * workers);
        for turns in std::iter::repeat_n(turns, workers) {
            let next = move || {
                let mut inputs = inputs.lock();
                let (input, (done, result)) = (inputs.next()?, sync_channel(1));
                turns.send(result).ok().map(|()| (input, done))
            };
            scope.spawn(move || {
                while let Some((input, done)) = next() {
                    _ = done.send(work(input));
                }
            });
        }
        in_order.into_iter().flat_map(|result| result.recv()).try_for_each(each)
    })
}
