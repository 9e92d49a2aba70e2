//! The hashing that the build script and the look-ups share.

/// Words are dealt into buckets, and each bucket has a pilot that sends its words to free slots.
/// A look-up is then two reads and no search.
pub(crate) const BUCKETS: usize = 1 << 16;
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
        None if letter.is_ascii() => letter.to_ascii_lowercase(),
        None => letter.to_lowercase().next().unwrap_or(letter),
    }
}

/// Packs the folded letters and digits, a byte each from the lowest, so that `first_name`,
/// `firstName` and `First name` are one. Those past the sixteenth are mixed in.
pub(crate) fn pack(phrase: &str) -> u128 {
    let letters = phrase.chars().filter_map(|c| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' => Some(c as u8 | 0x20),
        '\u{c0}'..'\u{180}' => Some(fold(c) as u8),
        '\u{180}'..'\u{2000}' => Some(fold(c) as u8 | 0x80),
        _ => None,
    });
    // Turning by a fixed step is cheaper than shifting each letter to its place.
    let add = |(packed, count): (u128, u32), letter| {
        ((packed ^ u128::from(letter)).rotate_right(8), count + 1)
    };
    let (packed, count) = letters.fold((0, 0), add);
    packed.rotate_left(count % 16 * 8)
}

pub(crate) fn key(packed: u128) -> u64 {
    let mix = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    mix(packed as u64 ^ MIXER.rotate_left(32), (packed >> 64) as u64 ^ MIXER)
}

pub(crate) fn bucket(key: u64) -> usize {
    (key >> 32) as usize % BUCKETS
}

pub(crate) fn slot(key: u64, pilot: u8) -> usize {
    let moved = key ^ u64::from(pilot).wrapping_mul(MIXER);
    (moved.wrapping_mul(MIXER) >> (64 - SLOTS.ilog2())) as usize
}

pub(crate) fn fingerprint(key: u64) -> u32 {
    key as u32 & !CLASS_MASK
}

/// The bit of the wake filter for a word of `len` bytes (1 to 15) that starts `head`.
pub(crate) fn wake_bit(head: [u8; 8], len: usize) -> usize {
    // Each length has its own factor, which tells `documentation` from `documento`. The zeros that
    // end it push out the bytes after a short word.
    const FACTORS: [u64; 16] = {
        let (mut factors, mut len) = ([0; 16], 1);
        while len < 16 {
            factors[len] = MIXER.wrapping_pow(len as u32) << (8 * 8_usize.saturating_sub(len));
            len += 1;
        }
        factors
    };
    let word = u64::from_le_bytes(head) | 0x2020_2020_2020_2020;
    (word.wrapping_mul(FACTORS[len]) >> (64 - WAKE_BITS.ilog2())) as usize
}
