use doorman_core::ledger::Entry;
use jiff::Timestamp;

use super::Term;
use crate::format::position::Position;

/// Bounds what a query reads of the ledger's end, which has no index yet. The writer usually ends
/// a stretch sooner, with each resume point.
const STRETCH_BYTES: u64 = 32 << 20;

/// What one stretch of one day's file names.
pub(crate) struct Postings {
    pub(super) start: u64,
    pub(super) end: Position,
    pub(super) earliest: Timestamp,
    pub(super) latest: Timestamp,
    /// Each has a term in its upper half, and an entry's distance from `start` in its lower.
    pub(super) named: Vec<u64>,
}

/// Cuts the ledger into stretches as its entries pass.
#[derive(Default)]
pub(crate) struct Indexer {
    open: Option<Postings>,
    pub(crate) finished: Vec<Postings>,
}

impl Indexer {
    /// Notes the entry of `length` bytes that ends at `end`.
    pub(crate) fn note(&mut self, entry: &Entry, time: Timestamp, length: usize, end: &Position) {
        let start = end.offset - length as u64;
        let is_over =
            |open: &mut Postings| open.end.day != end.day || start - open.start >= STRETCH_BYTES;
        self.finished.extend(self.open.take_if(is_over));
        let open = self.open.get_or_insert_with(|| Postings {
            start,
            end: *end,
            earliest: time,
            latest: time,
            named: Vec::new(),
        });
        (open.end, open.earliest, open.latest) =
            (*end, open.earliest.min(time), open.latest.max(time));
        if let Some(origin) = entry.origin() {
            let ids = origin.record_ids.iter().chain(&origin.end_user_id).map(String::as_bytes);
            for id in ids.chain([&origin.request_id.as_bytes()[..]]) {
                open.named.push(u64::from(Term::of(id).0) << 32 | (start - open.start));
            }
        }
    }

    /// Ends the open stretch early.
    pub(crate) fn cut(&mut self) {
        self.finished.extend(self.open.take());
    }
}
