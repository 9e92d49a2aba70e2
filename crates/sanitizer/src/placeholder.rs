//! What a placeholder looks like: `[PERSON_k3j9x2m4q7ab]`, or the same without its brackets.

use doorman_core::ModuleId;

use crate::{Finding, Kind};

/// 60 bits.
const TAG_BYTES: usize = 12;
const TAG_DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// The longest placeholder, brackets included.
pub(crate) const MOST_BYTES: usize = "[NATIONAL_ID_]".len() + TAG_BYTES;

/// Makes one module's placeholders. Without the key, a tag says nothing of its value.
pub(crate) struct Mint<'a> {
    pub(crate) key: &'a [u8; 32],
    pub(crate) module: &'a ModuleId,
}

impl Mint<'_> {
    /// Without brackets. `retry` counts the placeholders that were taken already.
    pub(crate) fn placeholder(&self, kind: Kind, value: &str, retry: u32) -> String {
        let mut hasher = blake3::Hasher::new_keyed(self.key);
        hasher.update(self.module.as_str().as_bytes()).update(b"\0");
        let hash = hasher.update(&retry.to_le_bytes()).update(value.as_bytes()).finalize();
        let tag =
            hash.as_bytes()[..TAG_BYTES].iter().map(|byte| TAG_DIGITS[usize::from(byte % 32)]);
        let mut placeholder = String::with_capacity(MOST_BYTES);
        placeholder.extend(name(kind).chain(*b"_").chain(tag).map(char::from));
        placeholder
    }
}

pub(crate) fn name(kind: Kind) -> impl DoubleEndedIterator<Item = u8> {
    kind.as_str().bytes().map(|byte| byte.to_ascii_uppercase())
}

/// Whatever has a placeholder's form in `text`, without its brackets.
pub(crate) fn lookalikes(text: &str) -> impl Iterator<Item = Finding> {
    let text = text.as_bytes();
    memchr::memchr_iter(b'_', text).filter_map(|at| {
        let (before, tag) = (&text[..at], text.get(at + 1..at + 1 + TAG_BYTES)?);
        if !before.last()?.is_ascii_uppercase() || !tag.iter().all(|byte| TAG_DIGITS.contains(byte))
        {
            return None;
        }
        let ends_in = |kind: &Kind| {
            name(*kind).rev().eq(before.iter().rev().copied().take(kind.as_str().len()))
        };
        let kind = Kind::ALL.into_iter().find(ends_in)?;
        Some(kind.at(at - kind.as_str().len()..at + 1 + TAG_BYTES))
    })
}
