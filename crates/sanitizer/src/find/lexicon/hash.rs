//! The hashing that the build script and the look-ups share.

pub(crate) const SLOTS: usize = 1 << 18;
/// The bits of a slot that say its class. The rest are the word's fingerprint.
pub(crate) const CLASS_MASK: u32 = (1 << 10) - 1;
pub(crate) const WAKE_BITS: usize = 1 << 18;

const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// The plain letter for each character from U+00C0 to U+017F.
const UNACCENTED: &[u8; 192] = b"aaaaaaaceeeeiiiidnooooo*ouuuuytsaaaaaaaceeeeiiiidnooooo/ouuuuyty\
    aaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiiiiijjkkklllllll\
    lllnnnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzzs";

/// The letter in lower case, without its accent.
pub(crate) fn fold(letter: char) -> char {
    match UNACCENTED.get((letter as usize).wrapping_sub(0xc0)) {
        Some(&plain) => plain.into(),
        None => letter.to_lowercase().next().unwrap_or(letter),
    }
}

/// Hashes the letters and digits alone, so `first_name`, `firstName` and `First name` are one.
pub(crate) fn key(phrase: &str) -> u64 {
    phrase.chars().fold(0, |key, c| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' => extend(key, c as u32 | 0x20),
        '\u{c0}'..'\u{2000}' => extend(key, fold(c).into()),
        _ => key,
    })
}

/// The key of a phrase that is one folded letter longer.
pub(crate) fn extend(key: u64, letter: u32) -> u64 {
    (key.rotate_left(23) ^ u64::from(letter)).wrapping_mul(MIXER)
}

pub(crate) fn slot(key: u64) -> usize {
    (key >> (64 - SLOTS.ilog2())) as usize
}

pub(crate) fn fingerprint(key: u64) -> u32 {
    (key >> 12) as u32 & !CLASS_MASK
}

/// The bit of the wake filter for a word that starts with the first `len` (1 to 8) bytes of `head`.
pub(crate) fn wake_bit(head: [u8; 8], len: usize) -> usize {
    let lowered = (u64::from_le_bytes(head) | 0x2020_2020_2020_2020) << (64 - 8 * len);
    (lowered.swap_bytes().wrapping_mul(MIXER) >> (64 - WAKE_BITS.ilog2())) as usize
}
