//! BLAKE3 of many short texts at once.
//!
//! The blocks of one text depend on each other, so `blake3::hash` leaves a processor's SIMD lanes
//! idle until a text is several kilobytes long. Here each lane takes another text, through the
//! crate's own routine for that. It is public but not promised, so a test holds it to `blake3::hash`.

use blake3::platform::{Platform, le_bytes_from_words_32, words_from_le_bytes_32};
use blake3::{BLOCK_LEN, CHUNK_LEN, IncrementCounter};
use doorman_core::{Hex, ledger::Hash};

// From the BLAKE3 specification, sections 2.2 and 2.4.
const IV: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];
const CHUNK_START: u8 = 1;
const CHUNK_END: u8 = 2;
const ROOT: u8 = 8;

/// The hash of a text, done as far as some of its first blocks.
#[derive(Clone, Copy)]
pub(super) struct Begun {
    blocks: usize,
    state: [u8; 32],
}

/// Hashes the whole blocks of each of `beginnings`. At least one byte must follow each in its text.
pub(super) fn begin(beginnings: &[&[u8]]) -> Vec<Begun> {
    let mut begun = vec![Begun { blocks: 0, state: [0; 32] }; beginnings.len()];
    let mut order: Vec<usize> = (0..beginnings.len()).collect();
    let blocks = |index: &usize| beginnings[*index].len() / BLOCK_LEN;
    order.sort_unstable_by_key(blocks);
    for alike in order.chunk_by(|one, next| blocks(one) == blocks(next)) {
        macro_rules! by_length {
            ($($blocks:literal)*) => {
                match blocks(&alike[0]) {
                    $($blocks => begin_alike::<{ $blocks * BLOCK_LEN }>(beginnings, alike, &mut begun),)*
                    _ => {}
                }
            };
        }
        by_length!(4 5 6 7 8 9 10 11 12 13 14 15);
    }
    begun
}

fn begin_alike<const BYTES: usize>(beginnings: &[&[u8]], alike: &[usize], begun: &mut [Begun]) {
    let texts: Vec<&[u8; BYTES]> =
        alike.iter().flat_map(|index| beginnings[*index].first_chunk()).collect();
    let mut states = vec![[0; 32]; texts.len()];
    let out = states.as_flattened_mut();
    Platform::detect().hash_many(&texts, &IV, 0, IncrementCounter::No, 0, CHUNK_START, 0, out);
    for (index, state) in alike.iter().zip(states) {
        begun[*index] = Begun { blocks: BYTES / BLOCK_LEN, state };
    }
}

impl Begun {
    /// `text` is the whole, with the beginning that was hashed.
    pub(super) fn finish(&self, text: &[u8]) -> Hash {
        if self.blocks == 0 || text.len() > CHUNK_LEN {
            return Hex(blake3::hash(text).into());
        }
        let (platform, mut state) = (Platform::detect(), words_from_le_bytes_32(&self.state));
        let mut rest = text[self.blocks * BLOCK_LEN..].chunks(BLOCK_LEN).peekable();
        while let Some(bytes) = rest.next() {
            let mut block = [0; BLOCK_LEN];
            block[..bytes.len()].copy_from_slice(bytes);
            let flags = if rest.peek().is_none() { CHUNK_END | ROOT } else { 0 };
            platform.compress_in_place(&mut state, &block, bytes.len() as u8, 0, flags);
        }
        Hex(le_bytes_from_words_32(&state))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_text_of_any_length_gets_its_plain_hash_in_any_company() {
        let bytes: Vec<u8> = (0..3000u32).map(|n| (n * n % 251) as u8).collect();
        for (unknown, company) in [(1, 1), (1, 1500), (65, 7), (200, 61)] {
            let texts: Vec<_> = (unknown..1500).map(|length| &bytes[length..2 * length]).collect();
            for texts in texts.chunks(company) {
                let beginnings: Vec<_> =
                    texts.iter().map(|text| &text[..text.len() - unknown]).collect();
                for (text, begun) in texts.iter().zip(begin(&beginnings)) {
                    assert_eq!(begun.finish(text).0, *blake3::hash(text).as_bytes());
                }
            }
        }
    }
}
